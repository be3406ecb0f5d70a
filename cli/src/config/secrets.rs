//! Secrets: one file each, read by name. The folder is never listed.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, ensure};
use muster_shared::{Secret, Token};
use serde::Deserialize;

const TICKET_SEED: &str = "ticket-seed";
const TOKEN_KEY: &str = "token-key";
const SUBJECT_KEY: &str = "subject-key";
const OPERATOR_KEY: &str = "operator-key";
/// What the API reads. 64 random hexadecimal digits suit each of them.
pub(crate) const OF_API: [&str; 4] = [TICKET_SEED, TOKEN_KEY, SUBJECT_KEY, OPERATOR_KEY];
/// All that the mediator reads: it seals relay grants.
pub(crate) const GRANT_KEY: &str = "grant-key";
pub(crate) const DEFAULT_DIR: &str = "secrets";

const SHORTEST_OPERATOR_KEY: usize = 16;

/// The `[secrets]` table.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Table {
    pub(super) dir: PathBuf,
}

impl Default for Table {
    fn default() -> Self {
        Self { dir: DEFAULT_DIR.into() }
    }
}

pub(super) fn of_api(dir: &Path) -> Result<muster_api::Secrets> {
    Ok(muster_api::Secrets {
        ticket_seeds: bytes(&dir.join(TICKET_SEED))?.into(),
        token_keys: bytes(&dir.join(TOKEN_KEY))?.into(),
        named: Default::default(),
        subject_key: bytes(&dir.join(SUBJECT_KEY))?,
        operator_key: operator_key(dir)?,
    })
}

pub(super) fn grant_key(dir: &Path) -> Result<Secret> {
    bytes(&dir.join(GRANT_KEY))
}

pub(crate) fn operator_key(dir: &Path) -> Result<Token> {
    let path = dir.join(OPERATOR_KEY);
    let key = read(&path)?;
    // These characters need no quoting in a header or in credentials.env.
    let plain = key.expose().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.+/=".contains(&byte));
    ensure!(
        plain && key.expose().len() >= SHORTEST_OPERATOR_KEY,
        "{} must hold at least {SHORTEST_OPERATOR_KEY} letters, digits or `-_.+/=`; {}",
        path.display(),
        remedy(&path)
    );
    Ok(key)
}

fn bytes(path: &Path) -> Result<Secret> {
    read(path)?.expose().parse().map_err(|error| anyhow!("{}: {error}; {}", path.display(), remedy(path)))
}

pub(crate) fn read(path: &Path) -> Result<Token> {
    let name = path.display();
    let bytes = fs::read(path).map_err(|error| anyhow!("cannot read {name}: {error}; {}", remedy(path)))?;
    if fs::metadata(path).is_ok_and(|file| file.permissions().mode() & 0o004 != 0) {
        tracing::warn!("{path:?} is readable by every user; run chmod 600 on it");
    }
    super::source::decode(bytes)
        .map(Token::new)
        .ok_or_else(|| anyhow!("{name} is not UTF-8 text; save it as UTF-8"))
}

fn remedy(path: &Path) -> String {
    format!("restore it, or make a new one with: (umask 077; openssl rand -hex 32 > {path:?})")
}
