//! What an operator gives the API: its settings, its tenants and its secrets.

use std::{
    net::{Ipv4Addr, SocketAddr},
    ops::RangeInclusive,
    time::Duration,
};

use muster_shared::{RelayPolicy, Secret, Token, limits};
use serde::{Deserialize, Serialize};

const TENANT_NAME_BYTES: usize = 64;
/// A quota holds a second's worth, so a lower one would never pass a large datagram.
const LOWEST_QUOTA: u64 = limits::PROBED_DATAGRAM_BYTES as u64;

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
    /// How long a listing is kept without a renewal.
    pub lease_seconds: u64,
    /// How long one presence report keeps a listing visible.
    pub presence_seconds: u64,
    /// The life of an attempt, its capabilities and its ticket.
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
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 7350).into(),
            operator_listen: (Ipv4Addr::LOCALHOST, 7351).into(),
            insecure_http: false,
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
        }
    }
}

impl Config {
    /// Checks every value.
    pub fn validate(&self) -> Result<(), ConfigError> {
        self.check_listener("api.listen", self.listen)?;
        self.check_listener("api.operator_listen", self.operator_listen)?;
        if self.listen == self.operator_listen && self.listen.port() != 0 {
            return Err(ConfigError::new("api.operator_listen", "equals api.listen; give it another port"));
        }
        let attempt = limits::ATTEMPT_RANGE.start().as_secs()..=limits::ATTEMPT_RANGE.end().as_secs();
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

    fn check_listener(&self, key: &'static str, address: SocketAddr) -> Result<(), ConfigError> {
        if self.insecure_http || address.ip().to_canonical().is_loopback() {
            return Ok(());
        }
        let problem = format!(
            "{address} is not loopback, so credentials would cross the network unencrypted; listen on \
             127.0.0.1 behind a TLS proxy, or set api.insecure_http = true"
        );
        Err(ConfigError::new(key, problem))
    }

    pub(crate) fn lease(&self) -> Duration {
        Duration::from_secs(self.lease_seconds)
    }

    pub(crate) fn presence(&self) -> Duration {
        Duration::from_secs(self.presence_seconds)
    }

    pub(crate) fn attempt(&self) -> Duration {
        Duration::from_secs(self.attempt_seconds)
    }
}

fn check_range(key: &'static str, value: u64, range: RangeInclusive<u64>) -> Result<(), ConfigError> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(ConfigError::new(key, format!("{value} is out of range; use {} to {}", range.start(), range.end())))
}

fn check_quota(key: &'static str, bytes: u64) -> Result<(), ConfigError> {
    if bytes == 0 || bytes >= LOWEST_QUOTA {
        return Ok(());
    }
    let problem =
        format!("{bytes} bytes is less than one datagram; use {LOWEST_QUOTA} or more, or 0 for no limit");
    Err(ConfigError::new(key, problem))
}

/// One `[[tenant]]` table: a game in one environment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TenantConfig {
    /// `game/environment`, in any letter case.
    pub name: String,
    /// Whether anyone may have a player token.
    #[serde(default)]
    pub guests: bool,
    /// Whether a player token may list a match.
    #[serde(default)]
    pub players_host: bool,
    /// The SHA-256 of each publisher key, in hexadecimal.
    #[serde(default)]
    pub publisher_keys: Vec<String>,
    /// When play may cross the relay. `fallback` lets each host choose otherwise.
    #[serde(default)]
    pub relay: RelayPolicy,
    /// Whether peers may probe the ports that a sequential NAT will hand out next.
    #[serde(default)]
    pub port_prediction: bool,
    /// Whether peers may open many sockets, and probe many ports, to pass a random NAT.
    #[serde(default)]
    pub many_sockets: bool,
    /// What the relay carries for one pair of peers, in each direction; zero for no limit.
    #[serde(default = "default_route_quota")]
    pub route_bytes_per_second: u32,
    /// What one mediator relays for the whole tenant; zero for no limit.
    #[serde(default)]
    pub relay_bytes_per_second: u64,
}

const fn default_route_quota() -> u32 {
    1 << 20
}

impl Default for TenantConfig {
    fn default() -> Self {
        Self {
            name: String::new(),
            guests: false,
            players_host: false,
            publisher_keys: Vec::new(),
            relay: RelayPolicy::Never,
            port_prediction: false,
            many_sockets: false,
            route_bytes_per_second: default_route_quota(),
            relay_bytes_per_second: 0,
        }
    }
}

impl TenantConfig {
    /// Checks every value.
    pub fn validate(&self) -> Result<(), ConfigError> {
        let is_word = |word: &str| {
            !word.is_empty()
                && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        let name = self.name.trim();
        let well_formed = name.split_once('/').is_some_and(|(game, stage)| is_word(game) && is_word(stage));
        if !well_formed || name.len() > TENANT_NAME_BYTES {
            let problem = format!(
                "{name:?} is no tenant name; write game/environment, such as \"demo/dev\", in at most \
                 {TENANT_NAME_BYTES} letters, digits, `-`, `_` and `.`"
            );
            return Err(ConfigError::new("tenant.name", problem));
        }
        check_quota("tenant.route_bytes_per_second", self.route_bytes_per_second.into())?;
        check_quota("tenant.relay_bytes_per_second", self.relay_bytes_per_second)?;
        self.key_hashes().map(drop)
    }

    /// Checks every tenant, and that no two share a name or a publisher key.
    pub fn validate_all(tenants: &[Self]) -> Result<(), ConfigError> {
        crate::tenants::Tenants::new(tenants).map(drop)
    }

    pub(crate) fn key_hashes(&self) -> Result<Vec<[u8; 32]>, ConfigError> {
        // The entry is never quoted: the likeliest mistake is to paste the key itself.
        let parse = |(index, text): (usize, &String)| {
            hex::FromHex::from_hex(text.trim()).map_err(|_| {
                let problem = format!(
                    "entry {} of tenant {:?} is not 64 hexadecimal digits; list the key's SHA-256 \
                     (printf %s \"$KEY\" | sha256sum), not the key",
                    index + 1,
                    self.name
                );
                ConfigError::new("tenant.publisher_keys", problem)
            })
        };
        self.publisher_keys.iter().enumerate().map(parse).collect()
    }
}

/// The API's secrets.
#[derive(Clone, Debug)]
pub struct Secrets {
    /// The Ed25519 seed that signs tickets.
    pub ticket_seed: Secret,
    /// Authenticates player tokens, leases and report tokens.
    pub token_key: Secret,
    /// Turns user ids into subjects. Changing it gives every player a new subject.
    pub subject_key: Secret,
    /// The credential for the operator listener.
    pub operator_key: Token,
}

/// A setting that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{key}: {problem}")]
#[non_exhaustive]
pub struct ConfigError {
    /// The setting, such as `api.lease_seconds`.
    pub key: &'static str,
    /// The cause and the remedy.
    pub problem: String,
}

impl ConfigError {
    pub(crate) fn new(key: &'static str, problem: impl Into<String>) -> Self {
        Self { key, problem: problem.into() }
    }
}
