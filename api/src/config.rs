//! The `[api]` table.

use std::{
    net::{Ipv4Addr, SocketAddr},
    time::Duration,
};

pub use muster_edge::ConfigError;
pub(crate) use muster_edge::check_range;
use muster_edge::{AddressRange, Caps, Trust};
use muster_shared::limits;
use serde::{Deserialize, Serialize};

use crate::{FleetConfig, LobbyConfig, directory, edge, operations::public as operations};

/// The `[api]` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Where backends, hosts and players connect. Port 0 picks a free one.
    pub listen: SocketAddr,
    /// Where operators connect. Port 0 picks a free one.
    pub operator_listen: SocketAddr,
    /// Allows plain HTTP on an address that is not loopback.
    pub insecure_http: bool,
    /// Keeps the operator listener on plain HTTP although `tls` is set.
    pub operator_plain_http: bool,
    /// The proxies whose forwarding header names the caller.
    pub trusted_proxies: Vec<AddressRange>,
    /// The one header that they set.
    pub forwarding_header: edge::ForwardingHeader,
    /// The origins, such as `https://play.example.com`, whose pages may call the public listener.
    pub cors_origins: Vec<String>,
    /// How long a listing is kept without a renewal.
    pub lease_seconds: u64,
    /// How long one presence report keeps a listing visible.
    pub presence_seconds: u64,
    /// The life of an attempt, its capabilities and its ticket, and of a join ticket.
    pub attempt_seconds: u64,
    /// The life of a player token.
    pub token_seconds: u64,
    /// How many sessions all tenants together may hold.
    pub max_sessions: usize,
    /// How many attempts are remembered. Past it, the oldest expired ones are forgotten early.
    pub max_attempts: usize,
    /// How many attempts may await their introduction to one host.
    pub pending_joins_per_session: usize,
    /// How many attempts of one player may await their introduction.
    pub pending_joins_per_player: usize,
    /// How many wrong join codes one player, or one source address, may try in a minute.
    pub code_guesses_per_minute: u32,
    /// How many unexpired probes all callers together may hold.
    pub max_probes: usize,
    /// How many unexpired probes one source address may hold.
    pub probes_per_address: usize,
    /// How long a party's seats are held for its members.
    pub reservation_seconds: u64,
    /// Where this service is, and where the studio's others are.
    pub region: directory::RegionConfig,
    /// The lobby's connections, and dedicated servers.
    pub lobby: LobbyConfig,
    /// What is kept for operators.
    pub records: operations::RecordsConfig,
    /// The certificate of both listeners.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tls: Option<edge::TlsConfig>,
    /// A certificate for the operator listener alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operator_tls: Option<edge::TlsConfig>,
    /// How many connections are held, and for how long.
    pub connections: edge::ConnectionsConfig,
    /// How often one address may call.
    pub rates: edge::AddressRates,
    /// What is kept for repeated requests.
    pub idempotency: edge::IdempotencyConfig,
    /// The store that this node shares with others. Without it, the node is the whole service.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fleet: Option<FleetConfig>,
    /// When new work is refused.
    pub overload: edge::OverloadConfig,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 7350).into(),
            operator_listen: (Ipv4Addr::LOCALHOST, 7351).into(),
            insecure_http: false,
            operator_plain_http: false,
            trusted_proxies: Vec::new(),
            forwarding_header: edge::ForwardingHeader::default(),
            cors_origins: Vec::new(),
            lease_seconds: limits::LEASE.as_secs(),
            presence_seconds: limits::PRESENCE_FRESH.as_secs(),
            attempt_seconds: limits::ATTEMPT.as_secs(),
            token_seconds: 24 * 60 * 60,
            max_sessions: 100_000,
            max_attempts: 1_000_000,
            pending_joins_per_session: limits::SESSION_PEERS.into(),
            pending_joins_per_player: 16,
            code_guesses_per_minute: 10,
            max_probes: 10_000,
            probes_per_address: 16,
            reservation_seconds: 30,
            region: directory::RegionConfig::default(),
            lobby: LobbyConfig::default(),
            records: operations::RecordsConfig::default(),
            tls: None,
            operator_tls: None,
            connections: edge::ConnectionsConfig::default(),
            rates: edge::AddressRates::default(),
            idempotency: edge::IdempotencyConfig::default(),
            fleet: None,
            overload: edge::OverloadConfig::default(),
        }
    }
}

