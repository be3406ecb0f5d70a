//! Muster runs under the shipped system-call filters. They are loaded so that a call which they refuse ends
//! the process, where in production it would fail and might go unnoticed.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use muster_load::service::Process;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::{Value, json};

use crate::rig::{self, MUSTER, have, run};

/// The distribution's own, for which it packages libseccomp's binding.
const PYTHON: &str = "/usr/bin/python3";
const FATAL: &str = "SCMP_ACT_KILL_PROCESS";

fn can_confine() -> bool {
    have(&[PYTHON, "-c", "import seccomp"])
}

fn confined(profile: &Value, file: &Path, args: &[&str]) -> Process {
    fs::write(file, profile.to_string()).unwrap();
    let mut command = Command::new(PYTHON);
    command.args(["-c", include_str!("confine.py")]).arg(file).args([MUSTER, "--json"]).args(args);
    Process::spawn(&mut command).unwrap()
}

fn container_profile() -> Value {
    let mut profile: Value = serde_json::from_str(&rig::read("docker/seccomp.json")).unwrap();
    profile["defaultAction"] = FATAL.into();
    profile
}

/// The calls that a unit's `SystemCallFilter=` lines leave allowed.
fn allowed_by(unit: &str) -> BTreeSet<String> {
    let mut allowed = BTreeSet::new();
    for line in rig::read(unit).lines().filter_map(|line| line.strip_prefix("SystemCallFilter=")) {
        let calls: BTreeSet<_> = line.trim_start_matches('~').split_whitespace().flat_map(expand).collect();
        allowed = if line.starts_with('~') { &allowed - &calls } else { &allowed | &calls };
    }
    allowed
}

fn expand(name: &str) -> Vec<String> {
    if !name.starts_with('@') {
        return vec![name.to_owned()];
    }
    let group = run(Command::new("systemd-analyze").args(["syscall-filter", name]));
    let members = group.lines().filter_map(|line| line.strip_prefix("    "));
    members.filter(|member| !member.starts_with('#')).flat_map(expand).collect()
}

#[test]
fn the_demo_runs_on_io_uring_under_the_containers_profile() {
    if !can_confine() {
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    let mut demo = confined(&container_profile(), &dir.path().join("profile.json"), &["demo"]);
    let done = demo.event("done").unwrap();
    assert_eq!([&done["outcome"], &done["backend"]], ["connected", "io_uring"]);
    assert!(demo.wait().unwrap().success(), "{}", demo.log());
}

#[test]
fn a_service_is_set_up_and_managed_under_the_containers_profile() {
    if !can_confine() {
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    let muster = |args: &[&str]| {
        let args = [args, &["--dir", dir.path().to_str().unwrap()]].concat();
        confined(&container_profile(), &dir.path().join("profile.json"), &args)
    };
    let mut up = muster(&["up", "--http=127.0.0.1:0", "--udp=127.0.0.1:0", "--workers=1"]);
    let _players = rig::play_in_room(up.event("ready").unwrap()["realtime"].as_str().unwrap());
    for args in [&["keys", "add", "backend"][..], &["keys", "rotate", "grant"], &["reload"]] {
        let mut command = muster(args);
        assert!(command.wait().unwrap().success(), "{args:?}: {}", command.log());
    }
    assert!(up.stop().unwrap().success(), "{}", up.log());
    assert!(up.rest().unwrap().iter().all(|line| line["event"] != "restarted"), "{}", up.log());
}

#[test]
fn the_doctor_blames_a_profile_that_lacks_io_uring() {
    if !can_confine() {
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    let profile = rig::replace(&rig::read("docker/seccomp.json"), r#""io_uring_setup", "#, "");
    let profile = serde_json::from_str(&profile).unwrap();
    let lines = confined(&profile, &dir.path().join("profile.json"), &["doctor", "--host"]).rest().unwrap();
    assert_eq!([&lines[0]["check"], &lines[0]["status"]], ["io_uring", "warning"]);
    assert!(lines[0]["remedy"].as_str().unwrap().contains("seccomp.json"), "{}", lines[0]);
}

#[test]
fn each_role_serves_reloads_upgrades_and_stops_under_its_units_filter() {
    if !(can_confine() && have(&["systemd-analyze", "--version"])) {
        return;
    }
    let mut service = rig::options().start().unwrap();
    service.up.stop().unwrap();
    let config = service.dir().join("muster.toml");
    let start = |role: &str| {
        let names = allowed_by(&format!("systemd/muster-{role}.service"));
        let profile =
            json!({"defaultAction": FATAL, "syscalls": [{"action": "SCMP_ACT_ALLOW", "names": names}]});
        let file = service.dir().join(format!("{role}.json"));
        confined(&profile, &file, &[role, "--config", config.to_str().unwrap()])
    };
    let mut mediator = start("mediator");
    assert_eq!(mediator.event("ready").unwrap()["backend"], "io_uring");
    let mut gateway = start("gateway");
    let websocket = gateway.event("ready").unwrap()["websocket"].as_str().unwrap().to_owned();
    let mut api = start("api");
    let url = api.event("ready").unwrap()["api"].as_str().unwrap().to_owned();
    rig::eventually("the API found its mediator", || {
        service.command(&["doctor", "--api", &url]).output().unwrap().status.success()
    });

    rig::play_relayed(|args| service.command(&[args, &["--api", &url]].concat()));
    rig::eventually("the API found its gateway", || gateway.log().contains("the API has connected"));
    let _players = rig::play_in_room(&format!("{websocket}/v1/rooms/{}", service.tenant));
    for role in [&mut api, &mut gateway, &mut mediator] {
        role.signal(Signal::SIGHUP).unwrap();
        rig::eventually("the role reloaded", || role.log().contains("reloaded"));
    }
    // Its room keeps it draining until the second signal.
    gateway.signal(Signal::SIGTERM).unwrap();
    rig::eventually("the gateway drains", || gateway.log().contains("draining"));
    for mut role in [gateway, api] {
        assert!(role.stop().unwrap().success(), "{}", role.log());
    }

    // The successor inherits the filter, and removes the socket only if it lives to stop in order.
    let upgrade = ["upgrade", "--workers=2", "--config", config.to_str().unwrap()];
    let upgraded = Process::spawn(&mut service.command(&upgrade)).unwrap().event("upgraded").unwrap();
    kill(Pid::from_raw(upgraded["pid"].as_i64().unwrap() as i32), Signal::SIGTERM).unwrap();
    assert_eq!(upgraded["backend"], "io_uring");
    assert!(mediator.wait().unwrap().success(), "{}", mediator.log());
    rig::eventually("the successor stopped", || !service.dir().join("control.sock").exists());
}
