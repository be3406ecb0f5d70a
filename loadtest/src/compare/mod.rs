//! `muster-load compare`: what a relayed datagram costs Muster, bare forwarders and TURN servers.

mod chart;
mod conditions;
mod daemon;
pub(crate) mod forwarder;
mod lineup;
mod peers;
mod results;
mod rounds;
mod server;
mod table;
mod turn;
mod workload;

use std::{
    fs,
    io::{Write, stdout},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use clap::value_parser;

use self::{chart::Chart, lineup::Name, table::Table, workload::Workload};
use crate::terminal::say;

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// The servers to measure [default: all that are installed]
    #[arg(long, value_name = "NAME,..", value_delimiter = ',', ignore_case = true)]
    servers: Vec<Name>,
    /// The workloads to run [default: all]
    #[arg(long, value_name = "NAME,..", value_delimiter = ',', ignore_case = true)]
    workloads: Vec<Workload>,
    /// How often each server is started and runs each workload. Figures are medians
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u16).range(1..=100))]
    rounds: u16,
    /// The length of one run, from 0.1 to 5
    #[arg(long, value_name = "N", default_value = "0.75", value_parser = seconds)]
    seconds: Duration,
    /// Pairs of a sender and a receiver, each with a socket of its own
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = value_parser!(u16).range(1..=5000))]
    flows: u16,
    /// Let receivers take a burst whole (UDP_GRO), so that no server pays for splitting it on loopback
    #[arg(long)]
    receive_offload: bool,
    /// Send a burst as 8 separate datagrams, so that no server receives it whole
    #[arg(long)]
    separate_sends: bool,
    /// Where to draw the SVG chart
    #[arg(long, value_name = "FILE", default_value = "muster-compare.svg")]
    chart: PathBuf,
    /// The executable to start [default: the muster next to this one]
    #[arg(long, value_name = "PATH")]
    muster: Option<PathBuf>,
    /// A line to add under [mediator] in Muster's settings; repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    mediator_setting: Vec<String>,
    /// Another build of coturn's turnserver, measured as coturn_custom beside the one on PATH
    #[arg(long, value_name = "PATH")]
    coturn: Option<PathBuf>,
    /// An argument for that build, such as --multiplex-peer; repeatable
    #[arg(long, value_name = "OPT", requires = "coturn", allow_hyphen_values = true)]
    coturn_option: Vec<String>,
}

impl Options {
    /// What Muster runs with, and so the floor too. Muster itself refuses a setting that is malformed.
    fn latency_budget_us(&self) -> u64 {
        let read =
            |line: &String| line.parse::<toml::Table>().ok()?.remove("latency_budget_us")?.try_into().ok();
        self.mediator_setting
            .iter()
            .find_map(read)
            .unwrap_or(muster_mediator::Config::default().latency_budget_us)
    }
}

/// The upper bound lets all servers finish a run before Muster takes its silent receivers for gone.
fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim().trim_end_matches(['s', 'S']).parse().ok().filter(|s| (0.1..=5.0).contains(s));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("give a number of seconds from 0.1 to 5; for more, raise --rounds")
}

pub(crate) fn run(options: &Options, json: bool) -> Result<()> {
    check_chart_path(&options.chart)?;
    let entrants = lineup::choose(options)?;
    if cfg!(debug_assertions) {
        say("warning: this is a debug build, so its figures mean little; build with --release");
    }
    let results = rounds::run(options, &entrants, json)?;
    let drawn = fs::write(&options.chart, Chart { results: &results, options }.to_string());
    if drawn.is_ok() {
        say(format!("The chart is in {}", options.chart.display()));
    }
    match json {
        true => writeln!(stdout(), "{}\n{}", results.summary(), results.costs())?,
        false => write!(stdout(), "{}", Table { results: &results, options })?,
    }
    drawn.with_context(|| {
        format!("cannot write {}; choose another file with --chart", options.chart.display())
    })?;
    let missing = results.missing();
    ensure!(missing.is_empty(), "every run lost too much for {}; use a quieter machine", missing.join(", "));
    Ok(())
}

/// Fails now rather than after minutes of measuring.
fn check_chart_path(path: &Path) -> Result<()> {
    let has_folder = std::path::absolute(path)?.parent().is_some_and(Path::is_dir);
    ensure!(
        has_folder && !path.is_dir(),
        "--chart: {} is not a file in a folder that exists",
        path.display()
    );
    Ok(())
}
