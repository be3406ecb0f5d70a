//! systemd accepts the units, and finds them well confined.

use std::{fs, process::Command};

use crate::rig::{self, MUSTER, have, run};

const SERVICES: [&str; 3] = ["muster-api.service", "muster-gateway.service", "muster-mediator.service"];

#[test]
fn systemd_finds_no_fault() {
    if !have(&["systemd-analyze", "--version"]) {
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    let units = [SERVICES[0], SERVICES[1], SERVICES[2], "muster.target"].map(|name| {
        // The check wants the executable to exist.
        let text = rig::read(&format!("systemd/{name}")).replace("/usr/local/bin/muster", MUSTER);
        fs::write(dir.path().join(name), text).unwrap();
        dir.path().join(name)
    });
    // A misspelt key is only a warning, so the status alone would miss it.
    let said = run(Command::new("systemd-analyze").arg("verify").args(units));
    assert!(!said.contains("muster"), "{said}");
}

#[test]
fn no_service_is_more_exposed_than_two_in_ten() {
    if !have(&["systemd-analyze", "--version"]) {
        return;
    }
    for name in SERVICES {
        let unit = rig::shipped(&format!("systemd/{name}"));
        run(Command::new("systemd-analyze").args(["security", "--offline=true", "--threshold=20"]).arg(unit));
    }
}
