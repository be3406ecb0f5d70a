//! What operators see and do.

mod audit;
mod drain;
mod happening;
pub(crate) mod metrics;
mod routes;

use std::sync::{Arc, atomic::Ordering::Relaxed};

use axum::routing::get;
use muster_shared::Token;
use serde::{Deserialize, Serialize};

use self::{audit::AuditLog, drain::Drain, metrics::Metrics};
pub(crate) use self::{
    audit::audit,
    drain::admit_new_work,
    happening::{Ending, Happening},
};
use crate::{
    ConfigError, Setup, StartError,
    app::{App, Routes},
};

pub(crate) mod public {
    pub use super::{OperatorConfig, RecordsConfig};
}

/// One `[[operator]]` table: a credential for the operator listener.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OperatorConfig {
    /// What the audit log calls this operator.
    pub name: String,
    /// The key's SHA-256, in hexadecimal.
    pub sha256: String,
    /// The tenants that it reaches; the whole service if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenants: Option<Vec<String>>,
    /// Whether it may only look.
    #[serde(default)]
    pub read_only: bool,
}

/// The `[api.records]` table.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RecordsConfig {
    /// How many attempts keep their timelines.
    pub attempts: usize,
    /// How many refused join requests keep theirs.
    pub refusals: usize,
    /// The most that the audit log's files hold together.
    pub audit_bytes: u64,
}

impl Default for RecordsConfig {
    fn default() -> Self {
        Self { attempts: 50_000, refusals: 10_000, audit_bytes: 16 << 20 }
    }
}

impl RecordsConfig {
    pub(crate) fn validate(&self) -> Result<(), crate::ConfigError> {
        Ok(())
    }
}

pub(crate) struct Operators {
    key: Token,
}

impl Operators {
    pub(crate) fn new(setup: &Setup) -> Result<Self, ConfigError> {
        Ok(Self { key: setup.secrets.operator_key.clone() })
    }
}

pub(crate) struct Operations {
    pub(crate) metrics: Metrics,
    audit: AuditLog,
    drain: Drain,
}

impl Operations {
    pub(crate) fn new(setup: &Setup) -> Result<Self, StartError> {
        Ok(Self { metrics: Metrics::default(), audit: AuditLog::open(setup)?, drain: Drain::default() })
    }
}

/// Tells the timelines, the metrics and the webhooks.
pub(crate) fn note(app: &App, happening: Happening<'_>) {
    let metrics = &app.operations.metrics;
    match happening {
        Happening::JoinGranted { .. } => drop(metrics.joins_granted.fetch_add(1, Relaxed)),
        Happening::JoinRefused { outcome, .. } => metrics.joins_refused.count(outcome),
        Happening::JoinEnded { outcome, late: false, .. } => metrics.joins_ended.count(outcome),
        _ => {}
    }
}

pub(crate) fn routes() -> Routes {
    Routes::new().route("/metrics", get(routes::metrics))
}

pub(crate) async fn run(_: Arc<App>) {}
