//! The bare broadcast server, in a process of its own so that its CPU time and memory are its own.

use std::{env, io::Write, process::Command};

use anyhow::{Context, Result};
use muster_load::service::Process;
use nix::sys::{prctl::set_pdeathsig, signal::Signal};
use serde_json::json;

/// The hidden subcommand.
pub(crate) fn run() -> Result<()> {
    set_pdeathsig(Signal::SIGKILL)?;
    let ready = |address| {
        let _ =
            writeln!(std::io::stdout(), "{}", json!({"event": "ready", "url": format!("ws://{address}")}));
    };
    let Err(error) = muster_benches::broadcast(ready);
    Err(error).context("the bare server cannot accept connections")
}

pub(super) fn start() -> Result<(Process, String)> {
    let process = Process::spawn(Command::new(env::current_exe()?).arg("broadcast"))?;
    let url = serde_json::from_value(process.event("ready")?["url"].take())?;
    Ok((process, url))
}
