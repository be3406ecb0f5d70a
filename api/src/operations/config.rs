//! The `[[operator]]` and `[api.records]` tables.

use serde::{Deserialize, Serialize};

use crate::{ConfigError, config::check_range};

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
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        check_range("api.records.attempts", self.attempts as u64, 1..=10_000_000)?;
        check_range("api.records.refusals", self.refusals as u64, 1..=10_000_000)?;
        check_range("api.records.audit_bytes", self.audit_bytes, 4096..=256 << 20)
    }
}
