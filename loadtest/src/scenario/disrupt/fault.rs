//! What is done to the service.

use std::{collections::HashMap, time::Duration};

use anyhow::{Context, Result, ensure};
use muster_load::service::{Process, Service};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde::Serialize;

#[derive(Clone, Copy, Debug, clap::ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Fault {
    /// SIGKILL the API, which `muster up` then restarts
    KillApi,
    /// SIGKILL the mediator, which `muster up` then restarts
    KillMediator,
    /// Run `muster upgrade`
    Upgrade,
}

impl Fault {
    /// The role that it kills.
    pub(super) fn victim(self) -> Option<&'static str> {
        match self {
            Self::KillApi => Some("api"),
            Self::KillMediator => Some("mediator"),
            Self::Upgrade => None,
        }
    }
}

/// Applies faults to a service that was started for the run.
pub(super) struct Saboteur<'a> {
    service: &'a Service,
    pids: HashMap<&'static str, u32>,
}

impl<'a> Saboteur<'a> {
    pub(super) fn new(service: &'a Service) -> Self {
        Self { service, pids: [("api", service.pids.api), ("mediator", service.pids.mediator)].into() }
    }

    /// Returns as soon as the service is whole again.
    pub(super) async fn strike(&mut self, fault: Fault, outage: Option<Duration>) -> Result<()> {
        match fault.victim() {
            Some(role) => self.crash(role, outage).await,
            None => self.upgrade(),
        }
    }

    async fn crash(&mut self, role: &'static str, outage: Option<Duration>) -> Result<()> {
        let doomed = Doomed(Pid::from_raw(self.pids[role].cast_signed()));
        if let Some(outage) = outage {
            kill(doomed.0, Signal::SIGSTOP).with_context(|| format!("cannot freeze the {role}"))?;
            tokio::time::sleep(outage).await;
        }
        drop(doomed);
        let restarted = self.service.up.event("restarted")?;
        ensure!(restarted["role"] == role, "another role ended by itself: {restarted}");
        let pid = serde_json::from_value(restarted["pid"].clone()).context("`restarted` names no process")?;
        self.pids.insert(role, pid);
        Ok(())
    }

    fn upgrade(&self) -> Result<()> {
        let mut upgrade =
            Process::spawn(self.service.command(&["upgrade", "--dir"]).arg(self.service.dir()))?;
        let lines = upgrade.rest()?;
        ensure!(upgrade.wait()?.success(), "`muster upgrade` failed: {lines:?}\n{}", upgrade.log());
        Ok(())
    }
}

/// Kills when it is dropped, so that an interrupted run leaves no frozen process.
struct Doomed(Pid);

impl Drop for Doomed {
    fn drop(&mut self) {
        let _ = kill(self.0, Signal::SIGKILL);
    }
}
