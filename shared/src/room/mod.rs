//! Rooms: what describes one, and the envelopes that its members exchange with a gateway.

mod label;

pub use self::label::*;
