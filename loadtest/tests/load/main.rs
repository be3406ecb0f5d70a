//! The `muster-load` executable against real services on loopback.

mod compare;
mod directory;
mod disrupt;
mod joins;
mod lab;
mod relay;
mod rooms;
mod rotation;
mod soak;
mod stores;
mod targets;

use std::{
    path::{Path, PathBuf},
    process::Command,
};

const EXECUTABLE: &str = env!("CARGO_BIN_EXE_muster-load");

/// Cargo builds it next to `muster-load` when it tests the workspace.
fn muster() -> PathBuf {
    let path = Path::new(EXECUTABLE).with_file_name("muster");
    assert!(path.is_file(), "{path:?} is missing; run `cargo build -p muster` or `cargo test --workspace`");
    path
}

/// A light run of `joins`.
fn joins(duration: &str) -> Command {
    let mut command = Command::new(EXECUTABLE);
    command.args(["joins", "--json", "--rate=10", "--hosts=3", "--players=7", "--duration", duration]);
    command.env_remove("MUSTER_KEY");
    command
}
