//! One role's process.

use std::{
    io,
    net::SocketAddr,
    os::unix::process::ExitStatusExt,
    path::PathBuf,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use nix::{
    sys::{
        signal::{Signal, kill},
        wait::{WaitPidFlag, WaitStatus, waitpid},
    },
    unistd::Pid,
};
use serde::Deserialize;
use tokio::{
    io::{AsyncBufReadExt, BufReader, Lines},
    process::{ChildStdin, ChildStdout, Command},
    signal::unix::{SignalKind, signal},
    time::timeout,
};

/// Far more than a start needs, even on a loaded machine.
const START: Duration = Duration::from_secs(20);
/// How long a role may take to end before it is killed.
const GRACE: Duration = Duration::from_secs(5);
/// An ended process's lines are in the pipe already, but a successor that it never named may keep that open.
const LAST_LINE: Duration = Duration::from_secs(1);

/// The first line that a role prints.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Greeting {
    Ready(Box<Ready>),
    Failed { message: String },
}

#[derive(Deserialize)]
pub(super) struct Ready {
    /// The addresses that it bound, in the order of its flags.
    pub(super) listen: Vec<SocketAddr>,
    /// The mediator's observers as bound.
    #[serde(default)]
    pub(super) observe: Vec<SocketAddr>,
    /// The API's URLs.
    pub(super) api: Option<String>,
    pub(super) operator: Option<String>,
    pub(super) udp: Option<SocketAddr>,
    pub(super) backend: Option<String>,
    /// The gateway's QUIC and ENet as bound.
    #[serde(default)]
    pub(super) listen_udp: [Option<SocketAddr>; 2],
    /// What the gateway tells players.
    pub(super) websocket: Option<String>,
    pub(super) quic: Option<String>,
    pub(super) enet: Option<String>,
}

/// The last line of a role that was upgraded.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Farewell {
    HandedOver(Successor),
}

#[derive(Deserialize)]
pub(super) struct Successor {
    pub(super) pid: u32,
    pub(super) executable: PathBuf,
    /// Its `--workers`, if the upgrade changed that.
    pub(super) workers: Option<usize>,
}

enum Process {
    Spawned(tokio::process::Child),
    /// A successor, which became this process's child when its parent ended. It holds how it ended, once it has.
    Adopted(Option<ExitStatus>),
}

pub(super) struct Child {
    process: Process,
    pid: u32,
    /// The role ends when this closes. It is kept apart because waiting for the process would close it.
    lifeline: Option<ChildStdin>,
    /// Successors inherit this pipe and the lifeline.
    lines: Lines<BufReader<ChildStdout>>,
}

impl Child {
    pub(super) fn spawn(mut command: Command) -> Result<Self> {
        // In a group of its own it is spared the terminal's Ctrl-C, which would look like a crash.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).kill_on_drop(true);
        let mut process = command.spawn().context("cannot run this executable again")?;
        let pid = process.id().context("the process has no id")?;
        let lines =
            BufReader::new(process.stdout.take().context("the process has no standard output")?).lines();
        Ok(Self { lifeline: process.stdin.take(), process: Process::Spawned(process), pid, lines })
    }

    pub(super) fn pid(&self) -> u32 {
        self.pid
    }

    pub(super) async fn ready(&mut self) -> Result<Ready> {
        let line = timeout(START, self.lines.next_line())
            .await
            .context("it hangs; MUSTER_LOG=debug shows where")??;
        let Some(line) = line else { bail!("it ended with {}; see its log above", self.ended().await?) };
        match serde_json::from_str(&line).context("its first line is no greeting")? {
            Greeting::Ready(ready) => Ok(*ready),
            Greeting::Failed { message } => bail!(message),
        }
    }

    /// Cancel-safe.
    pub(super) async fn ended(&mut self) -> Result<ExitStatus> {
        match &mut self.process {
            Process::Spawned(process) => process.wait().await,
            Process::Adopted(Some(status)) => Ok(*status),
            Process::Adopted(status) => reap(self.pid).await.map(|ended| *status.insert(ended)),
        }
        .context("cannot wait for the process")
    }

    /// If the process, which must have ended, named a successor, this stands for that from now on. Cancel-safe.
    pub(super) async fn follow(&mut self) -> Option<Successor> {
        loop {
            let line = timeout(LAST_LINE, self.lines.next_line()).await.ok()?.ok()??;
            if let Ok(Farewell::HandedOver(successor)) = serde_json::from_str(&line) {
                (self.process, self.pid) = (Process::Adopted(None), successor.pid);
                return Some(successor);
            }
        }
    }

    /// Returns once the process and any successor are gone.
    pub(super) async fn stop(&mut self) {
        self.lifeline = None;
        loop {
            if timeout(GRACE, self.ended()).await.is_err() {
                tracing::warn!("process {} did not end within {GRACE:?}; killing it", self.pid);
                // It has not been reaped, so the id is still its own.
                let _ = kill(Pid::from_raw(self.pid.cast_signed()), Signal::SIGKILL);
                let _ = self.ended().await;
            }
            if self.follow().await.is_none() {
                return;
            }
        }
    }
}

async fn reap(pid: u32) -> io::Result<ExitStatus> {
    let mut endings = signal(SignalKind::child())?;
    loop {
        match waitpid(Pid::from_raw(pid.cast_signed()), Some(WaitPidFlag::WNOHANG))? {
            WaitStatus::Exited(_, code) => return Ok(ExitStatus::from_raw(code << 8)),
            WaitStatus::Signaled(_, signal, _) => return Ok(ExitStatus::from_raw(signal as i32)),
            _ => endings.recv().await.unwrap_or_default(),
        }
    }
}
