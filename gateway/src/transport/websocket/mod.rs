//! Rooms and the bridge over WebSockets.
//!
//! Rooms use tungstenite's frame headers but not its stream, whose buffers never shrink and which holds a
//! whole text message before it can be refused.

mod door;
mod frames;
mod listener;
mod request;
mod socket;
mod stream;

pub(crate) use self::{door::Door, listener::serve};
