//! What comes before the routes.

mod access;
mod bad_input;
mod connections;
mod cors;
mod document;
pub(crate) mod idempotency;
mod overload;
mod rates;
mod reload;
mod socket;
mod tls;
