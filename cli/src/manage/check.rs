//! `muster check`: reads a configuration as the roles would, and starts nothing.

use anyhow::Result;
use serde_json::json;

use crate::{
    config::{Config, GatewayFlags, Location},
    output::Output,
    role::Role,
};

pub(crate) fn run(location: &Location, output: Output) -> Result<()> {
    let file = location.file();
    let mut config = Config::load(&file)?;
    config.complete_gateway(&GatewayFlags::default());
    // The gateway borrows the others' settings, so a mistake in those is found where it was made.
    [Role::Mediator, Role::Api, Role::Gateway].into_iter().try_for_each(|role| role.check(&config))?;
    let Config { api, mediator, gateway, log, tenants, .. } = &config;
    let tenants: Vec<_> = tenants.iter().map(|tenant| tenant.name.trim()).collect();
    output.event(
        json!({"event": "valid", "tenants": tenants, "api": api, "mediator": mediator, "gateway": gateway, "log": log}),
        format!("{} is valid. Tenants: {}.", file.display(), tenants.join(", ")),
    );
    Ok(())
}
