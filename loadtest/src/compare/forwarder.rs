//! A bare forwarder, in a process of its own so that its CPU time is its own.

use std::{env, io::Write, net::SocketAddr, process::Command, time::Duration};

use anyhow::{Context, Result, bail};
use muster_benches::Forwarder;
use muster_load::service::Process;
use nix::sys::{prctl::set_pdeathsig, signal::Signal};
use serde_json::json;

use super::lineup::Name;

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    name: Name,
    latency_budget_us: u64,
}

/// The hidden subcommand.
pub(crate) fn run(options: &Options) -> Result<()> {
    let forwarder = match options.name {
        Name::Floor => Forwarder::Uring { latency_budget: Duration::from_micros(options.latency_budget_us) },
        Name::UringNoWait => Forwarder::Uring { latency_budget: Duration::ZERO },
        Name::Mmsg => Forwarder::Mmsg,
        Name::TokioUring => Forwarder::TokioUring,
        other => bail!("{} is not a bare forwarder", other.key()),
    };
    set_pdeathsig(Signal::SIGKILL)?;
    let ready = |address| drop(writeln!(std::io::stdout(), "{}", json!({"event": "ready", "udp": address})));
    let Err(error) = forwarder.serve(ready);
    Err(error)
        .context("the kernel refused the forwarder; where io_uring is denied, leave it out with --servers")
}

pub(super) fn start(name: Name, latency_budget_us: u64) -> Result<(Process, SocketAddr)> {
    let process = Process::spawn(Command::new(env::current_exe()?).args([
        "forward",
        name.key(),
        &latency_budget_us.to_string(),
    ]))?;
    let address = serde_json::from_value(process.event("ready")?["udp"].take())?;
    Ok((process, address))
}
