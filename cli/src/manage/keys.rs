//! `muster keys`: the credentials of backends and operators, of which the file keeps only hashes.

use anyhow::{Context, Result, bail, ensure};
use muster_api::Scope;
use serde_json::json;
use toml_edit::{Array, DocumentMut, InlineTable, Item, TableLike};

use super::{reload, rotate, tenant};
use crate::{
    config::{
        Config, Location,
        edit::{self, Form},
    },
    output::Output,
};

const LONGEST_NAME: usize = 64;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a publisher key or an operator key, print it once, and reload a running service
    Add(Add),
    /// Show the keys' names and rights, and the signing keys' ids
    List(Location),
    /// Revoke a publisher key or an operator key, and reload a running service
    Remove(Which),
    /// Replace the signing keys; what the old ones signed stays valid
    Rotate(rotate::Args),
}

#[derive(clap::Args)]
pub(crate) struct Which {
    /// What logs and commands call the key
    name: String,
    /// The tenant of a publisher key [default: the only one]
    #[arg(long, value_name = "GAME/ENV")]
    tenant: Option<String>,
    /// A key for the operator's listener, in place of a publisher key
    #[arg(long, conflicts_with = "tenant")]
    operator: bool,
    #[command(flatten)]
    location: Location,
}

#[derive(clap::Args)]
pub(crate) struct Add {
    #[command(flatten)]
    which: Which,
    /// What a publisher key may do: tokens, browse, host, join, moderate [default: all]
    #[arg(long, value_name = "SCOPE,..", value_delimiter = ',', value_parser = scope, conflicts_with = "operator")]
    scopes: Vec<String>,
    /// The tenants that an operator key reaches [default: the whole service]
    #[arg(
        long,
        value_name = "GAME/ENV,..",
        value_delimiter = ',',
        requires = "operator",
        conflicts_with = "tenant"
    )]
    tenants: Vec<String>,
    /// Let an operator key only look
    #[arg(long, requires = "operator", conflicts_with = "tenant")]
    read_only: bool,
}

/// Whose list a key is in.
#[derive(Clone, Copy)]
enum Holder {
    Tenant(usize),
    Operators,
}

pub(crate) async fn run(command: Command, output: Output) -> Result<()> {
    match command {
        Command::Add(args) => add(&args, output).await,
        Command::List(location) => list(&Config::load(&location.file())?, output),
        Command::Remove(which) => remove(&which, output).await,
        Command::Rotate(args) => rotate::run(&args, output).await,
    }
}

async fn add(args: &Add, output: Output) -> Result<()> {
    let (file, name) = (args.which.location.file(), args.which.name.trim());
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    ensure!(
        plain && (1..=LONGEST_NAME).contains(&name.len()),
        "this is no name for a key; use 1 to {LONGEST_NAME} letters, digits, `-`, `_` and `.`"
    );
    let (key, hash) =
        if args.which.operator { muster_api::new_key("mo1.") } else { muster_api::new_publisher_key() };
    let tenant = edit::apply(&file, |config, document| {
        let holder = args.which.holder(config)?;
        ensure!(holder.find(config, name).is_none(), "a key is called {name} already; choose another name");
        args.tenants.iter().try_for_each(|name| tenant::find(config, name).map(drop))?;
        let (table, list, form) = holder.list(document)?;
        edit::push(table, list, form, args.entry(name, &hash))?;
        Ok(holder.tenant(config))
    })?;
    output.note(format!("Added the key {name}. It is shown only now:"));
    let added = json!({"event": "key_added", "name": name, "tenant": tenant, "key": key});
    let shown = output.try_event(added, key.expose());
    shown.with_context(|| format!("cannot print the new key; remove {name} and add it again"))?;
    reload::after_edit(&file, output).await
}

