//! The processes of a service, as they are now.

use std::fs;

use anyhow::{Context, Result};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use super::{Service, until};

impl Service {
    /// The process of `api`, `mediator` or `gateway`, whatever restarts and upgrades there were.
    pub fn pid_of(&self, role: &str) -> Result<u32> {
        let is_role = |pid: &u32| {
            let line = fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
            line.split('\0').any(|word| word == role)
        };
        children(self.up.pid())?.into_iter().find(is_role).with_context(|| format!("no {role} is running"))
    }

    /// Kills `muster up` and every role at once, so that none says a last word, and waits until they are dead.
    pub fn kill(&mut self) -> Result<()> {
        if self.up.has_ended()? {
            return Ok(());
        }
        // A stopped parent neither restarts its children nor frees their ids.
        self.up.signal(Signal::SIGSTOP)?;
        let roles = children(self.up.pid())?;
        for signal in [Signal::SIGSTOP, Signal::SIGKILL] {
            roles.iter().for_each(|pid| _ = kill(Pid::from_raw(pid.cast_signed()), signal));
        }
        until("the roles are dead", || {
            roles.iter().all(|pid| is_dead(*pid)).then_some(()).context("one runs")
        })?;
        self.up.signal(Signal::SIGKILL)?;
        self.is_killed = true;
        self.up.wait().map(drop)
    }

    /// Whether [`Service::kill`] ended it.
    pub fn is_killed(&self) -> bool {
        self.is_killed
    }
}

/// The fields of `/proc/PID/stat` from the state on.
fn stat(pid: u32) -> Option<Vec<String>> {
    let text = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    Some(text.rsplit_once(')')?.1.split_whitespace().map(str::to_owned).collect())
}

fn children(parent: u32) -> Result<Vec<u32>> {
    let pids = fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    Ok(pids.filter(|pid| stat(*pid).is_some_and(|fields| fields[1] == parent.to_string())).collect())
}

/// Its sockets are open until its last thread has gone.
fn is_dead(pid: u32) -> bool {
    stat(pid).is_none_or(|fields| fields[0] == "Z" && fields[17] == "1")
}
