//! A tenant's settings.

use muster_shared::{RelayPolicy, limits};
use serde::{Deserialize, Serialize};

use super::Scope;
use crate::{ConfigError, edge::TenantRates};

const TENANT_NAME_BYTES: usize = 64;
/// A quota holds a second's worth, so a lower one would never pass a large datagram.
const LOWEST_QUOTA: u64 = limits::PROBED_DATAGRAM_BYTES as u64;

/// One entry of a tenant's `publisher_keys`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PublisherKey {
    /// What the operator, logs and commands call it.
    pub name: String,
    /// The key's SHA-256, in hexadecimal.
    pub sha256: String,
    /// What it may do; everything if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scopes: Option<Vec<Scope>>,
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
    /// The keys of the studio's backends.
    #[serde(default)]
    pub publisher_keys: Vec<PublisherKey>,
    /// How many sessions the tenant may hold; zero for no limit of its own.
    #[serde(default)]
    pub max_sessions: usize,
    /// How many sessions one player token's subject may host.
    #[serde(default = "default_sessions_per_player")]
    pub sessions_per_player: usize,
    /// How often the tenant, and each of its players, may call.
    #[serde(default)]
    pub rates: TenantRates,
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

const fn default_sessions_per_player() -> usize {
    4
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
            max_sessions: 0,
            sessions_per_player: default_sessions_per_player(),
            rates: TenantRates::default(),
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
        self.rates.validate()?;
        self.key_hashes().map(drop)
    }

    /// Checks every tenant, and that no two share a name or a publisher key.
    pub fn validate_all(tenants: &[Self]) -> Result<(), ConfigError> {
        super::Tenants::of(tenants).map(drop)
    }

    /// The secrets that this tenant's settings name.
    pub fn secret_names(&self) -> Vec<&str> {
        Vec::new()
    }

    pub(crate) fn key_hashes(&self) -> Result<Vec<[u8; 32]>, ConfigError> {
        // The entry is never quoted: the likeliest mistake is to paste the key itself.
        let parse = |(index, key): (usize, &PublisherKey)| {
            hex::FromHex::from_hex(key.sha256.trim()).map_err(|_| {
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
