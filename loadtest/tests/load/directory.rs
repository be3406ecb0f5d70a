//! The scenarios that load the API: `browse`, `presence` and `requests`.

use std::process::Command;

use muster_load::service::{Process, Service};
use serde_json::{Value, json};

use crate::{EXECUTABLE, muster};

/// The report of a run in which nothing failed.
fn run(arguments: &str, deployment: Option<&Service>) -> Value {
    muster();
    let mut command = Command::new(EXECUTABLE);
    command.args(arguments.split(' ')).arg("--json");
    if let Some(service) = deployment {
        command.args(["--api", &service.api]).env("MUSTER_KEY", &service.key);
    }
    let mut run = Process::spawn(&mut command).unwrap();
    let lines = run.rest().unwrap();
    assert!(run.wait().unwrap().success(), "{lines:?}\n{}", run.log());
    let [report] = lines.try_into().expect("one line");
    assert_eq!([&report["failures"], &report["incidents"]], [&json!({}); 2], "{report}");
    report
}

#[test]
fn browse_pages_hold_only_what_passes_the_filter() {
    let report = run("browse --listings=300 --one-in=9 --limit=200 --rate=40 --duration=500ms", None);
    let per_page = report["figures"]["listings_per_page"].as_f64().unwrap();
    assert!((5.0..100.0).contains(&per_page), "about 33 were expected: {report}");
    assert!(report["server"]["api"]["cpu_ns_per_operation"].as_u64() > Some(0), "{report}");
}

#[test]
fn presence_keeps_hosts_listed_past_their_first_lease_and_removes_them() {
    let options = muster_load::service::Options::new(muster());
    let service = options.set("[api]", "lease_seconds = 4\npresence_seconds = 4").start().unwrap();
    let report = run("presence --hosts=20 --churn=0 --duration=5s", Some(&service));
    assert_eq!(report["figures"]["visible_at_the_end"], 20.0, "{report}");
    assert_eq!(service.metric("muster_api_sessions").unwrap(), 0);
}

#[test]
fn presence_replaces_hosts_that_end_their_match() {
    let report = run("presence --hosts=50 --churn=100 --duration=500ms", None);
    assert!(report["completed"].as_u64() > Some(0), "{report}");
}

#[test]
fn requests_prices_joins_that_reach_their_hosts() {
    let figures = &run("requests --rate=40 --duration=1s", None)["figures"];
    for name in ["join_requests", "offers_read_by_hosts", "healthz_requests", "join_over_healthz"] {
        assert!(figures[name].as_f64() > Some(0.0), "{name} in {figures}");
    }
}
