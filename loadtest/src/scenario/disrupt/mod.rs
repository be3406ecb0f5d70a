//! Relayed matches that play, and players who join, while the service is killed or upgraded under them.

mod arena;
mod director;
mod fault;
mod station;
mod stream;
mod toll;
mod visits;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::value_parser;

use self::{director::Director, fault::Fault};
use crate::harness::{self, TargetOptions, duration};

/// Both ends' sockets and bridges, and the host's stream and requests.
const FILES_PER_MATCH: u64 = 8;

#[derive(Debug, clap::Args)]
#[command(mut_arg("api", |api| api.hide(true)), mut_arg("ca_file", |file| file.hide(true)))]
pub(crate) struct Options {
    /// What to do to the service
    #[arg(ignore_case = true)]
    fault: Fault,
    /// How often to do it. Each time waits for the recovery from the last
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=1000))]
    times: u32,
    /// Relayed matches, each of a host and one player
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(1..=10_000))]
    matches: u32,
    /// Datagrams a second that each end sends
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = value_parser!(u32).range(1..=1000))]
    rate: u32,
    /// Further players a second, who join the matches in turn by their first codes, and leave
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u32).range(1..=1000))]
    joins: u32,
    /// Freeze the role for this long before it is killed
    #[arg(long, value_name = "TIME", value_parser = duration)]
    outage: Option<Duration>,
    /// Play before the first fault, and the time without a failed join that ends a recovery
    #[arg(long, value_name = "TIME", default_value = "3s", value_parser = duration)]
    calm: Duration,
    #[command(flatten)]
    target: TargetOptions,
}

pub(crate) fn run(options: &Options, json: bool) -> Result<()> {
    ensure!(
        options.outage.is_none() || options.fault.victim().is_some(),
        "--outage is for the faults that kill a role; leave it out"
    );
    // Every player comes from one address, and a code is wrong until its host has listed again.
    let target = options.target.with_api_settings(&["code_guesses_per_minute = 60000"]);
    let toll = harness::run(&target, async |harness| {
        let service = harness
            .target
            .service()
            .context("disrupt harms only a service that it starts; leave out --api")?;
        ensure!(
            harness.open_files >= u64::from(options.matches) * FILES_PER_MATCH + 256,
            "{} open files are too few for {} matches; raise `ulimit -Hn`, or lower --matches",
            harness.open_files,
            options.matches
        );
        harness.stop.unless_asked(Director::new(options, service)?.run()).await
    })?;
    toll.print(json)?;
    ensure!(toll.recovered, "the service did not recover; the report says what is missing");
    Ok(())
}
