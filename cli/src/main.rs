//! The `muster` executable: every role of the service, and the commands that use one.

#![forbid(unsafe_code)]

mod address;
mod admin;
mod client;
mod config;
mod demo;
mod files;
mod http;
mod log;
mod manage;
mod notify;
mod operator;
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
use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use tokio::runtime::Builder;

use crate::{
    config::{ApiFlags, GatewayRoleFlags, Location, MediatorFlags},
    output::Output,
};

const LOG_HELP: &str =
    "Logs go to standard error. MUSTER_LOG sets their level, and MUSTER_LOG_FORMAT=json their form.";

#[derive(Parser)]
#[command(version, about, after_help = LOG_HELP)]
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
    /// Write a configuration and keys as `up` does on first use; start nothing
    Init(up::Args),
    /// Run the HTTP API alone
    Api(role::Args<ApiFlags>),
    /// Run the UDP mediator alone
    Mediator(role::Args<MediatorFlags>),
    /// Run the gateway alone: rooms, and the bridge for players without UDP
    Gateway(role::Args<GatewayRoleFlags>),
    /// Validate a configuration file and its secrets; start nothing
    Check(Location),
    /// Make the running roles read their configuration and secrets again
    Reload(Location),
    /// Replace the running mediator with a new executable, losing no datagram and no join
    Upgrade(manage::upgrade::Args),
    /// Add and list tenants
    #[command(subcommand)]
    Tenant(manage::tenant::Command),
    /// Add, list, remove and rotate keys
    #[command(subcommand)]
    Keys(manage::keys::Command),
    /// Show a join's timeline, or find recent joins
    Trace(operator::trace::Args),
    /// Show the live nodes of a fleet
    Nodes(operator::nodes::Args),
    /// Refuse new matches and joins while those under way finish
    Drain(operator::drain::Args),
    /// List a match, and tunnel its players to a game server
    Host(client::host::Args),
    /// Join a match, and offer it to a game client on a local port
    Join(client::join::Args),
    /// Show the listed matches
    Sessions(client::sessions::Args),
    /// Test a running service from this machine, and report the local NAT's kind
    Doctor(client::doctor::Args),
    /// Print a script that completes commands and flags in a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

fn main() -> ExitCode {
    let Cli { json, command } = Cli::parse();
    let Err(error) = run(command, Output { json }) else { return ExitCode::SUCCESS };
    log::last_words(&error);
    ExitCode::FAILURE
}

fn run(command: Command, output: Output) -> Result<()> {
    log::start()?;
    let one_thread = Builder::new_current_thread;
    match command {
        Command::Demo => block_on(one_thread(), demo::run(output)),
        Command::Up(args) => block_on(one_thread(), up::run(args, output)),
        Command::Api(args) => block_on(thread_per_core(), role::run::<role::api::Running>(args, output)),
        Command::Mediator(args) => block_on(one_thread(), role::run::<role::mediator::Running>(args, output)),
        Command::Gateway(args) => {
            block_on(thread_per_core(), role::run::<role::gateway::Running>(args, output))
        }
        Command::Init(args) => up::init(&args, output),
        Command::Check(location) => manage::check::run(&location, output),
        Command::Reload(location) => block_on(one_thread(), manage::reload::run(&location, output)),
        Command::Upgrade(args) => block_on(one_thread(), manage::upgrade::run(args, output)),
        Command::Tenant(command) => block_on(one_thread(), manage::tenant::run(command, output)),
        Command::Keys(command) => block_on(one_thread(), manage::keys::run(command, output)),
        Command::Trace(args) => block_on(one_thread(), operator::trace::run(&args, output)),
        Command::Nodes(args) => block_on(one_thread(), operator::nodes::run(&args, output)),
        Command::Drain(args) => block_on(one_thread(), operator::drain::run(&args, output)),
        Command::Completions { shell } => completions(shell),
        Command::Host(args) => block_on(one_thread(), client::host::run(args, output)),
        Command::Join(args) => block_on(one_thread(), client::join::run(args, output)),
        Command::Sessions(args) => client::sessions::run(args, output),
        Command::Doctor(args) => client::doctor::run(&args, output),
    }
}

fn completions(shell: Shell) -> Result<()> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "muster", &mut script);
    io::stdout().write_all(&script).context("cannot write the script")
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
