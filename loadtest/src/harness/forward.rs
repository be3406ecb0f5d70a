//! One measured run of datagrams through the relay, perhaps in turns with a baseline.

use std::{
    ops::ControlFlow,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{Failure, Harness};
use crate::{
    report::{Baseline, Datagrams, Generator, LOST, Report, TOLERATED_LOSS, Worker},
    terminal::say,
    traffic::{Measured, Pace, Pattern, Traffic},
};

const WARM_UP: Duration = Duration::from_millis(200);
/// Short enough that a machine's moods fall on both sides alike.
const PHASE: Duration = Duration::from_millis(200);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// What to send.
pub(crate) struct Forwarding {
    pub(crate) traffic: Traffic,
    pub(crate) pattern: Pattern,
    /// Other routes to take turns with. A pattern with junk takes turns with itself without the junk.
    pub(crate) beside: Option<Traffic>,
}

impl Harness {
    pub(crate) async fn forward(&self, scenario: &str, routes: u32, mut work: Forwarding) -> Result<Report> {
        let (mediator, seconds) = (self.target.mediator(), work.pattern.duration.as_secs_f64());
        // The sending thread ends once it holds the only copy.
        let wanted = Arc::new(());
        let watcher = Watcher::new(wanted.clone());
        let warm = tokio::task::spawn_blocking(move || work.warm_up().map(|()| work));
        let work = self.stop.unless_asked(async { warm.await? }).await?;
        let before = self.target.mediator_counts()?;
        let run = tokio::task::spawn_blocking(move || work.run(mediator, watcher));
        let (measured, baseline) = self.stop.unless_asked(async { run.await? }).await?;
        let counts = self.target.mediator_counts()?.zip(before);
        let datagrams = Datagrams {
            routes: routes.into(),
            junk_sent: measured.junk,
            dropped: counts.as_ref().map(|(after, before)| after.0.saturating_sub(before.0)),
            workers: counts.map(|(after, before)| since(after.1, &before.1)).unwrap_or_default(),
            baseline: baseline.map(|baseline| Baseline {
                delivered: baseline.delivered,
                lost: baseline.lost(),
                cpu_ns: baseline.server.map(|usage| usage.cpu.as_nanos() as u64),
            }),
        };
        Ok(Report {
            scenario: scenario.to_owned(),
            datagrams: Some(datagrams),
            ..self.count(seconds, measured)
        })
    }

    fn count(&self, seconds: f64, measured: Measured) -> Report {
        let some = |counts: &[(&str, u64)]| {
            counts
                .iter()
                .filter(|(_, count)| *count > 0)
                .map(|(name, count)| ((*name).to_owned(), *count))
                .collect()
        };
        let generator = Generator {
            id: self.id.clone(),
            cores: 1,
            cpu_share: measured.busy.div_duration_f64(measured.elapsed).min(1.0),
            shared_cores: self.cores.are_shared(),
            lag_p99_us: measured.lag.percentile_us(99.0),
            skipped: measured.offered - measured.sent,
            errors: measured.refused,
        };
        Report {
            latency_of: "one way".to_owned(),
            target: self.target.describe(),
            seconds,
            offered: measured.offered,
            offered_per_second: measured.offered as f64 / seconds,
            completed_per_second: measured.delivered as f64 / measured.elapsed.as_secs_f64(),
            failures: some(&[(LOST, measured.lost()), (Failure::GENERATOR, measured.refused)]),
            incidents: some(&[("stray datagram", measured.strays)]),
            server: measured
                .server
                .iter()
                .map(|usage| ("mediator".to_owned(), usage.of_role("datagram")))
                .collect(),
            latency: measured.latency,
            generators: vec![generator],
            ..Report::default()
        }
    }
}

fn since(after: Vec<Worker>, before: &[Worker]) -> Vec<Worker> {
    let change = |(after, before): (Worker, &Worker)| Worker {
        received: after.received.saturating_sub(before.received),
        hand_overs: after.hand_overs.saturating_sub(before.hand_overs),
        ..after
    };
    after.into_iter().zip(before).map(change).collect()
}

impl Forwarding {
    /// Also halves a window until the path no longer loses datagrams.
    fn warm_up(&mut self) -> Result<()> {
        loop {
            let trial = self.traffic.run(&Pattern { duration: WARM_UP, junk: None, ..self.pattern }, None)?;
            let is_lossy = trial.delivered > 0 && trial.lost() as f64 >= trial.sent as f64 * TOLERATED_LOSS;
            match &mut self.pattern.pace {
                Pace::Window(window) if is_lossy && *window as usize > self.pattern.burst => {
                    *window /= 2;
                    say(format_args!("datagrams were lost; trying a window of {window}"));
                }
                _ => return Ok(()),
            }
        }
    }

    fn run(mut self, mediator: Option<u32>, mut watcher: Watcher) -> Result<(Measured, Option<Measured>)> {
        let (mut measured, mut baseline) = (Measured::default(), Measured::default());
        if self.beside.is_none() && self.pattern.junk.is_none() {
            let watch = |now: &Measured| watcher.see(&measured, now);
            return Ok((self.traffic.run_watched(&self.pattern, mediator, watch)?, None));
        }
        let phases = self.pattern.duration.div_duration_f64(PHASE).ceil() as u32;
        let quiet = Pattern { duration: self.pattern.duration / phases, junk: None, ..self.pattern };
        let pace = match (quiet.pace, self.pattern.junk) {
            // The junk fills the same buffers, so it counts against the window.
            (Pace::Window(window), Some(junk)) => Pace::Window(window.div_ceil(1 + junk.multiple as u32)),
            (pace, _) => pace,
        };
        let phase = Pattern { pace, junk: self.pattern.junk, ..quiet };
        for _ in 0..phases {
            baseline.absorb(self.beside.as_mut().unwrap_or(&mut self.traffic).run(&quiet, mediator)?)?;
            let now = self.traffic.run(&phase, mediator)?;
            if watcher.see(&measured, &now).is_break() {
                break;
            }
            measured.absorb(now)?;
        }
        Ok((measured, Some(baseline)))
    }
}

/// Shows progress, and notices that the run is no longer wanted.
struct Watcher {
    wanted: Arc<()>,
    start: Instant,
    shown: Instant,
    delivered: u64,
}

impl Watcher {
    fn new(wanted: Arc<()>) -> Self {
        Self { wanted, start: Instant::now(), shown: Instant::now(), delivered: 0 }
    }

    fn see(&mut self, earlier: &Measured, now: &Measured) -> ControlFlow<()> {
        if self.shown.elapsed() >= PROGRESS_INTERVAL {
            let delivered = earlier.delivered + now.delivered;
            say(format_args!(
                "{:>5} s {:>8.0}/s  delivered {delivered}  lost or under way {}  p99 {:.2} ms",
                self.start.elapsed().as_secs(),
                (delivered - self.delivered) as f64 / self.shown.elapsed().as_secs_f64(),
                earlier.lost() + now.lost(),
                now.latency.percentile_us(99.0) as f64 / 1000.0,
            ));
            (self.shown, self.delivered) = (Instant::now(), delivered);
        }
        if Arc::strong_count(&self.wanted) > 1 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}
