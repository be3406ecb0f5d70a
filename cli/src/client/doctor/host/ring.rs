//! Whether the mediator can run on io_uring here.

use std::net::Ipv4Addr;

use muster_mediator::{Backend, Config, Mediator, StartError};
use muster_shared::Secret;

use super::machine::Machine;
use crate::client::doctor::finding::{Finding, Status};

/// The first release with deferred task run.
const OLDEST_KERNEL: (u32, u32) = (6, 1);

/// Starts and stops a mediator on a free loopback port, which tries every feature that a real one needs.
pub(super) fn probe() -> Result<(), String> {
    let folder = tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
    let listen = vec![(Ipv4Addr::LOCALHOST, 0).into()];
    let config = Config { listen, workers: Some(1), backend: Backend::IoUring, ..Config::default() };
    let key = Secret::random(&mut rand::rng()).into();
    let mediator = Mediator::start(&config, &key, &folder.path().join("control.sock"));
    mediator.map(drop).map_err(|error| match error {
        StartError::IoUring(cause) => cause.to_string(),
        other => other.to_string(),
    })
}

pub(super) fn finding(machine: &Machine, probe: Result<(), String>) -> Finding {
    let release = machine.text("proc/sys/kernel/osrelease").unwrap_or_else(|| "of unknown release".into());
    let finding = match &probe {
        Ok(()) => Finding::new("io_uring", Status::Ok, format!("a worker ran on it, under Linux {release}")),
        Err(cause) => {
            let found = format!("no worker could run on it ({cause}), so `auto` would use the slower mmsg");
            Finding::warning("io_uring", &found, remedy(machine, &release))
        }
    };
    finding.with("usable", probe.is_ok()).with("kernel", release)
}

fn remedy(machine: &Machine, release: &str) -> &'static str {
    if version(release).is_some_and(|version| version < OLDEST_KERNEL) {
        "upgrade to Linux 6.1 or later"
    } else if machine.sysctl("kernel.io_uring_disabled").is_some_and(|level| level > 0) {
        "run `sysctl -w kernel.io_uring_disabled=0`, or set it to 1 and kernel.io_uring_group to the \
         mediator's group"
    } else if machine.filters_system_calls() {
        "a seccomp filter is in force, which must allow io_uring_setup, io_uring_enter and io_uring_register: \
         in Docker, pass --security-opt seccomp=deploy/docker/seccomp.json"
    } else {
        "check `ulimit -l`, the kernel's CONFIG_IO_URING, and any SELinux or AppArmor policy"
    }
}

fn version(release: &str) -> Option<(u32, u32)> {
    let mut numbers = release.split(|c: char| !c.is_ascii_digit()).map(|number| number.parse().ok());
    Some((numbers.next()??, numbers.next()??))
}
