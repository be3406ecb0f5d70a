//! Runs docs/backend.md, and holds each block of commands to the output that the page shows for it.

use std::{
    env, fs,
    os::unix::{fs::symlink, process::CommandExt},
    path::Path,
    process::Command,
};

use muster_load::service::Options;
use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use tempfile::TempDir;

use crate::receiver::Receiver;

const PAGE: &str = include_str!("../../../docs/backend.md");
const MUSTER: &str = env!("CARGO_BIN_EXE_muster");
/// Printed after each block.
const END: &str = "=== end of block";

struct Block {
    commands: &'static str,
    output: &'static str,
}

fn blocks() -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    for fenced in PAGE.split("```").skip(1).step_by(2) {
        match fenced.split_once('\n').unwrap() {
            ("sh", commands) => blocks.push(Block { commands, output: "" }),
            ("text", output) => blocks.last_mut().unwrap().output = output,
            (language, _) => panic!("a block of {language:?} would go untested"),
        }
    }
    blocks
}

fn has(tool: &str) -> bool {
    let found = Command::new(tool).arg("--version").output().is_ok();
    if !found {
        assert!(env::var_os("CI").is_none(), "{tool} is not installed");
        eprintln!("SKIPPED: the backend guide needs {tool}");
    }
    found
}

/// The standard output and the standard error of `script`, run in `dir`.
fn run(script: &str, dir: &Path, receiver: &Receiver) -> [String; 2] {
    let path = format!("{}:{}", Path::new(MUSTER).parent().unwrap().display(), env::var("PATH").unwrap());
    let [out, err] = ["stdout", "stderr"].map(|name| dir.join(name));
    let mut shell = Command::new("timeout");
    shell.args(["120", "bash", "-euo", "pipefail", "-c", script]).current_dir(dir).process_group(0);
    shell.env_clear().env("PATH", path).env("RECEIVER", &receiver.url);
    shell.stdout(fs::File::create(&out).unwrap()).stderr(fs::File::create(&err).unwrap());
    let mut shell = shell.spawn().unwrap();
    if !shell.wait().unwrap().success() {
        // A script that stops early leaves its host running.
        let _ = killpg(Pid::from_raw(shell.id().cast_signed()), Signal::SIGKILL);
    }
    [out, err].map(|file| fs::read_to_string(file).unwrap())
}

#[test]
fn every_command_of_the_backend_guide_prints_what_the_page_says() {
    if !["curl", "jq"].into_iter().all(has) {
        return;
    }
    // The page relies on an attempt being under way, which on a loaded machine needs the longest life.
    let service = Options::new(MUSTER).workers(1).set("[api]", "attempt_seconds = 30").start().unwrap();
    let (dir, receiver, blocks) = (TempDir::new().unwrap(), Receiver::answering(204), blocks());
    symlink(service.dir(), dir.path().join("muster-data")).unwrap();

    let script: String = blocks.iter().map(|block| format!("{}echo {END}\n", block.commands)).collect();
    let [output, errors] = run(&script, dir.path(), &receiver);
    let mut printed = output.split_inclusive(&format!("{END}\n")).collect::<Vec<_>>().into_iter();
    for Block { commands, output } in &blocks {
        assert_eq!(printed.next(), Some(&*format!("{output}{END}\n")), "from:\n{commands}\n{errors}");
    }
    assert_eq!(receiver.event("session.ended")["reason"], "removed");
}
