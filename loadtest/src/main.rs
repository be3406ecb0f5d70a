//! `muster-load`: Muster's load generator.

mod harness;
mod lab;
mod report;
mod scenario;
mod terminal;

use std::{io::Write, path::PathBuf, process::ExitCode};

use anyhow::{Result, ensure};
use clap::{Parser, Subcommand};

use crate::{harness::Interrupted, report::Report, scenario::joins, terminal::say};

/// What a shell reports for a command that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

/// Puts a Muster service under load, through its public protocols
#[derive(Debug, Parser)]
#[command(version)]
struct Arguments {
    /// Print the report as one line of JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Make whole joins at a fixed rate, over real HTTP and UDP
    Joins(joins::Options),
    /// Simulate joins over modelled NATs and bad networks, or replay one
    Sim(muster_load::sim::command::Options),
    /// Connect real peers through real kernel NATs, in namespaces of its own
    Nat(lab::Options),
    #[command(hide = true)]
    NatPeer(lab::peer::Options),
    /// Merge the reports of generators that ran side by side
    Merge {
        /// Reports saved from runs with --json
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
    },
}

fn main() -> ExitCode {
    let Err(error) = run(&Arguments::parse()) else { return ExitCode::SUCCESS };
    format!("error: {error:#}").lines().for_each(say);
    if error.is::<Interrupted>() { INTERRUPTED.into() } else { ExitCode::FAILURE }
}

fn run(arguments: &Arguments) -> Result<()> {
    let report = match &arguments.command {
        Command::Joins(options) => joins::run(options)?,
        Command::Sim(options) => return muster_load::sim::command::run(options, arguments.json),
        Command::Nat(options) => return lab::run(options, arguments.json),
        Command::NatPeer(options) => return lab::peer::run(options),
        Command::Merge { files } => report::merge_files(files)?,
    };
    print(&report, arguments.json)?;
    ensure!(report.completed() > 0, "no operation completed; the report counts the failures by outcome");
    Ok(())
}

fn print(report: &Report, json: bool) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match json {
        true => writeln!(out, "{}", report.to_json()?)?,
        false => write!(out, "{report}")?,
    }
    Ok(out.flush()?)
}
