//! What every role's process does: start, reload when asked, and stop.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Error, Result};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde_json::json;

use super::Role;
use crate::{
    admin::{self, Reloaded, Reply, Request},
    config::Config,
    log, notify,
    output::{Output, printable},
    stop::{self, Stop},
};

/// `sun_path`, less its closing zero.
const SOCKET_PATH_BYTES: usize = 107;

/// A running role.
pub(crate) trait Served: Sized {
    const ROLE: Role;
    type Flags: clap::Args;

    /// Overrides the file, at the start and at each reload.
    fn apply(flags: &Self::Flags, config: &mut Config);
    async fn start(config: &Config, control_socket: PathBuf) -> Result<Self>;
    /// Prints the `ready` event.
    fn announce(&self, output: Output) -> Result<()>;
    /// Changes all or nothing, and returns the changed keys that only a restart applies.
    fn reload(&mut self, config: &Config) -> Result<Vec<String>>;

    /// Hears that a reload was refused, at whichever step.
    fn reload_refused(&self) {}

    /// How long until all who hold its public keys know those of the last reload.
    fn settles_in(&self) -> Duration {
        Duration::ZERO
    }

    /// Completes if the role can no longer work. Cancel-safe.
    async fn failure(&self) -> Error {
        std::future::pending().await
    }

    async fn stop(self) {}
}

#[derive(clap::Args)]
pub(crate) struct Args<Flags: clap::Args> {
    /// The muster.toml to run
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// End when standard input does; this is how `up` ties its children's lives to its own
    #[arg(long, hide = true)]
    supervised: bool,
    #[command(flatten)]
    flags: Flags,
}

struct Process<S: Served> {
    served: S,
    admin: admin::Server,
    file: PathBuf,
    flags: S::Flags,
    control_socket: PathBuf,
}

pub(crate) async fn run<S: Served>(args: Args<S::Flags>, output: Output) -> Result<()> {
    let (mut stop, mut hangups) = (Stop::on_signals()?, stop::hangups()?);
    let supervised = args.supervised;
    if supervised {
        stop.also_on_end_of_input();
    }
    let mut process = match Process::<S>::start(args).await {
        // The supervisor reports why, so that the user reads it once.
        Err(error) if supervised => {
            output.event(json!({"event": "failed", "message": format!("{error:#}")}), "");
            std::process::exit(1);
        }
        started => started?,
    };
    process.served.announce(output)?;
    notify::ready();
    let result = loop {
        tokio::select! {
            () = stop.requested() => break Ok(()),
            error = process.served.failure() => break Err(error),
            _ = hangups.recv() => drop(process.reload()),
            call = process.admin.next() => {
                let reply = match call.request { Request::Reload => process.reload() };
                call.answer(reply).await;
            }
        }
    };
    notify::stopping();
    drop(process.admin);
    process.served.stop().await;
    result
}

impl<S: Served> Process<S> {
    async fn start(Args { config: file, flags, .. }: Args<S::Flags>) -> Result<Self> {
        let mut config = Config::load(&file)?;
        S::apply(&flags, &mut config);
        log::configure(config.log);
        let file = std::path::absolute(file).context("cannot find the current folder")?;
        let control_socket = config.control_socket();
        // Before any secret is read, so that a rotation never takes a role with old keys for a stopped one.
        let admin = admin::Server::bind(S::ROLE, &control_socket).await;
        let admin = admin.map_err(|error| config.blame("control_socket", error))?;
        raise_descriptor_limit();
        let served = S::start(&config, within_reach("control_socket", &control_socket)?).await?;
        Ok(Self { served, admin, file, flags, control_socket })
    }

    fn reload(&mut self) -> Reply {
        notify::reloading();
        let reply = match self.try_reload() {
            Ok(reloaded) => {
                tracing::info!("the {} reloaded its configuration", S::ROLE);
                if !reloaded.needs_restart.is_empty() {
                    tracing::warn!("restart the {} to apply {}", S::ROLE, reloaded.needs_restart.join(", "));
                }
                Reply::Reloaded(reloaded)
            }
            Err(error) => {
                let message = format!("{error:#}");
                tracing::error!("the {} keeps its old configuration: {}", S::ROLE, printable(&message));
                self.served.reload_refused();
                Reply::Refused { message }
            }
        };
        notify::ready();
        reply
    }

    fn try_reload(&mut self) -> Result<Reloaded> {
        let mut config = Config::load(&self.file)?;
        S::apply(&self.flags, &mut config);
        let mut keys = self.served.reload(&config)?;
        keys.extend((config.control_socket() != self.control_socket).then(|| "control_socket".into()));
        log::configure(config.log);
        Ok(Reloaded { needs_restart: keys, settles_in_ms: self.served.settles_in().as_millis() as u64 })
    }
}

/// The usual soft limit of 1,024 is for programs that call `select`, and would cap the connections.
fn raise_descriptor_limit() {
    let raised = getrlimit(Resource::RLIMIT_NOFILE)
        .and_then(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard));
    if let Err(error) = raised {
        tracing::debug!(%error, "cannot raise the limit on open files");
    }
}

/// A process has one working folder, and `control_socket` comes first.
pub(super) fn gateway_socket_within_reach(config: &Config) -> Result<PathBuf> {
    let (socket, control) = (config.gateway_socket(), config.control_socket());
    let is_long = |path: &Path| path.as_os_str().len() > SOCKET_PATH_BYTES;
    if is_long(&socket) && is_long(&control) && socket.parent() != control.parent() {
        let problem =
            format!("is over {SOCKET_PATH_BYTES} bytes; shorten it, or put it beside control_socket");
        return Err(config.blame("gateway_socket", problem));
    }
    within_reach("gateway_socket", &socket)
}

/// A Unix socket's address is short, so a socket in a deep folder is named from inside that folder.
/// Every other path is absolute by now.
fn within_reach(key: &str, socket: &Path) -> Result<PathBuf> {
    match (socket.parent(), socket.file_name()) {
        (Some(folder), Some(name)) if socket.as_os_str().len() > SOCKET_PATH_BYTES => {
            std::env::set_current_dir(folder)
                .with_context(|| format!("{key}: create the folder {}", folder.display()))?;
            Ok(PathBuf::from(".").join(name))
        }
        _ => Ok(socket.to_owned()),
    }
}
