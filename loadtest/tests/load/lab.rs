//! The NAT lab as a command. `.ci/nat` runs what it tests.

use std::{
    env, fs,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use muster_load::service::{DEADLINE, Process};
use nix::sys::signal::Signal;

use crate::{EXECUTABLE, muster};

fn lab(arguments: &[&str]) -> Command {
    let mut command = Command::new(EXECUTABLE);
    command.arg("nat").arg("--muster").arg(muster()).args(arguments);
    command
}

/// A process's live descendants.
fn descendants(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    let lists = lists.collect::<Vec<_>>().join(" ");
    let children = lists.split_whitespace().map(|child| child.parse().unwrap());
    children.flat_map(|child| descendants(child).into_iter().chain([child])).collect()
}

/// Empty once the process has ended.
fn command_line(pid: u32) -> String {
    fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default()
}

fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + DEADLINE;
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn a_misspelt_kind_is_named_beside_the_real_ones() {
    let output = lab(&["--pairs", " Full_Cone : none,none:carier"]).output().unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(error.contains("\"carier\" is no kind of NAT") && error.contains("double, carrier"), "{error}");
    assert_eq!(output.status.code(), Some(2));
}

#[test]
fn no_process_outlasts_the_lab() {
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let mut lab = Process::spawn(&mut lab(&["--pairs=random:random", "--tries=1"])).unwrap();
        let (pid, mut started) = (lab.pid(), Vec::new());
        wait_until("a peer runs", || {
            started = descendants(pid);
            started.iter().any(|pid| command_line(*pid).contains("nat-peer")) || lab.log().contains("error")
        });
        if lab.log().contains("the lab needs") && env::var_os("CI").is_none() {
            return eprintln!("SKIPPED: {}", lab.log());
        }
        assert!(!lab.log().contains("error"), "{}", lab.log());
        lab.signal(signal).unwrap();
        wait_until("all have ended", || started.iter().all(|pid| command_line(*pid).is_empty()));
    }
}
