//! Listings, and joining them.

mod browse;
mod census;
mod closing;
pub(crate) mod code;
mod cursor;
mod events;
pub(crate) mod filter;
mod joins;
pub(crate) mod listing;
mod outcomes;
mod probe_table;
mod probes;
mod refusals;
mod regions;
mod sessions;
mod upkeep;

use std::sync::atomic::{AtomicU8, Ordering};

use axum::routing::{get, post};
use muster_shared::Shard;

use self::probe_table::Probes;
pub(crate) use self::{
    census::{census, sessions_of},
    closing::{close, close_hosted_by},
    public::*,
    sessions::check_lease,
    upkeep::run,
};
use crate::{Config, app::Routes};

pub(crate) mod public {
    pub use super::regions::RegionConfig;
}

pub(crate) struct Directory {
    probes: Probes,
    next_shard: AtomicU8,
}

impl Directory {
    pub(crate) fn new(config: &Config) -> Self {
        Self { probes: Probes::new(config), next_shard: AtomicU8::new(0) }
    }

    /// Taking turns spreads even a few sessions evenly over the mediator's workers.
    fn next_shard(&self) -> Shard {
        Shard(self.next_shard.fetch_add(1, Ordering::Relaxed))
    }
}

pub(crate) fn routes() -> Routes {
    Routes::new()
        .route("/v1/sessions", post(sessions::register).get(browse::page))
        .route("/v1/sessions/{id}", get(browse::one).patch(sessions::update).delete(sessions::remove))
        .route("/v1/sessions/{id}/renew", post(sessions::renew))
        .route("/v1/sessions/{id}/events", get(events::deliver))
        .route("/v1/probes", post(probes::grant))
        .route("/v1/joins", post(joins::request))
        .route("/v1/joins/{id}", get(outcomes::status))
        .route("/v1/joins/{id}/outcome", post(outcomes::report))
}