impl Config {
    /// Checks every value.
    pub fn validate(&self) -> Result<(), ConfigError> {
        self.check_edge()?;
        if self.listen == self.operator_listen && self.listen.port() != 0 {
            return Err(ConfigError::new("api.operator_listen", "equals api.listen; give it another port"));
        }
        let attempt = limits::ATTEMPT_RANGE.start().as_secs()..=limits::ATTEMPT_RANGE.end().as_secs();
        self.region.validate()?;
        self.lobby.validate()?;
        self.fleet.iter().try_for_each(FleetConfig::validate)?;
        self.records.validate()?;
        check_range("api.reservation_seconds", self.reservation_seconds, 1..=600)?;
        check_range("api.lease_seconds", self.lease_seconds, 1..=3600)?;
        check_range("api.presence_seconds", self.presence_seconds, 1..=3600)?;
        check_range("api.attempt_seconds", self.attempt_seconds, attempt)?;
        check_range("api.token_seconds", self.token_seconds, 1..=30 * 24 * 60 * 60)?;
        check_range("api.max_sessions", self.max_sessions as u64, 1..=100_000_000)?;
        check_range("api.max_attempts", self.max_attempts as u64, 1..=100_000_000)?;
        check_range("api.pending_joins_per_session", self.pending_joins_per_session as u64, 1..=1_000_000)?;
        check_range("api.pending_joins_per_player", self.pending_joins_per_player as u64, 1..=1_000_000)?;
        check_range("api.max_probes", self.max_probes as u64, 1..=1_000_000)?;
        check_range("api.probes_per_address", self.probes_per_address as u64, 1..=1_000_000)?;
        check_range("api.code_guesses_per_minute", self.code_guesses_per_minute.into(), 1..=1_000_000)
    }

    /// The secrets that these settings name.
    pub fn secret_names(&self) -> Vec<&str> {
        self.fleet.iter().flat_map(FleetConfig::secret_names).collect()
    }

    /// Whether the public listener speaks TLS.
    pub fn serves_tls(&self) -> bool {
        self.tls.is_some()
    }

    /// Whether the operator listener speaks TLS.
    pub fn operator_serves_tls(&self) -> bool {
        self.operator_tls.is_some() || (self.tls.is_some() && !self.operator_plain_http)
    }

    fn check_edge(&self) -> Result<(), ConfigError> {
        self.check_listener("api.listen", self.listen, self.serves_tls())?;
        self.check_listener("api.operator_listen", self.operator_listen, self.operator_serves_tls())?;
        if self.operator_plain_http && self.operator_tls.is_some() {
            return Err(ConfigError::new(
                "api.operator_plain_http",
                "contradicts [api.operator_tls]; remove one",
            ));
        }
        self.trust().validate("api.trusted_proxies")?;
        self.connections.validate()?;
        self.overload.validate()?;
        self.idempotency.validate()
    }

    fn check_listener(&self, key: &'static str, address: SocketAddr, tls: bool) -> Result<(), ConfigError> {
        if tls || self.insecure_http || address.ip().to_canonical().is_loopback() {
            return Ok(());
        }
        let problem = format!(
            "{address} is not loopback, so credentials would cross the network unencrypted; set [api.tls], \
             listen on 127.0.0.1 behind a TLS proxy, or set api.insecure_http = true"
        );
        Err(ConfigError::new(key, problem))
    }

    pub(crate) fn trust(&self) -> Trust<'_> {
        Trust { proxies: &self.trusted_proxies, header: self.forwarding_header }
    }

    pub(crate) fn caps(&self) -> Caps<'_> {
        let edge::ConnectionsConfig { max, per_address, .. } = self.connections;
        Caps { max, per_address, exempt: &self.rates.exempt, uncounted: &self.trusted_proxies }
    }

    pub(crate) fn lease(&self) -> Duration {
        Duration::from_secs(self.lease_seconds)
    }

    pub(crate) fn presence(&self) -> Duration {
        Duration::from_secs(self.presence_seconds)
    }

    /// A presence outlives two lost reports.
    pub(crate) fn presence_interval_ms(&self) -> u64 {
        self.presence_seconds * 1000 / 3
    }

    pub(crate) fn attempt(&self) -> Duration {
        Duration::from_secs(self.attempt_seconds)
    }
}
