//! The `[api.fleet]` table.

use std::{os::unix::ffi::OsStrExt, path::PathBuf, time::Duration};

use muster_edge::check_secret_name;
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use super::address::StoreAddress;
use crate::{ConfigError, Setup, config::check_range};

pub(super) const LONGEST_TIMEOUT_MS: u64 = 60_000;
const NAME_BYTES: usize = 128;

/// The `[api.fleet]` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct FleetConfig {
    /// The URL of the shared Valkey or Redis, with no credentials.
    pub store: String,
    /// The store's user, if not its default one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub username: Option<String>,
    /// The name of the secret that holds that user's password.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password_secret: Option<String>,
    /// The name of the secret that holds the sentinels' password.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sentinel_password_secret: Option<String>,
    /// The PEM file of the authorities that vouch for the store, in place of the system's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_file: Option<PathBuf>,
    /// Begins every key and channel, so that fleets can share a store.
    pub prefix: String,
    /// This node's name, which no other may have. By default, the host's name and the API's port.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// How long after its last heartbeat a node counts as gone.
    pub node_timeout_ms: u64,
}

impl Default for FleetConfig {
    fn default() -> Self {
        Self {
            store: String::new(),
            username: None,
            password_secret: None,
            sentinel_password_secret: None,
            ca_file: None,
            prefix: "muster".into(),
            node: None,
            node_timeout_ms: 3000,
        }
    }
}

impl FleetConfig {
    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        let address = StoreAddress::parse(&self.store)?;
        self.check_credentials(&address)?;
        if self.ca_file.is_some() && !address.is_tls {
            let problem = "api.fleet.store does not use TLS; begin it with rediss, or remove this setting";
            return Err(ConfigError::new("api.fleet.ca_file", problem));
        }
        check_name("api.fleet.prefix", &self.prefix)?;
        self.node.iter().try_for_each(|node| check_name("api.fleet.node", node))?;
        check_range("api.fleet.node_timeout_ms", self.node_timeout_ms, 300..=LONGEST_TIMEOUT_MS)
    }

    fn check_credentials(&self, address: &StoreAddress) -> Result<(), ConfigError> {
        if let Some(name) = &self.password_secret {
            check_secret_name("api.fleet.password_secret", name)?;
        }
        if let Some(name) = &self.sentinel_password_secret {
            let key = "api.fleet.sentinel_password_secret";
            check_secret_name(key, name)?;
            if !address.has_sentinels() {
                let problem = "api.fleet.store names no sentinels; use api.fleet.password_secret instead";
                return Err(ConfigError::new(key, problem));
            }
        }
        let problem = match self.username.as_deref().map(str::trim) {
            Some(user) if user.is_empty() || user.contains(|c: char| c.is_whitespace() || c.is_control()) => {
                "this is no user's name; write it with no spaces, or remove it for the default user"
            }
            Some(_) if self.password_secret.is_none() => {
                "a user needs a password; name its secret in api.fleet.password_secret"
            }
            _ => return Ok(()),
        };
        Err(ConfigError::new("api.fleet.username", problem))
    }

    pub(crate) fn secret_names(&self) -> impl Iterator<Item = &str> {
        self.password_secret.iter().chain(&self.sentinel_password_secret).map(String::as_str)
    }

    /// The settings that differ between two tables, among those that only a restart applies.
    pub(crate) fn restart_needed(old: Option<&Self>, new: Option<&Self>) -> Vec<&'static str> {
        let differences = match (old, new) {
            (Some(old), Some(new)) => vec![
                ("api.fleet.store", old.store != new.store),
                ("api.fleet.prefix", old.prefix != new.prefix),
                ("api.fleet.node", old.node != new.node),
                ("api.fleet.node_timeout_ms", old.node_timeout_ms != new.node_timeout_ms),
            ],
            _ => vec![("api.fleet", old.is_some() != new.is_some())],
        };
        differences.into_iter().filter_map(|(key, differs)| differs.then_some(key)).collect()
    }

    pub(super) fn node_timeout(&self) -> Duration {
        Duration::from_millis(self.node_timeout_ms)
    }

    pub(super) fn node_name(&self, setup: &Setup) -> String {
        if let Some(name) = &self.node {
            return name.trim().to_ascii_lowercase();
        }
        let host = nix::sys::utsname::uname().map(|system| system.nodename().to_string_lossy().into_owned());
        let host = host.unwrap_or_default().to_ascii_lowercase().replace(|c| !is_plain(c), "-");
        match setup.config.listen.port() {
            // A port that the system picks would change the name at each start.
            0 => {
                let folder = digest(&SHA256, setup.state_dir.as_os_str().as_bytes());
                format!("{host}:{}", hex::encode(&folder.as_ref()[..4]))
            }
            port => format!("{host}:{port}"),
        }
    }
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || "._-:".contains(c)
}

fn check_name(key: &'static str, name: &str) -> Result<(), ConfigError> {
    if (1..=NAME_BYTES).contains(&name.trim().len()) && name.trim().chars().all(is_plain) {
        return Ok(());
    }
    let problem = format!("this cannot be used; write 1 to {NAME_BYTES} of a-z, 0-9, '.', '_', '-' and ':'");
    Err(ConfigError::new(key, problem))
}
