//! One role's process.

use std::{
    net::SocketAddr,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{ChildStdin, Command},
    time::timeout,
};

/// Far more than a start needs, even on a loaded machine.
const START: Duration = Duration::from_secs(20);
/// How long a role may take to end before it is killed.
const GRACE: Duration = Duration::from_secs(5);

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

pub(super) struct Child {
    process: tokio::process::Child,
    pid: u32,
    /// The role ends when this closes. It is kept apart because waiting for the process would close it.
    lifeline: Option<ChildStdin>,
}

impl Child {
    pub(super) fn spawn(mut command: Command) -> Result<Self> {
        // In a group of its own it is spared the terminal's Ctrl-C, which would look like a crash.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).kill_on_drop(true);
        let mut process = command.spawn().context("cannot run this executable again")?;
        let pid = process.id().context("the process has no id")?;
        Ok(Self { lifeline: process.stdin.take(), process, pid })
    }

    pub(super) fn pid(&self) -> u32 {
        self.pid
    }

    pub(super) async fn ready(&mut self) -> Result<Ready> {
        let stdout = self.process.stdout.take().context("the process has no standard output")?;
        let mut lines = BufReader::new(stdout).lines();
        let line =
            timeout(START, lines.next_line()).await.context("it hangs; MUSTER_LOG=debug shows where")??;
        let Some(line) = line else { bail!("it ended with {}; see its log above", self.ended().await?) };
        match serde_json::from_str(&line).context("its first line is no greeting")? {
            Greeting::Ready(ready) => Ok(*ready),
            Greeting::Failed { message } => bail!(message),
        }
    }

    /// Cancel-safe.
    pub(super) async fn ended(&mut self) -> Result<ExitStatus> {
        self.process.wait().await.context("cannot wait for the process")
    }

    /// Returns once the process is gone.
    pub(super) async fn stop(&mut self) {
        self.lifeline = None;
        if timeout(GRACE, self.process.wait()).await.is_err() {
            tracing::warn!("process {} did not end within {GRACE:?}; killing it", self.pid);
            let _ = self.process.kill().await;
        }
    }
}
