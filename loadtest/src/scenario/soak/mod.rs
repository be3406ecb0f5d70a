//! Standing matches and churn, while the service is watched for what it fails to give back.

mod churn;
mod courses;
mod matches;
mod rooms;

use std::{
    fmt::{self, Display, Formatter},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use clap::value_parser;
use serde::Serialize;

use self::{
    churn::{Churn, Counts},
    courses::{Courses, Stage},
};
use super::{
    disrupt::upgrade,
    gauges::Reading,
    play::{Cast, Period, Play, Summary},
};
use crate::{
    harness::{self, Harness, TargetOptions, duration},
    terminal::{print, say},
};

/// By default these fill for longer than any warm-up, which would look like a leak.
const SMALL_RECORDS: [&str; 3] =
    ["records.attempts = 2000", "records.refusals = 200", "idempotency.seconds = 120"];
/// Of the default 20 minutes, this outlasts the 5 minutes and 20 seconds for which an attempt is remembered.
const WARM_UP_SHARE: f64 = 0.3;
const BETWEEN_SAMPLES: Duration = Duration::from_secs(1);
const BETWEEN_LINES: Duration = Duration::from_secs(30);

#[derive(Debug, clap::Args)]
#[command(mut_arg("api", |api| api.hide(true)), mut_arg("ca_file", |file| file.hide(true)))]
pub(crate) struct Options {
    /// How long to play. The first 30% of it warm up
    #[arg(long, value_name = "N", default_value = "20", value_parser = minutes)]
    minutes: Duration,
    #[command(flatten)]
    cast: Cast,
    /// Short matches and visits to rooms that are under way at any time
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u8).range(1..))]
    churn: u8,
    /// From 2 on, a fleet on a Valkey or Redis from PATH
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u8).range(1..=16))]
    nodes: u8,
    /// Upgrade every mediator this often, which also hides a leak of its memory
    #[arg(long, value_name = "TIME", value_parser = duration)]
    upgrade_every: Option<Duration>,
    /// The longest to wait, once everyone has left, for all to be back at its baseline
    #[arg(long, value_name = "TIME", default_value = "7m", value_parser = duration)]
    settle: Duration,
    #[command(flatten)]
    target: TargetOptions,
}

fn minutes(text: &str) -> Result<Duration, &'static str> {
    duration(&format!("{text}m")).map_err(|_| "give a number of minutes, such as 20 or 0.5, up to 1440")
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    play: Summary,
    churn: Counts,
    upgrades: u32,
    settled_seconds: u64,
    gauges: Courses,
    not_back: Vec<&'static str>,
}

pub(crate) fn run(options: &Options, json: bool) -> Result<()> {
    let target = options.target.with_api_settings(&[Cast::API_SETTING]).with_api_settings(&SMALL_RECORDS);
    let report = harness::run(&target.with_nodes(options.nodes.into()), async |harness| {
        let has_nodes = harness.target.with_nodes(|nodes| !nodes.is_empty());
        ensure!(has_nodes, "soak runs only on a service that it starts; leave out --api");
        let courses = Courses::new(&Reading::take(&harness.target)?)?;
        let soak = Soak { options, harness, courses, upgrades: 0, began: Instant::now(), lines: 0 };
        harness.stop.unless_asked(soak.run()).await
    })?;
    print(&report, json)?;
    ensure!(report.not_back.is_empty(), "not back at the baseline: {}", report.not_back.join(", "));
    ensure!(report.play.ends_dropped == 0, "a standing match was dropped");
    report.churn.check()
}

struct Soak<'a> {
    options: &'a Options,
    harness: &'a Harness,
    courses: Courses,
    upgrades: u32,
    began: Instant,
    lines: u32,
}

impl Soak<'_> {
    async fn run(mut self) -> Result<Report> {
        let mut play = Play::start(self.harness, self.options.cast, None).await?;
        let churn = Churn::start(self.harness, self.options.churn)?;
        self.began = Instant::now();
        self.watch(&mut play, Stage::WarmUp, self.options.minutes.mul_f64(WARM_UP_SHARE)).await?;
        play.arena().enter(Some(Period::Trial));
        self.watch(&mut play, Stage::Loaded, self.options.minutes).await?;
        let (summary, churn) = (play.finish().await?, churn.finish()?);
        drop(play);
        let settled_seconds = self.settle().await?.as_secs();
        let not_back = self.courses.not_back();
        Ok(Report {
            play: summary,
            churn,
            upgrades: self.upgrades,
            settled_seconds,
            gauges: self.courses,
            not_back,
        })
    }

    /// Samples until the soak has lasted `until`.
    async fn watch(&mut self, play: &mut Play, stage: Stage, until: Duration) -> Result<()> {
        loop {
            play.within(BETWEEN_SAMPLES.min(until.saturating_sub(self.began.elapsed())), |_| false).await?;
            self.sample(stage)?;
            if self.began.elapsed() >= until {
                return Ok(());
            }
            if self
                .options
                .upgrade_every
                .is_some_and(|every| self.began.elapsed() >= every * (self.upgrades + 1))
            {
                self.harness
                    .target
                    .with_nodes(|nodes| nodes.iter().try_for_each(|node| upgrade(node).map(drop)))?;
                self.upgrades += 1;
            }
        }
    }

    async fn settle(&mut self) -> Result<Duration> {
        say(format_args!(
            "everyone has left; waiting up to {:?} for the tables to empty",
            self.options.settle
        ));
        let left = Instant::now();
        loop {
            tokio::time::sleep(BETWEEN_SAMPLES).await;
            self.sample(Stage::Settling)?;
            if self.courses.counts_are_back() || left.elapsed() >= self.options.settle {
                return Ok(left.elapsed());
            }
        }
    }

    fn sample(&mut self, stage: Stage) -> Result<()> {
        let reading = Reading::take(&self.harness.target)?;
        self.courses.note(stage, &reading)?;
        if self.began.elapsed() >= BETWEEN_LINES * (self.lines + 1) {
            self.lines += 1;
            let memory: Vec<_> =
                reading.memory()?.iter().map(|(role, bytes)| format!("{role} {}", bytes >> 10)).collect();
            let (seconds, attempts) = (self.began.elapsed().as_secs(), reading.get("api_attempts")?);
            say(format_args!("{seconds} s: {attempts} attempts; KiB of {}", memory.join(", ")));
        }
        Ok(())
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}upgrades   {}\n\n{}\n{}", self.play, self.upgrades, self.churn, self.gauges)?;
        let verdict = if self.not_back.is_empty() { "All is" } else { "NOT all is" };
        writeln!(f, "{verdict} back at its baseline, {} s after everyone left.", self.settled_seconds)
    }
}
