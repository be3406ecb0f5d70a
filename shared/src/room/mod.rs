//! Rooms: what describes one, and the envelopes that its members exchange with a gateway.
//!
//! `docs/rooms.md` in the repository gives the same formats in prose.

mod fields;
mod frame;
mod from_client;
mod from_gateway;
pub mod kind;
mod label;

pub use self::{
    fields::EnvelopeError,
    frame::{Envelope, FrameError, LENGTH_BYTES, Splitter},
    from_client::FromClient,
    from_gateway::{AuthResult, FromGateway},
    label::*,
};

/// How a join ticket's text begins.
pub const JOIN_TICKET_PREFIX: &str = "mj1.";
/// How a reconnect token begins.
pub const RECONNECT_TOKEN_PREFIX: &str = "mc1.";

/// What each side of a `RUDP_JOIN` contributes.
pub type Nonce = [u8; 16];
