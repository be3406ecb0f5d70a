//! `muster check`: reads a configuration as the roles would, and starts nothing.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::{config::Config, output::Output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The muster.toml to validate
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
}

pub(crate) fn run(args: &Args, output: Output) -> Result<()> {
    let config = Config::load(&args.config)?;
    config.validate_mediator()?;
    config.validate_api()?;
    config.api_secrets()?;
    config.grant_key()?;
    let tenants: Vec<_> = config.tenants.iter().map(|tenant| tenant.name.trim()).collect();
    output.event(
        json!({"event": "valid", "tenants": tenants, "api": config.api, "mediator": config.mediator}),
        format!("{} is valid. Tenants: {}.", args.config.display(), tenants.join(", ")),
    );
    Ok(())
}
