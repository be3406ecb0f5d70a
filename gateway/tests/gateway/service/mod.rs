//! The gateway's service.
