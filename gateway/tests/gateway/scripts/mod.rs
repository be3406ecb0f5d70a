//! The gateway's scripts.
