//! The `muster` executable: every role of the service, and the commands that use one.

#![forbid(unsafe_code)]

mod address;
mod check;
mod client;
mod config;
mod demo;
mod output;
mod role;
mod stop;
mod supervisor;
mod up;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use tokio::runtime::Builder;
use tracing::level_filters::LevelFilter;

use crate::output::{Output, printable};

#[derive(Parser)]
#[command(version, about, after_help = "Logs go to standard error; MUSTER_LOG sets their level.")]
struct Cli {
    /// Print one JSON object a line
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start a temporary service, then host, join and exchange data through it
    Demo,
    /// Run the whole service on this machine, setting it up on first use
    Up(up::Args),
    /// Run the HTTP API alone
    Api(role::ApiArgs),
    /// Run the UDP mediator alone
    Mediator(role::MediatorArgs),
    /// Validate a configuration file and its secrets; start nothing
    Check(check::Args),
    /// List a match, and tunnel its players to a game server
    Host(client::host::Args),
    /// Join a match, and offer it to a game client on a local port
    Join(client::join::Args),
    /// Show the listed matches
    Sessions(client::sessions::Args),
    /// Test a running service from this machine, and report the local NAT's kind
    Doctor(client::doctor::Args),
}

fn main() -> ExitCode {
    let Cli { json, command } = Cli::parse();
    let Err(error) = run(command, Output { json }) else { return ExitCode::SUCCESS };
    let _ = writeln!(io::stderr(), "error: {}", printable(&format!("{error:#}")));
    ExitCode::FAILURE
}

fn run(command: Command, output: Output) -> Result<()> {
    let serves = matches!(command, Command::Up(_) | Command::Api(_) | Command::Mediator(_));
    output::start_log(if serves { LevelFilter::INFO } else { LevelFilter::WARN })?;
    let one_thread = Builder::new_current_thread;
    match command {
        Command::Demo => block_on(one_thread(), demo::run(output)),
        Command::Up(args) => block_on(one_thread(), up::run(args, output)),
        Command::Api(args) => block_on(thread_per_core(), role::api(args, output)),
        Command::Mediator(args) => block_on(one_thread(), role::mediator(args, output)),
        Command::Check(args) => check::run(&args, output),
        Command::Host(args) => block_on(one_thread(), client::host::run(args, output)),
        Command::Join(args) => block_on(one_thread(), client::join::run(args, output)),
        Command::Sessions(args) => client::sessions::run(args, output),
        Command::Doctor(args) => client::doctor::run(&args, output),
    }
}

/// On one core, a scheduler that steals work only adds wake-ups, and its habit of running a woken task next
/// keeps the control link from batching.
fn thread_per_core() -> Builder {
    match std::thread::available_parallelism().map(usize::from) {
        Ok(1) => Builder::new_current_thread(),
        _ => Builder::new_multi_thread(),
    }
}

fn block_on(mut runtime: Builder, command: impl Future<Output = Result<()>>) -> Result<()> {
    runtime.enable_all().build().context("cannot start the async runtime")?.block_on(command)
}
