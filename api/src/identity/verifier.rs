//! Platform tickets, which the studio's own verifier turns into user ids.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use muster_shared::Token;
use reqwest::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::{check_names, denial::Denial, tokens::is_user_id};
use crate::{
    ConfigError,
    app::now,
    config::check_range,
    outbound::{Destination, Failure, Message, SigningKeys, read_body},
};

const ANSWER_BYTES: usize = 16 * 1024;

/// The `[tenant.verifier]` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VerifierConfig {
    /// Where tickets are posted.
    pub url: String,
    /// The name of the secret that holds the keys which sign the requests.
    pub secret: String,
    /// The platforms whose tickets it takes, in any letter case.
    pub platforms: Vec<String>,
    /// How long it may take over one ticket.
    #[serde(default = "default_timeout_seconds")]
    pub timeout_seconds: u64,
    /// How many tickets it is asked about at once.
    #[serde(default = "default_max_pending")]
    pub max_pending: u32,
}

const fn default_timeout_seconds() -> u64 {
    5
}

const fn default_max_pending() -> u32 {
    64
}

impl VerifierConfig {
    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        Destination::parse("tenant.verifier.url", &self.url)?;
        if self.platforms.is_empty() {
            return Err(ConfigError::new(
                "tenant.verifier.platforms",
                "is empty; list some, such as [\"steam\"]",
            ));
        }
        check_names("tenant.verifier.platforms", self.platforms.iter().map(String::as_str))?;
        check_range("tenant.verifier.timeout_seconds", self.timeout_seconds, 1..=30)?;
        check_range("tenant.verifier.max_pending", self.max_pending.into(), 1..=10_000)
    }
}

pub(super) struct Verifier {
    config: VerifierConfig,
    destination: Destination,
    keys: SigningKeys,
    requests: Semaphore,
    failing: AtomicBool,
}

impl Verifier {
    pub(super) fn new(
        config: &VerifierConfig,
        secrets: &BTreeMap<String, Token>,
    ) -> Result<Self, ConfigError> {
        Ok(Self {
            config: config.clone(),
            destination: Destination::new("tenant.verifier.url", &config.url)?,
            keys: SigningKeys::new("tenant.verifier.secret", &config.secret, secrets)?,
            requests: Semaphore::new(config.max_pending as usize),
            failing: AtomicBool::new(false),
        })
    }

    /// The user whose ticket this is. It is asked once, since many platforms' tickets are good for one use.
    pub(super) async fn user(&self, tenant: &str, platform: &str, ticket: &str) -> Result<String, Denial> {
        let known = self.config.platforms.iter().find(|known| known.eq_ignore_ascii_case(platform.trim()));
        let platform = known.ok_or(Denial::TicketPlatform)?;
        let _permit = self.requests.try_acquire().map_err(|_| Denial::VerifierBusy)?;
        let data = json!({"tenant": tenant, "platform": platform, "ticket": ticket});
        let answer = self.ask(&Message::new("ticket.verify", now(), &data)).await;
        let origin = &self.destination;
        match (self.failing.swap(answer.is_err(), Relaxed), &answer) {
            (false, Err(cause)) => tracing::warn!(%tenant, %origin, %cause, "a verifier is failing"),
            (true, Ok(_)) => tracing::info!(%tenant, %origin, "a verifier works again"),
            _ => {}
        }
        answer.map_err(|_| Denial::VerifierDown)?.ok_or(Denial::TicketRejected)
    }

    async fn ask(&self, message: &Message) -> Result<Option<String>, Failure> {
        let timeout = Duration::from_secs(self.config.timeout_seconds);
        let response = self.destination.post(message, &self.keys).timeout(timeout).send().await?;
        // Not 401, which is how receivers answer a bad signature: that is no fault of the player's.
        if response.status() == StatusCode::FORBIDDEN {
            return Ok(None);
        }
        let answer: Value =
            serde_json::from_slice(&read_body(response, ANSWER_BYTES).await?).unwrap_or_default();
        let user = answer["user_id"].as_str().filter(|id| is_user_id(id));
        user.map(|id| Some(id.to_owned()))
            .ok_or(Failure::Content("JSON with a string `user_id` of 1 to 256 bytes"))
    }
}
