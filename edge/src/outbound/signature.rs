//! Messages and their signatures, as the Standard Webhooks specification has them.

use std::collections::BTreeMap;

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD},
};
use muster_shared::{Secret, Timestamp, Token};
use ring::hmac;
use serde_json::{Value, json};

use crate::{ConfigError, named_secret};

const PREFIX: &str = "whsec_";
const MOST_KEYS: usize = 4;

/// Draws a secret for a webhook or a verifier.
pub fn new_webhook_secret() -> Token {
    Token::new(format!("{PREFIX}{}", BASE64_STANDARD.encode(Secret::random(&mut rand::rng()).as_bytes())))
}

/// What stays the same from one try to the next.
pub struct Message {
    pub(super) id: String,
    pub(super) body: String,
}

impl Message {
    /// A message with a fresh id, whose body holds `type`, `timestamp` and `data`.
    pub fn new(kind: impl serde::Serialize, at: Timestamp, data: &Value) -> Self {
        let time = jiff::Timestamp::from_millisecond(at.0.cast_signed()).unwrap_or(jiff::Timestamp::MAX);
        Self {
            id: format!("msg_{:032x}", rand::random::<u128>()),
            body: json!({"type": kind, "timestamp": format!("{time:.3}"), "data": data}).to_string(),
        }
    }
}

/// Every key signs, so that a receiver can change keys at a time of its own.
pub struct SigningKeys(Vec<hmac::Key>);

impl SigningKeys {
    /// Reads the secret `name`, which the setting `key` names.
    pub fn new(
        key: &'static str,
        name: &str,
        secrets: &BTreeMap<String, Token>,
    ) -> Result<Self, ConfigError> {
        Self::parse(named_secret(key, name, secrets)?).ok_or_else(|| {
            let problem = format!(
                "the secret {name:?} must hold 1 to {MOST_KEYS} keys, one a line, each `{PREFIX}` and then 24 \
                 to 64 bytes in Base64; draw one with: echo {PREFIX}$(openssl rand -base64 32)"
            );
            ConfigError::new(key, problem)
        })
    }

    fn parse(text: &str) -> Option<Self> {
        let decode = |entry: &str| {
            let bytes =
                BASE64_STANDARD_NO_PAD.decode(entry.strip_prefix(PREFIX)?.trim_end_matches('=')).ok()?;
            (24..=64).contains(&bytes.len()).then(|| hmac::Key::new(hmac::HMAC_SHA256, &bytes))
        };
        let lines = text.lines().map(|line| line.split_once('#').map_or(line, |(keys, _)| keys));
        let entries = lines.flat_map(|line| line.split([',', ' ', '\t'])).filter(|entry| !entry.is_empty());
        let keys: Vec<_> = entries.map(decode).collect::<Option<_>>()?;
        (1..=MOST_KEYS).contains(&keys.len()).then_some(Self(keys))
    }

    pub(super) fn sign(&self, message: &Message, seconds: u64) -> String {
        let signed = format!("{}.{seconds}.{}", message.id, message.body);
        let sign = |key| format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(key, signed.as_bytes())));
        self.0.iter().map(sign).collect::<Vec<_>>().join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signatures_match_the_standard_webhooks_test_vector() {
        let keys = SigningKeys::parse(&format!("{PREFIX}MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")).unwrap();
        let message =
            Message { id: "msg_p5jXN8AQM9LWM0D4loKWxJek".into(), body: r#"{"test": 2432232314}"#.into() };
        assert_eq!(keys.sign(&message, 1_614_265_330), "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
    }
}
