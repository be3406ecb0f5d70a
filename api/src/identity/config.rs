//! A tenant's settings.

use std::collections::{HashMap, HashSet};

use muster_edge::check_secret_name;
use muster_shared::control::MAX_TENANTS;
use muster_shared::{RelayPolicy, TenantId, limits};
use serde::{Deserialize, Serialize};

use super::{Scope, jwt::JwtConfig, verifier::VerifierConfig};
use crate::{ConfigError, WebhookConfig, edge::TenantRates};

const NAME_BYTES: usize = 64;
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

fn is_word(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

/// Checks names that logs and metrics will show.
pub(crate) fn check_names<'a>(
    key: &'static str,
    names: impl Iterator<Item = &'a str>,
) -> Result<(), ConfigError> {
    let mut seen = HashSet::new();
    for (name, number) in names.zip(1..) {
        if !is_word(name) || name.len() > NAME_BYTES {
            let problem = format!(
                "name {number} cannot be used; write 1 to {NAME_BYTES} letters, digits, `-`, `_` and `.`"
            );
            return Err(ConfigError::new(key, problem));
        }
        if !seen.insert(name.to_ascii_lowercase()) {
            let problem = format!("{name:?} is listed twice (letter case is ignored); remove or rename one");
            return Err(ConfigError::new(key, problem));
        }
    }
    Ok(())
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
    /// How many seats a player token may take with one request. A publisher key may take any number.
    #[serde(default = "default_party_seats")]
    pub party_seats: u16,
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
    /// Which of the studio's JWTs are exchanged for player tokens.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub jwt: Option<JwtConfig>,
    /// Who judges platform tickets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verifier: Option<VerifierConfig>,
    /// Who is told of sessions and joins.
    #[serde(default, rename = "webhook", skip_serializing_if = "Vec::is_empty")]
    pub webhooks: Vec<WebhookConfig>,
}

const fn default_party_seats() -> u16 {
    8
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
            party_seats: default_party_seats(),
            rates: TenantRates::default(),
            relay: RelayPolicy::Never,
            port_prediction: false,
            many_sockets: false,
            route_bytes_per_second: default_route_quota(),
            relay_bytes_per_second: 0,
            jwt: None,
            verifier: None,
            webhooks: Vec::new(),
        }
    }
}

impl TenantConfig {
    /// Checks every value.
    pub fn validate(&self) -> Result<(), ConfigError> {
        let name = self.name.trim();
        let well_formed = name.split_once('/').is_some_and(|(game, stage)| is_word(game) && is_word(stage));
        if !well_formed || name.len() > NAME_BYTES {
            let problem = format!(
                "{name:?} is no tenant name; write game/environment, such as \"demo/dev\", in at most \
                 {NAME_BYTES} letters, digits, `-`, `_` and `.`"
            );
            return Err(ConfigError::new("tenant.name", problem));
        }
        check_quota("tenant.route_bytes_per_second", self.route_bytes_per_second.into())?;
        check_quota("tenant.relay_bytes_per_second", self.relay_bytes_per_second)?;
        self.rates.validate()?;
        self.jwt.iter().try_for_each(JwtConfig::validate)?;
        self.verifier.iter().try_for_each(VerifierConfig::validate)?;
        WebhookConfig::validate_all(&self.webhooks)?;
        self.secrets().try_for_each(|(key, name)| check_secret_name(key, name))?;
        self.check_keys()
    }

    /// Checks every tenant, and that no two share a name or a publisher key. It reads no file or secret.
    pub fn validate_all(tenants: &[Self]) -> Result<(), ConfigError> {
        if tenants.len() > MAX_TENANTS.into() {
            let (count, most) = (tenants.len(), MAX_TENANTS);
            let problem =
                format!("there are {count}, and a mediator holds {most}; spread them over several services");
            return Err(ConfigError::new("tenant", problem));
        }
        let (mut ids, mut owners) = (HashSet::new(), HashMap::new());
        for tenant in tenants {
            tenant.validate()?;
            let name = &tenant.name;
            if !ids.insert(TenantId::of(name)) {
                let problem =
                    format!("{name:?} is listed twice (letter case is ignored); remove or rename one");
                return Err(ConfigError::new("tenant.name", problem));
            }
            if let Some(owner) = tenant.key_hashes()?.into_iter().find_map(|hash| owners.insert(hash, name)) {
                let problem =
                    format!("{name:?} shares a key with another entry, of {owner:?}; give each its own");
                return Err(ConfigError::new("tenant.publisher_keys", problem));
            }
        }
        Ok(())
    }

    /// The secrets that this tenant's settings name.
    pub fn secret_names(&self) -> Vec<&str> {
        self.secrets().map(|(_, name)| name).collect()
    }

    fn secrets(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let jwt = self.jwt.iter().filter_map(|jwt| Some(("tenant.jwt.secret", jwt.secret.as_deref()?)));
        let verifier = self.verifier.iter().map(|verifier| ("tenant.verifier.secret", &*verifier.secret));
        jwt.chain(verifier)
            .chain(self.webhooks.iter().map(|webhook| ("tenant.webhook.secret", &*webhook.secret)))
    }

    fn check_keys(&self) -> Result<(), ConfigError> {
        self.key_hashes()?;
        let keys = &self.publisher_keys;
        check_names("tenant.publisher_keys", keys.iter().map(|key| key.name.as_str()))?;
        let Some(key) = keys.iter().find(|key| key.scopes.as_ref().is_some_and(Vec::is_empty)) else {
            return Ok(());
        };
        let problem = format!("{:?} has no scope; list some, or leave `scopes` out for all", key.name);
        Err(ConfigError::new("tenant.publisher_keys", problem))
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
