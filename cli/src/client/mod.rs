//! The commands that use a running service.

pub(crate) mod doctor;
mod failure;
mod game_socket;
pub(crate) mod host;
pub(crate) mod join;
mod quality;
pub(crate) mod sessions;
mod terms;

use std::fs;

use anyhow::{Context, Result, bail};
use muster_sdk::{Client, ClientOptions, Credential, Token};

const FROM_FILE: &str = "to load what `muster up` wrote, run: set -a; . DIR/credentials.env; set +a";

/// Which service to use, and as whom.
#[derive(clap::Args)]
#[command(next_help_heading = "Service")]
struct Access {
    /// The API's URL
    #[arg(long, env = "MUSTER_API", value_name = "URL", hide_env_values = true)]
    api: Option<String>,
    /// The tenant to be a guest of when there is no key
    #[arg(long, env = "MUSTER_TENANT", value_name = "GAME/ENV")]
    tenant: Option<String>,
    /// A publisher key or a player token. Prefer the variable: other users can read a command line
    #[arg(long, env = "MUSTER_KEY", hide_env_values = true)]
    key: Option<String>,
    /// A PEM file with the private CA to trust, in place of this machine's own
    #[arg(long, env = "MUSTER_CA_FILE", value_name = "FILE")]
    ca_file: Option<String>,
}

impl Access {
    fn client(&self) -> Result<Client> {
        let api = given(&self.api)
            .with_context(|| format!("no API URL: pass --api or set MUSTER_API; {FROM_FILE}"))?;
        let credential = match (given(&self.key), given(&self.tenant)) {
            (Some(key), _) => Credential::Token(Token::new(key)),
            (None, Some(tenant)) => Credential::Guest { tenant: tenant.to_owned() },
            (None, None) => {
                bail!("no credential: set MUSTER_KEY, or MUSTER_TENANT to be a guest; {FROM_FILE}")
            }
        };
        let read = |path| {
            fs::read_to_string(path).with_context(|| {
                format!("cannot read {path:?} as PEM text; check --ca-file (MUSTER_CA_FILE)")
            })
        };
        let mut options = ClientOptions::default();
        options.ca_pem = given(&self.ca_file).map(read).transpose()?;
        let also = if options.ca_pem.is_some() { " with --ca-file (MUSTER_CA_FILE)" } else { "" };
        Client::with_options(api, credential, &options)
            .context(format!("cannot use --api (MUSTER_API){also}"))
    }
}

/// An empty variable counts as unset.
fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().map(str::trim).filter(|text| !text.is_empty())
}
