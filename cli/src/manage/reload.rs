//! `muster reload`, and the reload that follows each edit.

use std::{path::Path, time::Duration};

use anyhow::{Result, anyhow, bail};
use serde_json::json;

use crate::{
    admin::{self, Reloaded, Reply, Request},
    config::{self, Config, Location},
    output::Output,
    role::Role,
};

pub(crate) async fn run(location: &Location, output: Output) -> Result<()> {
    let file = location.file();
    if running_roles(&file, output).await?.is_none() {
        let socket = Config::load(&file)?.control_socket();
        bail!(
            "no role is running beside {}; start the service, or restart it if control_socket has changed",
            socket.display()
        );
    }
    Ok(())
}

/// Reloads each role that runs, and prints its verdict. Returns how long the change takes to reach every host,
/// or `None` if no role runs.
pub(super) async fn running_roles(file: &Path, output: Output) -> Result<Option<Duration>> {
    let socket = config::control_socket_of(file)?;
    let (mut settles_in, mut refusal) = (None, None);
    for role in Role::ALL {
        let reply = admin::ask(role, &socket, Request::Reload).await;
        match reply.unwrap_or_else(|error| Some(Reply::Refused { message: error.to_string() })) {
            Some(Reply::Reloaded(reloaded)) => {
                announce(role, &reloaded, output);
                settles_in = settles_in.max(Some(Duration::from_millis(reloaded.settles_in_ms)));
            }
            Some(Reply::Refused { message }) => {
                output.event(
                    json!({"event": "refused", "role": role.name(), "message": message}),
                    format!("The {role} keeps its old configuration: {message}"),
                );
                refusal.get_or_insert(anyhow!("the {role} did not reload: {message}"));
            }
            Some(Reply::Upgraded(_)) => {
                bail!("the {role} answered another command; use the release that it runs")
            }
            None => output.event(
                json!({"event": "not_running", "role": role.name()}),
                format!("The {role} is not running."),
            ),
        }
    }
    refusal.map_or(Ok(settles_in), Err)
}

/// For a command that has changed the file.
pub(super) async fn after_edit(file: &Path, output: Output) -> Result<()> {
    let reloaded = running_roles(file, output).await;
    reloaded.map(drop).map_err(|error| anyhow!("the change is saved, but {error}; then run `muster reload`"))
}

fn announce(role: Role, reloaded: &Reloaded, output: Output) {
    let keys = &reloaded.needs_restart;
    let restart =
        if keys.is_empty() { String::new() } else { format!(" Restart it to apply {}.", keys.join(", ")) };
    output.event(
        json!({"event": "reloaded", "role": role.name(), "needs_restart": keys}),
        format!("The {role} reloaded.{restart}"),
    );
}
