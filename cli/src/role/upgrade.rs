//! A process's part in an upgrade. Beside the service, the new one gets the admin socket and the standard
//! input and output, which tie it to a supervisor.

use std::{
    io::{self, IsTerminal},
    os::fd::{AsFd, OwnedFd},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use muster_mediator::{Heir, Successor, UpgradeError};
use nix::unistd::{dup2_stdin, dup2_stdout};
use serde_json::json;

use super::process::{Process, Served};
use crate::{
    admin::{Call, Reply, Upgrade, Upgraded},
    config::MediatorFlags,
    notify,
    output::{Output, milliseconds, printable},
};

/// Runs `take_over`, whose error the old process is told. Returns what it made, and the admin socket.
pub(super) fn inherit<T>(
    take_over: impl FnOnce(&mut Heir) -> Result<(T, Vec<OwnedFd>)>,
) -> Result<(T, OwnedFd)> {
    ensure!(
        !io::stdin().is_terminal(),
        "--take-over is for a running mediator to give; use `muster upgrade`"
    );
    let mut heir = Heir::new(io::stdin().as_fd().try_clone_to_owned()?.into())?;
    let (made, files) = take_over(&mut heir).inspect_err(|error| heir.refuse(format!("{error:#}")))?;
    let mut files = files.into_iter();
    let mut next = || files.next().context("the old process kept a file back");
    let admin = next()?;
    dup2_stdin(next()?)?;
    dup2_stdout(next()?)?;
    Ok((made, admin))
}

impl<S: Served> Process<S> {
    /// Answers `call`. Returns how this process ends, unless it carries on.
    pub(super) async fn upgrade(
        &mut self,
        upgrade: &Upgrade,
        call: Call,
        output: Output,
    ) -> Option<Result<()>> {
        let (reply, end) = match self.hand_over(upgrade, &call, output) {
            Ok(successor) => (Reply::Upgraded(self.retire(upgrade, successor, output)), Some(Ok(()))),
            Err(error) => {
                let is_lost = matches!(error.downcast_ref(), Some(UpgradeError::Lost));
                let fate = if is_lost { "has stopped" } else { "carries on as it was" };
                let message = format!(
                    "cannot upgrade to {}, and the {} {fate}: {error:#}",
                    upgrade.executable.display(),
                    S::ROLE
                );
                tracing::error!("{}", printable(&message));
                (Reply::Refused { message }, is_lost.then(|| Err(anyhow!(error))))
            }
        };
        call.answer(reply).await;
        end
    }

    /// Blocks this thread, which serves only commands and signals.
    fn hand_over(&mut self, upgrade: &Upgrade, call: &Call, output: Output) -> Result<Successor> {
        ensure!(call.is_privileged(), "the caller is not of its group; run the command as root");
        ensure!(upgrade.executable.is_absolute(), "the path is relative; give all of it");
        let Some((mediator, flags)) = self.served.upgradable(&self.flags) else {
            bail!("only the mediator hands over; restart this role");
        };
        let flags = MediatorFlags { workers: upgrade.workers.or(flags.workers), ..flags.clone() };
        let mut command = Command::new(&upgrade.executable);
        command.args([S::ROLE.name(), "--take-over", "--config"]).arg(&self.file).args(flags.to_args());
        command.args(output.json.then_some("--json")).args(self.supervised.then_some("--supervised"));
        // Until it has proved to be a mediator, it may print anything.
        command.stdout(Stdio::null());
        Ok(mediator.hand_over(command, &[self.admin.file(), io::stdin().as_fd(), io::stdout().as_fd()])?)
    }

    /// Tells whoever supervises, before the successor is let take commands.
    fn retire(&mut self, upgrade: &Upgrade, successor: Successor, output: Output) -> Upgraded {
        let Successor { pid, workers, paused, .. } = successor;
        self.admin.disown();
        notify::main_pid(pid);
        tracing::info!("handed the {} over to process {pid}, with a pause of {paused:?}", S::ROLE);
        output.event(
            json!({"event": "handed_over", "pid": pid, "executable": upgrade.executable, "workers": upgrade.workers}),
            format!("Handed over to process {pid}."),
        );
        Upgraded { pid, workers, backend: successor.backend, paused_ms: milliseconds(paused) }
    }
}
