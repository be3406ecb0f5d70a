//! Muster's gateway: it hosts rooms for games that have no host of their own, and bridges players whose UDP
//! is blocked to the relay.

#![forbid(unsafe_code)]

mod bridge;
mod engine;
mod hub;
mod script;
mod transport;
