//! A role that is started again whenever it dies.

use std::{
    ffi::OsString,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow};
use serde_json::json;
use tokio::{process::Command, time::sleep};

use super::child::{Child, Ready, Successor};
use crate::{
    config::{
        Config,
        secrets::{self, Provider},
    },
    notify,
    output::Output,
    role::Role,
};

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
    pub(super) environment: Vec<(&'static str, String)>,
}

pub(super) struct Kept {
    role: Role,
    launch: Launch,
    pub(super) flags: Vec<String>,
    child: Option<Child>,
}

impl Kept {
    pub(super) fn new(role: Role, launch: Launch) -> Self {
        Self { role, launch, flags: Vec::new(), child: None }
    }

    /// Returns the process id. If this is cancelled, [`Self::stop`] still ends the process.
    pub(super) async fn start(&mut self) -> Result<(u32, Ready)> {
        self.stop().await;
        let mut command = Command::new(&self.launch.executable);
        command.args([self.role.name(), "--json", "--supervised", "--config"]).arg(&self.launch.config);
        command.args(&self.flags).envs(self.launch.environment.clone());
        for name in self.withheld() {
            command.env_remove(name);
        }
        let failed = || format!("the {} did not start", self.role);
        let child = self.child.insert(Child::spawn(command).with_context(failed)?);
        Ok((child.pid(), child.ready().await.with_context(failed)?))
    }

    /// The variables that are not this role's to see.
    fn withheld(&self) -> Vec<OsString> {
        // A file that cannot be read gives the role no secret, and the role then says what is wrong with it.
        let config = Config::load(&self.launch.config).ok();
        let config = config.filter(|config| matches!(config.secrets(), Provider::Env));
        let names = config.iter().flat_map(|config| self.role.secret_names(config));
        let own: Vec<OsString> = names.map(|name| secrets::variable(name).into()).collect();
        let is_secret =
            |name: &OsString| name.as_encoded_bytes().starts_with(secrets::VARIABLE_PREFIX.as_bytes());
        let others =
            std::env::vars_os().map(|(name, _)| name).filter(|name| is_secret(name) && !own.contains(name));
        others.chain(["MUSTER_KEY", "MUSTER_OPERATOR_KEY", notify::SOCKET_VARIABLE].map(Into::into)).collect()
    }

    /// Completes if the process ends, for a caller that cannot restart it yet.
    pub(super) async fn ended_early(&mut self) -> anyhow::Error {
        let Some(child) = &mut self.child else { return std::future::pending().await };
        match child.ended().await {
            Ok(status) => anyhow!(
                "the {} ended with {status} before the service was ready; see the log above",
                self.role
            ),
            Err(error) => error,
        }
    }

    /// Returns only if the process cannot be watched.
    pub(super) async fn keep_alive(&mut self, output: Output) -> Result<()> {
        let mut pause = FIRST_PAUSE;
        while let Some(child) = &mut self.child {
            let since = Instant::now();
            let status = child.ended().await?;
            if let Some(successor) = child.follow().await {
                self.adopt(successor, output);
                continue;
            }
            tracing::warn!("the {} ended with {status}; restarting it", self.role);
            if since.elapsed() >= STABLE {
                pause = FIRST_PAUSE;
            }
            let pid = self.restart(&mut pause).await;
            output.event(
                json!({"event": "restarted", "role": self.role.name(), "pid": pid}),
                format!("Restarted the {} as process {pid}.", self.role),
            );
        }
        Ok(())
    }

    /// From now on the role is restarted as its successor was started.
    fn adopt(&mut self, Successor { pid, executable, workers }: Successor, output: Output) {
        if let Some(workers) = workers {
            self.flags.retain(|flag| !flag.starts_with("--workers="));
            self.flags.push(format!("--workers={workers}"));
        }
        output.event(
            json!({"event": "upgraded", "role": self.role.name(), "pid": pid, "executable": executable}),
            format!("The {} is now process {pid}, from {}.", self.role, executable.display()),
        );
        self.launch.executable = executable;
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
