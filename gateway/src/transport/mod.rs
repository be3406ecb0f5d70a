//! The ways in which players reach the hub.

pub(crate) mod udp;
pub(crate) mod websocket;
