//! What operators see and do.

mod audit;
mod config;
mod drain;
mod happening;
mod metrics;
mod moderation;
mod nodes;
mod operator;
mod overview;
mod paging;
mod reload;
mod rooms;
mod sessions;
mod timeline;

use std::sync::{Arc, atomic::AtomicU64};

use axum::routing::get;
use muster_shared::Timestamp;
use parking_lot::Mutex;
use utoipa_axum::routes;

use self::{audit::AuditLog, drain::Drain, timeline::Timelines};
pub(crate) use self::{
    audit::{audit, audit_refused_reload},
    drain::{admit_new_work, drain_deadline},
    happening::{Ending, Happening},
    operator::Operators,
    overview::MeasureUsage,
    sessions::ListSessions,
    timeline::routes::{FindTimeline, ListTimelines},
};
use crate::{
    Setup, StartError,
    app::{App, Routes, now},
};

pub(crate) mod public {
    pub use super::config::{OperatorConfig, RecordsConfig};
}

pub(crate) struct Operations {
    started_at: Timestamp,
    timelines: Mutex<Timelines>,
    audit: AuditLog,
    drain: Drain,
    unknown_keys: AtomicU64,
}

impl Operations {
    pub(crate) fn new(setup: &Setup) -> Result<Self, StartError> {
        Ok(Self {
            started_at: now(),
            timelines: Mutex::new(Timelines::new(&setup.config.records)),
            audit: AuditLog::open(setup)?,
            drain: Drain::default(),
            unknown_keys: AtomicU64::new(0),
        })
    }
}

pub(crate) fn is_draining(app: &App) -> bool {
    app.operations.drain.deadline().is_some()
}

/// Tells the timelines, the metrics and the webhooks.
pub(crate) fn note(app: &App, happening: Happening<'_>) {
    let now = now();
    app.operations.timelines.lock().note(happening, now);
    crate::webhooks::note(app, &happening);
}

/// Tells the timelines what the mediator saw of an attempt.
pub(crate) fn witness(app: &App, event: &muster_shared::control::Event) {
    if let Some((attempt, sighting)) = timeline::Sighting::of(event, now) {
        app.operations.timelines.lock().witness(attempt, sighting);
    }
}

pub(crate) fn routes() -> Routes {
    Routes::new()
        .route("/metrics", get(metrics::scrape))
        .routes(routes!(overview::overview))
        .routes(routes!(overview::usage))
        .routes(routes!(nodes::list))
        .routes(routes!(sessions::page))
        .routes(routes!(sessions::close))
        .routes(routes!(rooms::page))
        .routes(routes!(rooms::close))
        .routes(routes!(moderation::revoke))
        .routes(routes!(moderation::lift))
        .routes(routes!(drain::routes::status, drain::routes::begin, drain::routes::cancel))
        .routes(routes!(audit::routes::page))
        .routes(routes!(timeline::routes::page))
        .routes(routes!(timeline::routes::one))
}

pub(crate) fn run(app: Arc<App>) -> impl Future<Output = ()> + Send {
    // Read before the task starts, since a reload may come first.
    let settings = app.settings.load_full();
    async move {
        tokio::join!(reload::follow(&app, settings), drain::enforce(&app), drain::standbys::keep_told(&app));
    }
}