async fn remove(which: &Which, output: Output) -> Result<()> {
    let (file, name) = (which.location.file(), which.name.trim());
    let tenant = edit::apply(&file, |config, document| {
        let holder = which.holder(config)?;
        let index =
            holder.find(config, name).context("no key has that name; `muster keys list` shows them")?;
        let (table, list, _) = holder.list(document)?;
        edit::remove(table, list, index)?;
        Ok(holder.tenant(config))
    })?;
    let removed = json!({"event": "key_removed", "name": name, "tenant": tenant});
    output.event(removed, format!("Removed the key {name}."));
    reload::after_edit(&file, output).await
}

fn list(config: &Config, output: Output) -> Result<()> {
    for tenant in &config.tenants {
        for key in &tenant.publisher_keys {
            let (tenant, name, scopes) = (tenant.name.trim(), &key.name, json!(key.scopes));
            let words =
                scopes.as_array().map(|all| all.iter().filter_map(|s| s.as_str()).collect::<Vec<_>>());
            let rights = words.map_or("every scope".into(), |words| words.join(", "));
            output.event(
                json!({"event": "key", "kind": "publisher", "name": name, "tenant": tenant, "scopes": scopes}),
                format!("publisher  {name:16}  {tenant}: {rights}"),
            );
        }
    }
    for muster_api::OperatorConfig { name, tenants, read_only, .. } in &config.operators {
        let reach = tenants.as_ref().map_or("the whole service".into(), |tenants| tenants.join(", "));
        output.event(
            json!({"event": "key", "kind": "operator", "name": name, "tenants": tenants, "read_only": read_only}),
            format!("operator   {name:16}  {reach}{}", if *read_only { ": read only" } else { "" }),
        );
    }
    rotate::list(config, output)
}

impl Add {
    fn entry(&self, name: &str, hash: &str) -> InlineTable {
        let mut entry = InlineTable::from_iter([("name", name), ("sha256", hash)]);
        for (key, words) in [("scopes", &self.scopes), ("tenants", &self.tenants)] {
            if !words.is_empty() {
                entry.insert(key, words.iter().map(|word| word.trim()).collect::<Array>().into());
            }
        }
        if self.read_only {
            entry.insert("read_only", true.into());
        }
        entry
    }
}

impl Which {
    fn holder(&self, config: &Config) -> Result<Holder> {
        match &self.tenant {
            _ if self.operator => Ok(Holder::Operators),
            Some(name) => tenant::find(config, name).map(Holder::Tenant),
            None if config.tenants.len() == 1 => Ok(Holder::Tenant(0)),
            None => bail!("say whose key it is, with --tenant GAME/ENV or --operator"),
        }
    }
}

impl Holder {
    fn tenant(self, config: &Config) -> Option<String> {
        match self {
            Self::Tenant(index) => Some(config.tenants[index].name.trim().to_owned()),
            Self::Operators => None,
        }
    }

    fn find(self, config: &Config, name: &str) -> Option<usize> {
        let is_it = |other: &str| other.trim().eq_ignore_ascii_case(name);
        match self {
            Self::Tenant(index) => {
                config.tenants[index].publisher_keys.iter().position(|key| is_it(&key.name))
            }
            Self::Operators => config.operators.iter().position(|operator| is_it(&operator.name)),
        }
    }

    /// The table that holds the list, and the list's key in it.
    fn list(self, document: &mut DocumentMut) -> Result<(&mut dyn TableLike, &'static str, Form)> {
        let Self::Tenant(index) = self else {
            return Ok((document.as_table_mut(), "operator", Form::Headers));
        };
        let tenant = document["tenant"].get_mut(index).and_then(Item::as_table_like_mut);
        Ok((tenant.context("the tenant is no table")?, "publisher_keys", Form::Inline))
    }
}

fn scope(word: &str) -> Result<String, serde_json::Error> {
    let word = word.trim().to_ascii_lowercase();
    serde_json::from_value::<Scope>(json!(word)).map(|_| word)
}
