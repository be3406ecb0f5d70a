//! The gateway's transports.
