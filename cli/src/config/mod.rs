//! `muster.toml`: one file for every role.

mod flags;
pub(crate) mod secrets;
mod source;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use muster_api::TenantConfig;
use muster_shared::Secret;
use serde::Deserialize;

pub(crate) use self::flags::{ApiFlags, MediatorFlags, usual_observers};
use self::source::Source;

/// The only layout of the file so far.
const VERSION: i64 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Config {
    #[serde(rename = "version")]
    _version: i64,
    #[serde(default = "default_control_socket")]
    control_socket: PathBuf,
    #[serde(default)]
    secrets: secrets::Table,
    #[serde(default)]
    pub(crate) api: muster_api::Config,
    #[serde(default)]
    pub(crate) mediator: muster_mediator::Config,
    #[serde(default, rename = "tenant")]
    pub(crate) tenants: Vec<TenantConfig>,
    #[serde(skip)]
    source: Source,
}

fn default_control_socket() -> PathBuf {
    "control.sock".into()
}

/// Read alone and first, so that a newer file is called newer rather than misspelt.
#[derive(Deserialize)]
struct Header {
    version: Option<i64>,
}

impl Config {
    /// Reads the file. Values are validated later, once flags have had their say.
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let source = Source::read(path)?;
        match source.parse::<Header>()?.version {
            Some(VERSION) => Ok(Self { source: source.clone(), ..source.parse()? }),
            Some(other) => {
                let problem =
                    format!("this release reads version {VERSION}, not {other}; correct it, or upgrade");
                Err(source.blame("version", problem))
            }
            None => {
                Err(source.blame("version", format!("missing; begin the file with `version = {VERSION}`")))
            }
        }
    }

    pub(crate) fn validate_api(&self) -> Result<()> {
        self.api.validate().map_err(|error| self.source.blame(error.key, error.problem))?;
        if self.tenants.is_empty() {
            return Err(self.source.blame("tenant", "there is none; add a [[tenant]] table with a name"));
        }
        let Err(error) = TenantConfig::validate_all(&self.tenants) else { return Ok(()) };
        let first_bad = |&index: &usize| TenantConfig::validate_all(&self.tenants[..=index]).is_err();
        let index = (0..self.tenants.len()).find(first_bad).unwrap_or_default();
        Err(self.source.blame(&error.key.replacen('.', &format!("[{index}]."), 1), error.problem))
    }

    pub(crate) fn validate_mediator(&self) -> Result<()> {
        self.mediator
            .validate()
            .map_err(|error| self.source.blame(&format!("mediator.{}", error.key), error.problem))
    }

    pub(crate) fn control_socket(&self) -> Result<PathBuf> {
        std::path::absolute(self.source.resolve(&self.control_socket))
            .context("cannot find the current folder")
    }

    pub(crate) fn secrets_dir(&self) -> PathBuf {
        self.source.resolve(&self.secrets.dir)
    }

    /// Reads the mediator's one secret.
    pub(crate) fn grant_key(&self) -> Result<Secret> {
        secrets::grant_key(&self.secrets_dir()).map_err(|error| self.source.blame("secrets.dir", error))
    }

    /// Reads the API's secrets.
    pub(crate) fn api_secrets(&self) -> Result<muster_api::Secrets> {
        secrets::of_api(&self.secrets_dir()).map_err(|error| self.source.blame("secrets.dir", error))
    }
}
