//! `disrupt`: real matches outlive each fault.

use std::process::Command;

use serde_json::{Value, json};

use crate::{EXECUTABLE, muster};

fn disrupt(arguments: &str) -> Command {
    muster();
    let mut command = Command::new(EXECUTABLE);
    command.args(["disrupt", "--json", "--matches=4", "--joins=8", "--calm=1s"]).args(arguments.split(' '));
    command
}

/// The report of a run that every match outlived.
fn outlived(arguments: &str, faults: usize) -> Value {
    let output = disrupt(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!([&report["ends_dropped"], &report["codes_changed"]], [0, 0], "{report}");
    assert!(report["datagrams_sent"].as_u64() > Some(200) && report["joins"].as_u64() > Some(8), "{report}");
    let recoveries = report["recoveries"].as_array().unwrap();
    assert_eq!(recoveries.len(), faults);
    for key in ["play_resumed_ms", "hosts_listed_ms", "joins_work_ms"] {
        assert!(recoveries.iter().all(|recovery| recovery[key].is_u64()), "{report}");
    }
    report
}

#[test]
fn killing_the_api_loses_no_datagram_and_no_code() {
    let report = outlived("kill-api --times=2", 2);
    assert_eq!(report["datagrams_lost"], 0, "{report}");
    assert!(report["recoveries"][0]["hosts_listed_ms"].as_u64() > Some(0), "{report}");
}

#[test]
fn play_resumes_after_an_outage_of_the_mediator_and_its_cost_is_counted() {
    let report = outlived("kill-mediator --outage=2s", 1);
    assert!(report["datagrams_lost"].as_u64() > Some(100), "{report}");
    assert!(report["longest_gap_ms"].as_u64() >= Some(1500), "{report}");
    assert_ne!(report["failed_joins"], json!({}));
}

#[test]
fn upgrades_lose_no_datagram_and_no_join() {
    let report = outlived("upgrade --times=3", 3);
    assert_eq!([&report["datagrams_lost"], &report["failed_joins"]], [&json!(0), &json!({})], "{report}");
}

#[test]
fn options_that_cannot_apply_are_named() {
    for (arguments, named) in
        [("upgrade --outage=1s", "--outage"), ("kill-api --api=http://127.0.0.1:0", "--api")]
    {
        let output = disrupt(arguments).env("MUSTER_KEY", "unused").output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && error.contains(named) && error.contains("leave"), "{error}");
    }
}
