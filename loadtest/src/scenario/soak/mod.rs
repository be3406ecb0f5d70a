//! Hosts and players that come and go, while the service is watched for what it fails to give back.

mod gauges;

use std::{cell::RefCell, time::Duration};

use anyhow::Result;
use clap::value_parser;
use futures_util::{FutureExt, future::join_all};
use muster_shared::Outcome;
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};

use self::gauges::Gauges;
use super::{
    findings::Findings,
    hosts::{Hosts, Match},
    joins::{in_turn, join, joins_at_once},
    players,
};
use crate::{
    harness::{self, Harness, Load, TargetOptions},
    report::{Report, Terms},
    terminal::say,
};

const TERMS: Terms =
    Terms { scenario: "soak", latency_of: "time to connected", operation: "join", role_operations: &[] };
const PLAYERS: u32 = 2000;
/// Round trips that each player makes before leaving.
const ECHOES: usize = 10;

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    load: Load,
    /// Matches that take joins at any one time
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = value_parser!(u32).range(1..=10_000))]
    hosts: u32,
    /// How long they do, before new ones replace them
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = harness::duration)]
    host_life: Duration,
    /// The percentage of hosts that play only through the relay
    #[arg(long, value_name = "PERCENT", default_value_t = 25, value_parser = value_parser!(u32).range(0..=100))]
    relayed: u32,
    /// How long to wait, once everyone has left, before the last sample
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = harness::duration)]
    settle: Duration,
    #[command(flatten)]
    target: TargetOptions,
}

/// The matches that take joins now.
#[derive(Default)]
struct Generation {
    matches: Vec<Match>,
    /// Each join under way holds a receiver.
    visitors: watch::Sender<()>,
}

pub(crate) fn run(options: &Options) -> Result<Findings> {
    harness::run(&options.target, async |harness| {
        let mut gauges = Gauges::new(harness)?;
        gauges.sample().await;
        let report = tokio::select! {
            report = soak(options, harness) => report,
            never = gauges.watch() => match never {},
        };
        let report = report.inspect_err(|_| gauges.figures().to_string().lines().for_each(say))?;
        gauges.sample().await;
        Ok(Findings { report, figures: gauges.figures() })
    })
}

async fn soak(options: &Options, harness: &Harness) -> Result<Report> {
    // One pool is listed before the other closes.
    let mut pools = [(); 2].map(|()| Hosts::relaying(options.relayed));
    let report = harness.stop.unless_asked(measure(options, harness, &mut pools)).await;
    join_all(pools.map(Hosts::close)).await;
    let report = report?;
    say(format_args!("everyone has left; waiting {:?} for the service to settle", options.settle));
    // Ctrl-C now only cuts the wait short.
    let _ = harness.stop.unless_asked(sleep(options.settle).map(Ok)).await;
    Ok(report)
}

async fn measure(options: &Options, harness: &Harness, pools: &mut [Hosts; 2]) -> Result<Report> {
    let at_once = joins_at_once(harness.open_files, options.hosts * 2)?;
    say(format_args!("preparing players and {} hosts on {}", options.hosts, harness.target.describe()));
    let players = players::sign_in(harness, PLAYERS.min(options.load.rate * 10)).await?;
    let matches = pools[0].list(harness, options.hosts).await?;
    let current = RefCell::new(Generation { matches, ..Generation::default() });
    let operation = |number| {
        let Generation { matches, visitors } = &*current.borrow();
        let (visit, visiting) =
            (join(in_turn(&players, number), in_turn(matches, number), ECHOES), visitors.subscribe());
        async move {
            let _visiting = visiting;
            visit.await
        }
    };
    let over = Notify::new();
    let measured = harness.measure(&TERMS, options.load, at_once, operation).inspect(|_| over.notify_one());
    tokio::join!(measured, churn(options, harness, pools, &current, &over)).0
}

/// Ends only between replacements: a registration that is cut off leaves a listing that nobody can remove.
async fn churn(
    options: &Options,
    harness: &Harness,
    pools: &mut [Hosts; 2],
    current: &RefCell<Generation>,
    over: &Notify,
) {
    while timeout(options.host_life, over.notified()).await.is_err() {
        match pools[1].list(harness, options.hosts).await {
            Ok(matches) => {
                let old = current.replace(Generation { matches, ..Generation::default() });
                pools.swap(0, 1);
                old.visitors.closed().await;
            }
            Err(error) => {
                say(format_args!("{error:#}"));
                harness.tally.incident("host replacement", &Outcome::Unavailable.into());
            }
        }
        pools[1].empty().await;
    }
}
