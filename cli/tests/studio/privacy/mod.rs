//! After a full run at the most verbose level, no record holds a secret or a player's whole address.

mod run;
mod secrets;

use self::{
    run::Run,
    secrets::{FIELDS, PREFIXES},
};

#[test]
fn text_logs_and_the_other_records_hold_no_secret_or_address() {
    let log = judge(Run::whole("text"));
    assert!(log.lines().any(|line| line.contains("DEBUG") && !line.starts_with('{')), "{log}");
}

#[test]
fn json_logs_and_the_other_records_hold_no_secret_or_address() {
    let log = judge(Run::whole("json"));
    let lines: Vec<serde_json::Value> =
        log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    assert!(lines.iter().any(|line| line["level"] == "DEBUG"), "{log}");
}

/// Returns the service's log.
fn judge(mut run: Run) -> String {
    let (secrets, traffic) = (&run.secrets, &run.traffic);
    for (name, record) in &run.records {
        assert_eq!(secrets.leaks(record), [], "in {name}");
    }

    // The search finds each kind of secret where there are some.
    let found: Vec<_> = secrets.leaks(traffic).into_iter().map(|(kind, _)| kind).collect();
    for kind in PREFIXES[1..].iter().chain(&FIELDS).chain(&["a JWT", "a ticket", "an address"]) {
        assert!(found.contains(kind), "the traffic held no {kind}");
    }
    for file in
        ["ticket-seed", "token-key", "grant-key", "subject-key", "operator-key", "publisher-key", "hook"]
    {
        assert!(secrets.has(file), "{file} was not searched for");
    }

    // The records tell of the run, and of the players' networks.
    for (name, parts) in [
        ("the service's log", &["refused a credential", "reloaded", "webhook", "verifier", "127.77.4.0"][..]),
        (
            "/metrics",
            &["muster_api_joins_total", "muster_mediator_", "muster_gateway_", "muster_api_webhook_"],
        ),
        ("/v1/ops/joins", &["127.77.1.0", "127.77.2.0", "127.77.3.0", "\"relay\"", "\"banned\""]),
        ("muster trace", &["127.77.2.0"]),
        ("muster join", &["connected"]),
        ("muster sessions", &["unauthorized"]),
        ("audit.jsonl", &["ban", "revoke", "reload"]),
    ] {
        let record = &run.records[name];
        for part in parts {
            assert!(record.contains(part), "{part:?} is not in {name}:\n{record}");
        }
    }
    run.records.remove("the service's log").unwrap()
}
