//! A webhook's settings.

use std::collections::BTreeMap;

use muster_shared::Token;
use serde::{Deserialize, Serialize};

use super::event::WebhookEvent;
use crate::{
    ConfigError,
    config::check_range,
    identity::check_names,
    outbound::{Destination, SigningKeys},
};

const MOST_WEBHOOKS: usize = 8;

/// One `[[tenant.webhook]]` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebhookConfig {
    /// What logs and metrics call it.
    pub name: String,
    /// Where events are posted.
    pub url: String,
    /// The name of the secret that holds its signing keys.
    pub secret: String,
    /// The events that it is sent; all if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub events: Option<Vec<WebhookEvent>>,
    /// How many times one event is sent before it is dropped.
    #[serde(default = "default_max_tries")]
    pub max_tries: u32,
    /// How many events may await delivery. Past it, new ones are dropped.
    #[serde(default = "default_max_pending")]
    pub max_pending: u32,
}

const fn default_max_tries() -> u32 {
    8
}

const fn default_max_pending() -> u32 {
    10_000
}

impl WebhookConfig {
    pub(crate) fn validate_all(webhooks: &[Self]) -> Result<(), ConfigError> {
        if webhooks.len() > MOST_WEBHOOKS {
            let problem = format!("there are {} webhooks; keep at most {MOST_WEBHOOKS}", webhooks.len());
            return Err(ConfigError::new("tenant.webhook", problem));
        }
        check_names("tenant.webhook.name", webhooks.iter().map(|webhook| webhook.name.as_str()))?;
        webhooks.iter().try_for_each(Self::validate)
    }

    fn validate(&self) -> Result<(), ConfigError> {
        Destination::parse("tenant.webhook.url", &self.url)?;
        if self.events.as_ref().is_some_and(Vec::is_empty) {
            return Err(ConfigError::new(
                "tenant.webhook.events",
                "is empty; list some, or leave it out for all",
            ));
        }
        check_range("tenant.webhook.max_tries", self.max_tries.into(), 1..=100)?;
        check_range("tenant.webhook.max_pending", self.max_pending.into(), 1..=1_000_000)
    }
}

/// A webhook that is ready for use.
pub(crate) struct Endpoint {
    pub(super) config: WebhookConfig,
    pub(super) destination: Destination,
    pub(super) keys: SigningKeys,
}

impl Endpoint {
    pub(crate) fn new(
        config: &WebhookConfig,
        secrets: &BTreeMap<String, Token>,
    ) -> Result<Self, ConfigError> {
        Ok(Self {
            config: config.clone(),
            destination: Destination::new("tenant.webhook.url", &config.url)?,
            keys: SigningKeys::new("tenant.webhook.secret", &config.secret, secrets)?,
        })
    }

    pub(super) fn wants(&self, kind: WebhookEvent) -> bool {
        self.config.events.as_ref().is_none_or(|events| events.contains(&kind))
    }
}
