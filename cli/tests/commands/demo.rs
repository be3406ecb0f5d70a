//! `muster demo` ends connected, and leaves nothing behind.

use std::{fs, io, process::Stdio};

use muster_load::service::Process;
use nix::sys::signal::Signal;
use tempfile::TempDir;

use crate::rig::{any_process_uses, assert_says, eventually, muster, text};

#[test]
fn the_demo_shows_each_step_ends_connected_and_cleans_up() {
    let scratch = TempDir::new().unwrap();
    let mut demo = Process::spawn(muster(&["demo", "--json"]).env("TMPDIR", scratch.path())).unwrap();
    let mut lines = demo.rest().unwrap();
    assert!(demo.wait().unwrap().success(), "{}", demo.log());

    let done = lines.pop().unwrap();
    assert_eq!([&done["event"], &done["outcome"], &done["path"]], ["done", "connected", "direct"]);
    assert!(done["backend"] == "io_uring" || done["backend"] == "mmsg", "{done}");
    let steps: Vec<_> =
        lines.iter().filter(|line| line["ms"].is_number()).map(|line| text(&line["step"])).collect();
    assert_eq!(steps, ["start", "host", "browse", "join", "exchange", "stop"]);
    assert!(!any_process_uses(scratch.path()));
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);
}

#[test]
fn without_json_it_prints_for_people() {
    let output = muster(&["demo"]).output().unwrap();
    assert_says(&String::from_utf8_lossy(&output.stdout), &[" ms  A host listed", "Done: connected"]);
}

#[test]
fn a_killed_demo_leaves_no_process() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGKILL] {
        let scratch = TempDir::new().unwrap();
        let mut demo = Process::spawn(muster(&["--json", "demo"]).env("TMPDIR", scratch.path())).unwrap();
        demo.event("step").unwrap();
        demo.signal(signal).unwrap();
        demo.wait().unwrap();
        eventually("the roles ended", || !any_process_uses(scratch.path()));
    }
}

#[test]
fn closed_outputs_do_not_stop_it() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let mut demo = muster(&["demo"]);
    demo.env("MUSTER_LOG", "debug").stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer);
    assert!(demo.status().unwrap().success());
}
