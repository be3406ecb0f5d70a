//! The bridge to the relay, for players whose UDP is blocked.
