//! All that a join asks of the mediator, without the peers' handshake, so at a far higher rate.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use clap::value_parser;
use muster_shared::limits::ATTEMPT;
use tokio::time::sleep_until;

use crate::{
    harness::{self, Failure, Harness, Load, TargetOptions},
    report::{Report, Terms},
    terminal::say,
    traffic::Lobby,
};

const TERMS: Terms = Terms {
    scenario: "introductions",
    latency_of: "time to the go signal",
    operation: "introduction",
    role_operations: &[("api", "join request")],
};
/// Each may hold a connection to the API.
const MOST_AT_ONCE: u64 = 2048;
const MOST_HOSTS: u32 = 10_000;
const SWEEP: Duration = Duration::from_secs(10);

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    load: Load,
    /// Matches to keep listed, or more if the joins need the seats; joins go to each in turn
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = value_parser!(u32).range(1..=i64::from(MOST_HOSTS)))]
    hosts: u32,
    /// Let the peers punch only every MS milliseconds, so that the mediator sees a busier service's batches
    #[arg(long, value_name = "MS", value_parser = value_parser!(u32).range(1..=1000))]
    wave: Option<u32>,
    #[command(flatten)]
    target: TargetOptions,
}

impl Options {
    /// No attempt is ever decided, so there must be a seat for each until it has expired and been swept.
    fn hosts(&self) -> u32 {
        let held = self.load.duration.min(ATTEMPT + SWEEP).as_secs_f64();
        self.hosts.max(Lobby::hosts_for((f64::from(self.load.rate) * held).ceil() as u32).min(MOST_HOSTS))
    }
}

pub(crate) fn run(options: &Options) -> Result<Report> {
    harness::run(&options.target, async |harness| {
        let lobby = Arc::new(Lobby::new(&harness.target.api, options.hosts()));
        let report = harness.stop.unless_asked(measure(options, harness, &lobby)).await;
        lobby.close().await;
        report
    })
}

async fn measure(options: &Options, harness: &Harness, lobby: &Arc<Lobby>) -> Result<Report> {
    say(format_args!("preparing {} hosts on {}", options.hosts(), harness.target.describe()));
    lobby.list().await?;
    let at_once =
        harness.open_files.saturating_sub(64 + 4 * u64::from(options.hosts())).clamp(1, MOST_AT_ONCE);
    let waves =
        options.wave.map(|ms| Waves { first: Instant::now(), interval: Duration::from_millis(ms.into()) });
    let operation = |number| introduce(lobby.clone(), number, waves);
    harness.measure(&TERMS, options.load, at_once as usize, operation).await
}

async fn introduce(lobby: Arc<Lobby>, number: u64, waves: Option<Waves>) -> Result<Instant, Failure> {
    let mut pair = lobby.join(number).await?;
    if let Some(waves) = waves {
        sleep_until(waves.next().into()).await;
    }
    pair.introduce().await.map(|()| Instant::now())
}

#[derive(Clone, Copy)]
struct Waves {
    first: Instant,
    interval: Duration,
}

impl Waves {
    fn next(self) -> Instant {
        self.first + self.interval * self.first.elapsed().div_duration_f64(self.interval).ceil() as u32
    }
}
