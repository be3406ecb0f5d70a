//! What comes before the routes.

mod bad_input;
mod connections;
mod cors;
mod idempotency;
mod rates;
mod reload;
mod socket;
mod tls;
