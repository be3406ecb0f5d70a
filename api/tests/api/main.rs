//! The API over real HTTP, against a stand-in mediator on a real Unix socket.

mod directory;
mod edge;
mod fake_gateway;
mod fake_mediator;
mod fleet;
mod identity;
mod operations;
mod rooms;
mod service;
mod suite;
