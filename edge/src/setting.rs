//! Settings that cannot be used, and the checks that find them.

use std::{collections::BTreeMap, ops::RangeInclusive};

use muster_shared::Token;

const NAME_BYTES: usize = 64;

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
    /// A `problem` with the setting `key`.
    pub fn new(key: &'static str, problem: impl Into<String>) -> Self {
        Self { key, problem: problem.into() }
    }
}

/// Checks that the setting `key` is within `range`.
pub fn check_range(key: &'static str, value: u64, range: RangeInclusive<u64>) -> Result<(), ConfigError> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(ConfigError::new(key, format!("{value} is out of range; use {} to {}", range.start(), range.end())))
}

/// The text of the secret that the setting `key` names.
pub fn named_secret<'a>(
    key: &'static str,
    name: &str,
    secrets: &'a BTreeMap<String, Token>,
) -> Result<&'a str, ConfigError> {
    let text = secrets.get(name).map(|secret| secret.expose().trim_start_matches('\u{feff}'));
    text.ok_or_else(|| {
        ConfigError::new(key, format!("there is no secret named {name:?}; add it to the secrets"))
    })
}

/// Checks the form of a secret's name. It is never quoted: the likeliest mistake is to paste the secret itself.
pub fn check_secret_name(key: &'static str, name: &str) -> Result<(), ConfigError> {
    let is_word =
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if is_word && name.len() <= NAME_BYTES && !name.starts_with('.') && !name.starts_with("whsec_") {
        return Ok(());
    }
    Err(ConfigError::new(
        key,
        "this is no secret's name; write one such as \"studio-key\", not the secret itself",
    ))
}
