//! Killing and upgrading the roles of one service. Each returns as soon as the service is whole again.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use muster_load::service::{Process, Service, until};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::Value;

use super::fault::Evidence;
use crate::scenario::play::in_background;

const BROKEN_EXECUTABLE: &str = "/bin/false";

pub(super) async fn crash(
    service: &Service,
    role: &str,
    outage: Option<Duration>,
    evidence: &mut Evidence,
) -> Result<()> {
    let pid = in_background(|| service.pid_of(role))?;
    let doomed = Doomed(Pid::from_raw(pid.cast_signed()));
    if let Some(outage) = outage {
        kill(doomed.0, Signal::SIGSTOP).with_context(|| format!("cannot freeze the {role}"))?;
        tokio::time::sleep(outage).await;
    }
    drop(doomed);
    let restarted = service.up.event("restarted")?;
    ensure!(restarted["role"] == role, "another role ended by itself: {restarted}");
    evidence.note("pids", [pid.into(), restarted["pid"].clone()]);
    Ok(())
}

/// Gives the `upgraded` event.
pub(in crate::scenario) fn upgrade(service: &Service) -> Result<Value> {
    run_upgrade(service, &[])?.map_err(|why| anyhow::anyhow!("`muster upgrade` failed: {why}"))
}

pub(super) fn good_upgrade(service: &Service, evidence: &mut Evidence) -> Result<()> {
    // The last upgrade's heir is nobody's child for a moment.
    let old = in_background(|| until("one mediator runs", || service.pid_of("mediator")))?;
    let upgraded = upgrade(service)?;
    ensure!(upgraded["pid"] != old, "the mediator is the same process after the upgrade");
    evidence.note("pids", [old.into(), upgraded["pid"].clone()]);
    evidence.note("paused_ms", upgraded["paused_ms"].clone());
    Ok(())
}

pub(super) fn broken_upgrade(service: &Service, evidence: &mut Evidence) -> Result<()> {
    let old = in_background(|| service.pid_of("mediator"))?;
    let refusal = run_upgrade(service, &["--executable", BROKEN_EXECUTABLE])?.err();
    let refusal = refusal.with_context(|| format!("an upgrade to {BROKEN_EXECUTABLE} succeeded"))?;
    let new = in_background(|| service.pid_of("mediator"))?;
    ensure!(new == old, "the mediator did not outlive the broken upgrade");
    evidence.note("pids", [old, new]);
    evidence.note("refusal", refusal.trim());
    Ok(())
}

/// Its event, or else what it said.
fn run_upgrade(service: &Service, flags: &[&str]) -> Result<Result<Value, String>> {
    in_background(|| {
        let mut upgrade =
            Process::spawn(service.command(&["upgrade", "--dir"]).arg(service.dir()).args(flags))?;
        let mut last = upgrade.rest()?.pop().unwrap_or_default();
        let why = |last: &Value| last["message"].as_str().map(str::to_owned);
        let succeeded = upgrade.wait()?.success();
        Ok(if succeeded { Ok(last.take()) } else { Err(why(&last).unwrap_or_else(|| upgrade.log())) })
    })
}

/// Kills when it is dropped, so that an interrupted run leaves no frozen process.
struct Doomed(Pid);

impl Drop for Doomed {
    fn drop(&mut self) {
        let _ = kill(self.0, Signal::SIGKILL);
    }
}
