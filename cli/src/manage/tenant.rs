//! `muster tenant`.

use anyhow::{Context, Result, ensure};
use muster_api::TenantConfig;
use muster_shared::RelayPolicy;
use serde_json::json;
use toml_edit::InlineTable;

use super::reload;
use crate::{
    config::{
        Config, Location,
        edit::{self, Form},
    },
    output::Output,
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Add a tenant, and reload a running service
    Add(Add),
    /// Show the tenants
    List(Location),
}

#[derive(clap::Args)]
pub(crate) struct Add {
    /// Such as chess/live
    #[arg(value_name = "GAME/ENV")]
    name: String,
    /// Let anyone have a player token
    #[arg(long)]
    guests: bool,
    /// Let a player token list a match
    #[arg(long)]
    players_host: bool,
    /// When play may cross the relay
    #[arg(long, value_name = "never|fallback|always", default_value = "never")]
    relay: RelayPolicy,
    #[command(flatten)]
    location: Location,
}

pub(crate) async fn run(command: Command, output: Output) -> Result<()> {
    match command {
        Command::Add(args) => add(&args, output).await,
        Command::List(location) => {
            Config::load(&location.file())?.tenants.iter().for_each(|tenant| show(tenant, output));
            Ok(())
        }
    }
}

async fn add(args: &Add, output: Output) -> Result<()> {
    let (file, name) = (args.location.file(), args.name.trim());
    TenantConfig { name: name.into(), ..TenantConfig::default() }.validate()?;
    edit::apply(&file, |config, document| {
        ensure!(find(config, name).is_err(), "the tenant {name} exists already; choose another name");
        let mut entry = InlineTable::new();
        entry.insert("name", name.into());
        entry.insert("guests", args.guests.into());
        entry.insert("players_host", args.players_host.into());
        entry.insert("relay", args.relay.to_string().into());
        edit::push(document.as_table_mut(), "tenant", Form::Headers, entry)
    })?;
    output.event(
        json!({"event": "tenant_added", "name": name}),
        format!("Added {name}. To give its backend a key, run: muster keys add backend --tenant {name}"),
    );
    reload::after_edit(&file, output).await
}

fn show(tenant: &TenantConfig, output: Output) {
    let TenantConfig { guests, players_host, relay, .. } = tenant;
    let (name, keys) = (tenant.name.trim(), tenant.publisher_keys.len());
    output.event(
        json!({
            "event": "tenant", "name": name, "guests": guests, "players_host": players_host, "relay": relay,
            "keys": keys,
        }),
        format!(
            "{name:24}  guests: {guests:5}  players host: {players_host:5}  relay: {relay}  keys: {keys}"
        ),
    );
}

/// The tenant's place in the file.
pub(super) fn find(config: &Config, name: &str) -> Result<usize> {
    let index = config.tenants.iter().position(|tenant| tenant.name.trim().eq_ignore_ascii_case(name.trim()));
    index.with_context(|| format!("there is no tenant {name:?}; `muster tenant list` shows them"))
}
