//! What a connection and a request pass before a route sees them.

mod config;
pub(crate) mod connection;
mod range;
mod source;
mod verdict;

use muster_shared::control::Sample;

pub(crate) use self::{public::*, source::Source};
use crate::app::App;

pub(crate) mod public {
    pub use super::{
        config::{
            AddressRates, ConnectionsConfig, ForwardingHeader, IdempotencyConfig, TenantRates, TlsConfig,
        },
        range::AddressRange,
    };
}

/// The edge's metrics.
pub(crate) fn samples(_: &App) -> Vec<Sample> {
    Vec::new()
}
