//! What Muster's load generator and end-to-end tests share.

pub mod service;
pub mod sim;
