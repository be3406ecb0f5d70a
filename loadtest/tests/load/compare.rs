//! `compare` at tiny settings.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::Value;
use tempfile::TempDir;

use crate::{EXECUTABLE, muster};

/// With `dir` as its PATH it finds no peer.
fn compare(dir: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(EXECUTABLE);
    command.args(["compare", "--rounds=1", "--flows=5"]).args(arguments).arg("--muster").arg(muster());
    command.current_dir(dir).env("PATH", dir);
    command
}

fn processes_in(dir: &Path) -> usize {
    let (dir, processes) = (dir.canonicalize().unwrap(), fs::read_dir("/proc").unwrap().flatten());
    processes.filter(|process| fs::read_link(process.path().join("cwd")).is_ok_and(|cwd| cwd == dir)).count()
}

fn keys(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn it_ends_with_the_costs_and_names_the_peers_that_are_missing() {
    let dir = TempDir::new().unwrap();
    let output = compare(dir.path(), &["--json", "--seconds=0.1"]).output().unwrap();
    let (stdout, stderr) =
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    assert!(output.status.success(), "{stderr}");
    assert!(stderr.contains("coturn is left out") && stderr.contains("turn_rs is left out"), "{stderr}");
    let lines: Vec<Value> = stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let costs = lines.last().unwrap();
    assert_eq!(keys(costs), ["burst", "game", "light"]);
    for servers in costs.as_object().unwrap().values() {
        assert_eq!(keys(servers), ["floor", "mmsg", "muster", "tokio_uring", "uring_no_wait"]);
        assert!(servers.as_object().unwrap().values().all(|cost| cost.as_u64().unwrap() > 0), "{costs}");
    }
    let chart = fs::read_to_string(dir.path().join("muster-compare.svg")).unwrap();
    assert_eq!(chart.matches(r#"<rect class="bare""#).count(), 12, "{chart}");
    assert_eq!(chart.matches(", p99 ").count(), 5, "{chart}");
    assert!(chart.contains("in one UDP_SEGMENT send"), "{chart}");
}

#[test]
fn the_table_and_the_chart_state_the_settings() {
    let dir = TempDir::new().unwrap();
    let flags = ["--seconds=0.1", "--servers=muster,floor", "--workloads=burst", "--separate-sends"];
    let setting = "--mediator-setting=latency_budget_us = 1_50 # <b>";
    let output = compare(dir.path(), &flags).arg(setting).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let chart = fs::read_to_string(dir.path().join("muster-compare.svg")).unwrap();
    assert!(chart.contains("# &lt;b&gt;"), "{chart}");
    for text in [String::from_utf8(output.stdout).unwrap(), chart] {
        for statement in ["up to 150 µs", "latency_budget_us = 1_50", "sent separately"] {
            assert!(text.contains(statement), "{statement}: {text}");
        }
    }
}

#[test]
fn bad_flags_are_named_before_anything_runs() {
    let dir = TempDir::new().unwrap();
    for (flag, complaint) in [
        ("--seconds=0", "from 0.1 to 5"),
        ("--servers=coturn_custom", "needs --coturn PATH"),
        ("--servers=turn-rs", "none of these servers is installed"),
        ("--coturn=absent", "absent is not an executable"),
        ("--coturn-option=--udp-gso", "--coturn <PATH>"),
        ("--chart=absent/chart.svg", "a folder that exists"),
    ] {
        let output = compare(dir.path(), &[flag]).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && stderr.contains(complaint), "{flag}: {stderr}");
    }
}

#[test]
fn an_interrupt_leaves_no_server() {
    let dir = TempDir::new().unwrap();
    let mut command = compare(dir.path(), &["--json", "--servers=muster", "--seconds=5"]);
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while processes_in(dir.path()) < 4 {
        assert!(child.try_wait().unwrap().is_none(), "the service and its two roles never ran");
        thread::sleep(Duration::from_millis(10));
    }
    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGINT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(processes_in(dir.path()), 0);
}
