//! The transports that carry envelopes.

pub(crate) mod udp;
