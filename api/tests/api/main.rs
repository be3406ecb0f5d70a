//! The API over real HTTP, against a stand-in mediator on a real Unix socket.

mod bad_input;
mod credentials;
mod events;
mod fake_mediator;
mod filters;
mod joins;
mod lifecycle;
mod listings;
mod probes;
mod relay;
mod service;
