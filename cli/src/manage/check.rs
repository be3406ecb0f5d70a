//! `muster check`: reads a configuration as the roles would, and starts nothing.

use anyhow::Result;
use serde_json::json;

use crate::{
    config::{Config, Location},
    output::Output,
    role::Role,
};

pub(crate) fn run(location: &Location, output: Output) -> Result<()> {
    let file = location.file();
    let config = Config::load(&file)?;
    Role::ALL.into_iter().try_for_each(|role| role.check(&config))?;
    let Config { api, mediator, log, tenants, .. } = &config;
    let tenants: Vec<_> = tenants.iter().map(|tenant| tenant.name.trim()).collect();
    output.event(
        json!({"event": "valid", "tenants": tenants, "api": api, "mediator": mediator, "log": log}),
        format!("{} is valid. Tenants: {}.", file.display(), tenants.join(", ")),
    );
    Ok(())
}
