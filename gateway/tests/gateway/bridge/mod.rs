//! The gateway's bridge.
