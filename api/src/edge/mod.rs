//! What a connection and a request pass before a route sees them.

pub(crate) mod connection;
mod rates;
mod source;

pub(crate) use self::{public::*, source::Source};

pub(crate) mod public {
    pub use super::rates::TenantRates;
}
