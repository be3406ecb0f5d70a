//! The gateway's rooms.
