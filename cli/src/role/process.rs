//! What every role's process does: start, reload or upgrade when asked, and stop.

use std::{
    os::fd::OwnedFd,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Error, Result, bail};
use muster_mediator::{Heir, Mediator};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde_json::json;

use super::Role;
use crate::{
    admin::{self, Reloaded, Reply, Request},
    config::{Config, MediatorFlags},
    log, notify,
    output::{Output, printable},
    stop::{self, Haste, Stop},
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

    /// Starts from what the process that ran this one hands over, and returns that one's files too.
    fn take_over(_heir: &mut Heir, _config: &Config, _control_socket: &Path) -> Result<(Self, Vec<OwnedFd>)> {
        bail!("the {} cannot take over; restart it", Self::ROLE)
    }

    /// What an upgrade works on, if this role has one.
    fn upgradable<'a>(
        &'a mut self,
        _flags: &'a Self::Flags,
    ) -> Option<(&'a mut Mediator, &'a MediatorFlags)> {
        None
    }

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

    /// Takes no new work, and completes when what runs has ended or had its time. Cancel-safe.
    async fn drain(&self) {}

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
    /// Take over from the process at the other end of standard input; this is how an upgrade starts it
    #[arg(long, hide = true)]
    take_over: bool,
    #[command(flatten)]
    flags: Flags,
}

pub(super) struct Process<S: Served> {
    pub(super) served: S,
    pub(super) admin: admin::Server,
    pub(super) file: PathBuf,
    pub(super) flags: S::Flags,
    pub(super) supervised: bool,
    control_socket: PathBuf,
}

pub(crate) async fn run<S: Served>(args: Args<S::Flags>, output: Output) -> Result<()> {
    let (mut stop, mut hangups) = (Stop::on_signals()?, stop::hangups()?);
    let (supervised, takes_over) = (args.supervised, args.take_over);
    let started = if takes_over { Process::<S>::take_over(args) } else { Process::start(args).await };
    let mut process = match started {
        // The supervisor reports why, so that the user reads it once.
        Err(error) if supervised && !takes_over => {
            output.event(json!({"event": "failed", "message": format!("{error:#}")}), "");
            std::process::exit(1);
        }
        started => started?,
    };
    if supervised {
        stop.also_on_end_of_input();
    }
    process.served.announce(output)?;
    notify::ready();
    let result = loop {
        tokio::select! {
            haste = stop.next() => break Ok(haste),
            error = process.served.failure() => break Err(error),
            _ = hangups.recv() => drop(process.reload()),
            call = process.admin.next() => match call.request.clone() {
                Request::Reload => call.answer(process.reload()).await,
                Request::Upgrade(upgrade) => if let Some(end) = process.upgrade(&upgrade, call, output).await {
                    return end;
                },
            }
        }
    };
    notify::stopping();
    drop(process.admin);
    if matches!(result, Ok(Haste::AfterDrain)) {
        tokio::select! {
            () = process.served.drain() => {}
            () = stop.requested() => {}
        }
    }
    process.served.stop().await;
    result.map(drop)
}

impl<S: Served> Process<S> {
    fn configure(file: &Path, flags: &S::Flags) -> Result<(Config, PathBuf)> {
        let mut config = Config::load(file)?;
        S::apply(flags, &mut config);
        log::configure(config.log);
        Ok((config, std::path::absolute(file).context("cannot find the current folder")?))
    }

    fn take_over(Args { config: file, flags, supervised, .. }: Args<S::Flags>) -> Result<Self> {
        let ((served, file, control_socket), listener) = super::upgrade::inherit(|heir| {
            let (config, file) = Self::configure(&file, &flags)?;
            let control_socket = config.control_socket();
            let (served, files) =
                S::take_over(heir, &config, &within_reach("control_socket", &control_socket)?)?;
            Ok(((served, file, control_socket), files))
        })?;
        let admin = admin::Server::adopt(S::ROLE, &control_socket, listener)
            .context("cannot adopt the admin socket")?;
        Ok(Self { served, admin, file, flags, supervised, control_socket })
    }

    async fn start(Args { config: file, flags, supervised, .. }: Args<S::Flags>) -> Result<Self> {
        let (config, file) = Self::configure(&file, &flags)?;
        let control_socket = config.control_socket();
        // Before any secret is read, so that a rotation never takes a role with old keys for a stopped one.
        let admin = admin::Server::bind(S::ROLE, &control_socket).await;
        let admin = admin.map_err(|error| config.blame("control_socket", error))?;
        raise_descriptor_limit();
        let served = S::start(&config, within_reach("control_socket", &control_socket)?).await?;
        Ok(Self { served, admin, file, flags, supervised, control_socket })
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
