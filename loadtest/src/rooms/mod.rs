//! `muster-load rooms`: what a room's participants and messages cost the gateway, and a bare broadcast server.

pub(crate) mod bare;
pub(crate) mod crowd;
mod participant;
mod results;
mod rounds;
mod traffic;

use std::{
    io::{Write, stdout},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use clap::value_parser;

use crate::{
    harness::{duration, raise_file_limit},
    terminal::say,
};

/// What a server needs beside its participants' sockets.
const SPARE_FILES: u64 = 256;

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// WebSocket connections to each server
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = value_parser!(u32).range(2..=200_000))]
    participants: u32,
    /// Participants in each room
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = value_parser!(u32).range(2..=256))]
    room_size: u32,
    /// Positions sent each second, by all participants together
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = value_parser!(u32).range(1..=1_000_000))]
    rate: u32,
    /// The game's bytes in a position
    #[arg(long, value_name = "BYTES", default_value_t = 32, value_parser = value_parser!(u16).range(8..=1024))]
    payload: u16,
    /// Runs of each server and workload. Figures are medians
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u16).range(1..=100))]
    rounds: u16,
    /// The length of one run: 500ms, 30s or 5m
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = duration)]
    duration: Duration,
    /// The executable to start [default: the muster next to this one]
    #[arg(long, value_name = "PATH")]
    muster: Option<PathBuf>,
}

pub(crate) fn run(options: &Options, json: bool) -> Result<()> {
    let Options { participants, room_size, .. } = *options;
    ensure!(
        participants.is_multiple_of(room_size),
        "{participants} participants do not fill rooms of {room_size}; make --participants a multiple of --room-size"
    );
    let files = raise_file_limit().context("cannot raise the limit on open files")?;
    ensure!(
        u64::from(participants) + SPARE_FILES <= files,
        "a process may open only {files} files; raise `ulimit -Hn`, or lower --participants"
    );
    if cfg!(debug_assertions) {
        say("warning: this is a debug build, so its figures mean little; build with --release");
    }
    let results = rounds::run(options)?;
    match json {
        true => writeln!(stdout(), "{}", results.to_json())?,
        false => write!(stdout(), "{results}")?,
    }
    Ok(())
}
