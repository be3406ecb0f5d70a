//! A role that is started again whenever it dies.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use serde_json::json;
use tokio::{process::Command, time::sleep};

use super::child::{Child, Ready};
use crate::output::Output;

/// A killed process's ring holds its UDP port for up to 50 ms more.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// A process that lived this long was no part of a crash loop.
const STABLE: Duration = Duration::from_secs(10);

/// What every role is started with.
#[derive(Clone)]
pub(super) struct Launch {
    pub(super) executable: PathBuf,
    pub(super) config: PathBuf,
    pub(super) log_level: String,
}

pub(super) struct Role {
    name: &'static str,
    launch: Launch,
    pub(super) flags: Vec<String>,
    child: Option<Child>,
}

impl Role {
    pub(super) fn new(name: &'static str, launch: Launch) -> Self {
        Self { name, launch, flags: Vec::new(), child: None }
    }

    /// Returns the process id. If this is cancelled, [`Self::stop`] still ends the process.
    pub(super) async fn start(&mut self) -> Result<(u32, Ready)> {
        self.stop().await;
        let mut command = Command::new(&self.launch.executable);
        command.args([self.name, "--json", "--supervised", "--config"]).arg(&self.launch.config);
        command.args(&self.flags).env("MUSTER_LOG", &self.launch.log_level);
        command.env_remove("MUSTER_KEY").env_remove("MUSTER_OPERATOR_KEY");
        let failed = || format!("the {} did not start", self.name);
        let child = self.child.insert(Child::spawn(command).with_context(failed)?);
        Ok((child.pid(), child.ready().await.with_context(failed)?))
    }

    /// Returns only if the process cannot be watched.
    pub(super) async fn keep_alive(&mut self, output: Output) -> Result<()> {
        let mut pause = FIRST_PAUSE;
        while let Some(child) = &mut self.child {
            let since = Instant::now();
            let status = child.ended().await?;
            tracing::warn!("the {} ended with {status}; restarting it", self.name);
            if since.elapsed() >= STABLE {
                pause = FIRST_PAUSE;
            }
            let pid = self.restart(&mut pause).await;
            output.event(
                json!({"event": "restarted", "role": self.name, "pid": pid}),
                format!("Restarted the {} as process {pid}.", self.name),
            );
        }
        Ok(())
    }

    async fn restart(&mut self, pause: &mut Duration) -> u32 {
        loop {
            sleep(*pause).await;
            *pause = LONGEST_PAUSE.min(*pause * 2);
            match self.start().await {
                Ok((pid, _)) => return pid,
                Err(error) => tracing::error!("{:?}; trying again in {pause:?}", format!("{error:#}")),
            }
        }
    }

    pub(super) async fn stop(&mut self) {
        if let Some(child) = &mut self.child {
            child.stop().await;
        }
    }
}
