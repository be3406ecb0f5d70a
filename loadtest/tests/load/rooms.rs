//! `muster-load rooms`.

use std::process::{Command, Output};

use serde_json::Value;

use crate::{EXECUTABLE, muster};

fn rooms(arguments: &[&str]) -> Output {
    Command::new(EXECUTABLE).arg("rooms").arg("--muster").arg(muster()).args(arguments).output().unwrap()
}

#[test]
fn both_servers_deliver_each_position_to_each_other_member() {
    let output = rooms(&[
        "--json",
        "--participants=24",
        "--room-size=4",
        "--rate=100",
        "--rounds=2",
        "--duration=100ms",
    ]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    for server in ["gateway", "bare"] {
        assert!(report["memory"][server]["idle_bytes_each"].as_u64().unwrap() > 0, "{report}");
        for workload in ["single", "tick"] {
            assert_eq!(report[workload][server]["loss"], 0.0, "{report}");
            assert!(report[workload][server]["p50_us"].as_f64().unwrap() > 0.0, "{report}");
            assert!(report[workload]["ratio"].as_f64().unwrap() > 0.0, "{report}");
        }
    }
}

#[test]
fn participants_must_fill_their_rooms() {
    let output = rooms(&["--participants=10", "--room-size=4"]);
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("a multiple of --room-size"));
}
