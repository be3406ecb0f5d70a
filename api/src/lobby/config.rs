//! The `[api.lobby]` table.

use serde::{Deserialize, Serialize};

use crate::{ConfigError, config::check_range};

/// The `[api.lobby]` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LobbyConfig {
    /// How often a lobby connection is pinged. It is closed after three intervals of silence.
    pub ping_seconds: u64,
    /// How many messages one lobby connection may send in a minute, pings and pongs included.
    pub messages_per_minute: u32,
    /// How many dedicated servers all tenants together may register.
    pub max_servers: usize,
}

impl Default for LobbyConfig {
    fn default() -> Self {
        Self { ping_seconds: 15, messages_per_minute: 1200, max_servers: 10_000 }
    }
}

impl LobbyConfig {
    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        check_range("api.lobby.ping_seconds", self.ping_seconds, 1..=3600)?;
        // Any fewer, and the pongs alone could break it.
        check_range("api.lobby.messages_per_minute", self.messages_per_minute.into(), 100..=1_000_000)?;
        check_range("api.lobby.max_servers", self.max_servers as u64, 0..=1_000_000)
    }
}
