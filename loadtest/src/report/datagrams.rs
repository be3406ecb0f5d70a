//! What the scenarios that relay datagrams add to a report.

use std::fmt::{self, Formatter};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Report, table::row};

/// The outcome of a datagram that was sent and never arrived.
pub(crate) const LOST: &str = "lost";
/// At this share of lost datagrams, a rate is not one that the service sustains.
pub(crate) const TOLERATED_LOSS: f64 = 0.001;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Datagrams {
    pub(crate) routes: u64,
    pub(crate) junk_sent: u64,
    /// By the mediator's own count; none for a service that runs elsewhere.
    pub(crate) dropped: Option<u64>,
    pub(crate) workers: Vec<Worker>,
    pub(crate) baseline: Option<Baseline>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Worker {
    pub(crate) routes: u64,
    pub(crate) received: u64,
    pub(crate) hand_overs: u64,
}

/// The phases that alternated with the reported ones: without junk, or over other routes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Baseline {
    pub(crate) delivered: u64,
    pub(crate) lost: u64,
    pub(crate) cpu_ns: Option<u64>,
}

impl Datagrams {
    /// Only a generator that started its own service knows workers, so no two reports share one.
    pub(super) fn merged(self, other: Self) -> Self {
        let add = |ours: Option<u64>, theirs| Some(ours?.saturating_add(theirs?));
        Self {
            routes: self.routes.saturating_add(other.routes),
            junk_sent: self.junk_sent.saturating_add(other.junk_sent),
            dropped: add(self.dropped, other.dropped),
            workers: [self.workers, other.workers].concat(),
            baseline: self.baseline.zip(other.baseline).map(|(ours, theirs)| Baseline {
                delivered: ours.delivered.saturating_add(theirs.delivered),
                lost: ours.lost.saturating_add(theirs.lost),
                cpu_ns: add(ours.cpu_ns, theirs.cpu_ns),
            }),
        }
    }
}

impl Report {
    fn loss(&self) -> Option<f64> {
        let lost = self.failures.get(LOST).copied().unwrap_or(0) as f64;
        ratio(lost, lost + self.completed() as f64)
    }

    /// Each figure's key and label. Whatever a flood costs beyond its honest datagrams is the junk's.
    fn datagram_figures(&self, datagrams: &Datagrams) -> Vec<(&'static str, &'static str, f64)> {
        let (baseline, delivered) = (datagrams.baseline.as_ref(), self.completed() as f64);
        let usual_ns = baseline.and_then(|it| ratio(it.cpu_ns? as f64, it.delivered as f64));
        let usual_loss = baseline.and_then(|it| ratio(it.lost as f64, it.lost as f64 + it.delivered as f64));
        let cpu_ns = self.server.get("mediator").map(|cost| cost.cpu_ns as f64);
        let dropped_ns = datagrams
            .dropped
            .filter(|_| datagrams.junk_sent > 0)
            .and_then(|dropped| ratio(cpu_ns? - usual_ns? * delivered, dropped as f64));
        let compared_ns =
            if datagrams.junk_sent > 0 { dropped_ns } else { cpu_ns.and_then(|ns| ratio(ns, delivered)) };
        let figures = [
            ("loss_percent", "loss, %", self.loss().map(|loss| loss * 100.0)),
            ("baseline_loss_percent", "baseline loss, %", usual_loss.map(|loss| loss * 100.0)),
            ("baseline_cpu_ns_per_datagram", "baseline CPU, ns", usual_ns),
            ("cpu_ns_per_dropped", "CPU per dropped, ns", dropped_ns),
            ("ratio_to_baseline", "ratio to baseline", compared_ns.and_then(|ns| ratio(ns, usual_ns?))),
        ];
        figures.into_iter().filter_map(|(key, label, value)| Some((key, label, value?))).collect()
    }

    pub(super) fn add_datagram_figures(&self, json: &mut Value) {
        for (key, _, value) in self.datagrams.iter().flat_map(|datagrams| self.datagram_figures(datagrams)) {
            json["datagrams"][key] = json!(value);
        }
    }

    pub(super) fn write_datagrams(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some(datagrams) = &self.datagrams else { return Ok(()) };
        writeln!(f)?;
        row(f, "routes", [datagrams.routes])?;
        if datagrams.junk_sent > 0 {
            row(f, "junk sent", [datagrams.junk_sent])?;
        }
        datagrams.dropped.iter().try_for_each(|dropped| row(f, "dropped by the mediator", [dropped]))?;
        for (_, label, value) in self.datagram_figures(datagrams) {
            row(f, label, [format!("{value:.3}")])?;
        }
        if !datagrams.workers.is_empty() {
            writeln!(f)?;
            row(f, "", ["routes", "received", "hand-overs"])?;
        }
        for (number, worker) in datagrams.workers.iter().enumerate() {
            row(f, &format!("worker {number}"), [worker.routes, worker.received, worker.hand_overs])?;
        }
        if self.loss().is_some_and(|loss| loss >= TOLERATED_LOSS) {
            writeln!(f, "\n{}% or more was lost, so this rate is not sustained.", TOLERATED_LOSS * 100.0)?;
        }
        Ok(())
    }
}

fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}
