//! The edge's tables: `[api.tls]`, `[api.connections]`, `[api.rates]`, `[api.idempotency]`,
//! `[api.overload]` and `[tenant.rates]`.

use serde::{Deserialize, Serialize};

use super::AddressRange;
use crate::{ConfigError, config::check_range};

/// The `[api.connections]` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConnectionsConfig {
    /// How long a TLS handshake may take, and then a request's head.
    pub head_seconds: u64,
    /// How long a request's body may take.
    pub body_seconds: u64,
    /// How long a connection is kept between requests.
    pub idle_seconds: u64,
    /// How long a caller may leave its answer unread.
    pub stall_seconds: u64,
    /// How many connections a listener holds, apart from those of trusted proxies and backends.
    pub max: usize,
    /// How many of those one address may hold; zero for no limit.
    pub per_address: usize,
}

impl Default for ConnectionsConfig {
    fn default() -> Self {
        Self {
            head_seconds: 5,
            body_seconds: 10,
            // Longer than the 60 to 90 s of common proxies and client pools, so that they close first.
            idle_seconds: 120,
            stall_seconds: 30,
            // Each of `max_sessions` hosts holds an event stream, and a connection for its other calls.
            max: 250_000,
            per_address: 1024,
        }
    }
}

impl ConnectionsConfig {
    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        check_range("api.connections.head_seconds", self.head_seconds, 1..=3600)?;
        check_range("api.connections.body_seconds", self.body_seconds, 1..=3600)?;
        check_range("api.connections.idle_seconds", self.idle_seconds, 1..=3600)?;
        check_range("api.connections.stall_seconds", self.stall_seconds, 1..=3600)?;
        check_range("api.connections.max", self.max as u64, 1..=100_000_000)
    }
}

/// The `[api.rates]` table: what one address may ask in a minute. Zero is no limit.
///
/// A carrier's NAT puts hundreds of players behind one address, which the defaults allow for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AddressRates {
    /// Token requests without a publisher key.
    pub tokens_per_minute: u32,
    /// Join requests.
    pub joins_per_minute: u32,
    /// Registrations and host migrations.
    pub registrations_per_minute: u32,
    /// Every other request.
    pub requests_per_minute: u32,
    /// Requests refused for their credential.
    pub failures_per_minute: u32,
    /// Callers here are limited neither by address nor as players or hosts.
    pub exempt: Vec<AddressRange>,
}

impl Default for AddressRates {
    fn default() -> Self {
        Self {
            tokens_per_minute: 1200,
            joins_per_minute: 3000,
            registrations_per_minute: 600,
            requests_per_minute: 30_000,
            failures_per_minute: 600,
            exempt: AddressRange::LOOPBACK.into(),
        }
    }
}

/// The `[tenant.rates]` table: what a tenant, and each of its players, may ask in a minute. Zero is no
/// limit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TenantRates {
    /// The whole tenant's token requests.
    pub tokens_per_minute: u32,
    /// The whole tenant's join requests.
    pub joins_per_minute: u32,
    /// The whole tenant's registrations and host migrations.
    pub registrations_per_minute: u32,
    /// Every other request of its backends and players.
    pub requests_per_minute: u32,
    /// One player's join requests.
    pub player_joins_per_minute: u32,
    /// One player's registrations and host migrations.
    pub player_registrations_per_minute: u32,
    /// One player's other requests, and those of one report token.
    pub player_requests_per_minute: u32,
    /// One lease's renewals; and, each counted apart, its outcome reports and its other requests.
    pub host_requests_per_minute: u32,
}

impl Default for TenantRates {
    fn default() -> Self {
        Self {
            tokens_per_minute: 0,
            joins_per_minute: 0,
            registrations_per_minute: 0,
            requests_per_minute: 0,
            player_joins_per_minute: 120,
            player_registrations_per_minute: 30,
            player_requests_per_minute: 600,
            host_requests_per_minute: 6000,
        }
    }
}

impl TenantRates {
    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        match self.host_requests_per_minute {
            0 => Ok(()),
            // Any fewer, and a host could not keep a short lease.
            rate => check_range(
                "tenant.rates.host_requests_per_minute",
                rate.into(),
                LEAST_HOST_RATE..=u32::MAX.into(),
            ),
        }
    }
}

const LEAST_HOST_RATE: u64 = 60;

/// The `[api.idempotency]` table: how many answers are kept for repeated requests, and for how long.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IdempotencyConfig {
    /// How long an answer is kept.
    pub seconds: u64,
    /// How many are kept. Past it, the tenant that has the most loses its oldest early.
    pub max_keys: usize,
    /// How large they may be together, with the same effect.
    pub max_bytes: usize,
}

impl Default for IdempotencyConfig {
    fn default() -> Self {
        Self { seconds: 600, max_keys: 100_000, max_bytes: 64 << 20 }
    }
}

impl IdempotencyConfig {
    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        check_range("api.idempotency.seconds", self.seconds, 1..=24 * 60 * 60)?;
        check_range("api.idempotency.max_keys", self.max_keys as u64, 1..=100_000_000)?;
        check_range("api.idempotency.max_bytes", self.max_bytes as u64, 1 << 16..=1 << 40)
    }
}

/// The `[api.overload]` table: when requests that no running match needs are refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OverloadConfig {
    /// How many of them may be running at once.
    pub max_running: usize,
    /// How many tasks of any kind may stay waiting for a core.
    pub max_queued: usize,
}

impl Default for OverloadConfig {
    fn default() -> Self {
        Self { max_running: 8192, max_queued: 2048 }
    }
}

impl OverloadConfig {
    pub(crate) fn validate(self) -> Result<(), ConfigError> {
        check_range("api.overload.max_running", self.max_running as u64, 1..=100_000_000)?;
        check_range("api.overload.max_queued", self.max_queued as u64, 1..=100_000_000)
    }
}
