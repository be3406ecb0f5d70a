//! `muster doctor` tells a working service from a broken one, and names the cause.

use muster_load::service::Process;
use serde_json::Value;

use crate::rig::{self, assert_says, complaint, text};

fn check<'a>(lines: &'a [Value], name: &str) -> &'a Value {
    lines.iter().find(|line| line["check"] == name).unwrap_or_else(|| panic!("no {name} in {lines:?}"))
}

fn passing(mut doctor: Process) -> Vec<Value> {
    let lines = doctor.rest().unwrap();
    assert!(doctor.wait().unwrap().success(), "{lines:?}");
    lines
}

#[test]
fn a_working_service_passes_with_a_key_and_as_a_guest() {
    let service = rig::service();
    for doctor in [service.spawn(&["doctor"]), service.spawn_guest(&["doctor"])] {
        let lines = passing(doctor.unwrap());
        for name in ["api", "credential", "udp", "observer"] {
            assert_eq!(check(&lines, name)["status"], "ok");
        }
        assert_eq!(check(&lines, "udp")["address"], service.udp.to_string());
        assert!(check(&lines, "udp")["rtt_ms"].is_number() && check(&lines, "clock")["offset_ms"].is_i64());
        assert!(text(&check(&lines, "address")["observed"]).starts_with("127.0.0.1:"));
        let nat = check(&lines, "nat");
        assert_eq!(
            [&nat["mapping"], &nat["address_dependent"], &nat["filtering"]],
            ["none", "unknown", "unknown"]
        );
        assert_eq!(lines.last().unwrap()["warnings"], 0);
    }
    assert_eq!(service.metric("muster_api_sessions").unwrap(), 0);

    let people = rig::muster(&["doctor", "--api", &service.api, "--tenant", "demo/dev"]).output().unwrap();
    assert_says(&String::from_utf8_lossy(&people.stdout), &["ok       udp", "round trip", "Failures: 0"]);
}

#[test]
fn a_second_address_tells_address_dependence() {
    let service = rig::options().flag("--observe=127.0.0.2:0").start().unwrap();
    let lines = passing(service.spawn(&["doctor"]).unwrap());
    assert_eq!(check(&lines, "nat")["address_dependent"], "no");
}

#[test]
fn when_http_works_and_udp_is_closed_it_names_the_port() {
    // The mediator listens on 127.0.0.1 alone.
    let service = rig::options().flag("--advertise=127.0.0.3").start().unwrap();
    let doctor = service.spawn_guest(&["doctor"]).unwrap();
    let lines = doctor.rest().unwrap();
    let statuses = ["api", "credential", "udp", "observer"].map(|name| text(&check(&lines, name)["status"]));
    assert_eq!(statuses, ["ok", "ok", "failed", "failed"]);
    assert_eq!(check(&lines, "bridge")["status"], "ok");
    assert_eq!(check(&lines, "nat")["mapping"], "blocked");
    assert_says(&complaint(doctor), &["HTTP works", &format!("open UDP port {}", service.udp.port())]);
}

#[test]
fn a_wrong_key_is_named_but_not_shown() {
    let service = rig::service();
    let doctor = service.spawn(&["doctor", "--key", "mk1.hush"]).unwrap();
    let lines = doctor.rest().unwrap();
    assert_eq!(check(&lines, "credential")["outcome"], "unauthorized");
    let said = complaint(doctor);
    assert_says(&said, &["MUSTER_KEY"]);
    assert!(!format!("{said}{lines:?}").contains("hush"));
}

#[test]
fn an_api_without_its_mediator_is_not_ready() {
    let mut service = rig::service();
    service.up.stop().unwrap();
    let mut command = rig::muster(&["api", "--json", "--config"]);
    let api = Process::spawn(command.arg(service.dir().join("muster.toml"))).unwrap();
    let url = text(&api.event("ready").unwrap()["api"]);
    let doctor = service.spawn(&["doctor", "--api", &url]).unwrap();
    assert_eq!(check(&doctor.rest().unwrap(), "api")["status"], "failed");
    assert_says(&complaint(doctor), &["cannot reach its mediator"]);
}
