//! The figures of both servers, as a table and as JSON.

use std::{
    fmt::{self, Display, Formatter},
    time::Duration,
};

use serde::Serialize;
use serde_json::{Value, json};

use super::traffic::{Count, Workload};
use crate::report::TOLERATED_LOSS;

/// From this share of its core, the generator's own delays show in the figures.
const GENERATOR_LIMIT_PERCENT: f64 = 90.0;

pub(super) struct Results {
    pub(super) participants: u32,
    pub(super) room_size: u32,
    pub(super) gateway: Side,
    pub(super) bare: Side,
}

pub(super) struct Side {
    pub(super) memory: Memory,
    /// In the order of their rounds.
    pub(super) runs: Vec<(Workload, Figures)>,
}

/// A server's resident bytes.
pub(super) struct Memory {
    pub(super) empty: u64,
    pub(super) idle: u64,
    pub(super) after_play: u64,
}

#[derive(Clone, Copy, Serialize)]
pub(super) struct Figures {
    /// For each delivered message.
    pub(super) cpu_ns: f64,
    per_second: f64,
    loss: f64,
    p50_us: f64,
    p99_us: f64,
    busy_percent: f64,
    generator_percent: f64,
}

impl Figures {
    pub(super) fn of(cpu: Duration, count: &Count) -> Self {
        let (delivered, percent) =
            (count.delivered as f64, |cpu: Duration| cpu.div_duration_f64(count.elapsed) * 100.0);
        Self {
            cpu_ns: (cpu.as_nanos() as f64 / delivered).round(),
            per_second: (delivered / count.elapsed.as_secs_f64()).round(),
            loss: 1.0 - delivered / count.expected as f64,
            p50_us: count.latency.percentile_us(50.0) as f64,
            p99_us: count.latency.percentile_us(99.0) as f64,
            busy_percent: percent(cpu).round(),
            generator_percent: percent(count.generator_cpu).round(),
        }
    }
}

impl Side {
    fn runs(&self, workload: Workload) -> impl Iterator<Item = &Figures> {
        self.runs.iter().filter(move |run| run.0 == workload).map(|run| &run.1)
    }

    /// With the worst loss.
    fn median(&self, workload: Workload) -> Figures {
        let median = |figure: fn(&Figures) -> f64| median(self.runs(workload).map(figure));
        Figures {
            cpu_ns: median(|run| run.cpu_ns),
            per_second: median(|run| run.per_second),
            loss: self.runs(workload).map(|run| run.loss).fold(0.0, f64::max),
            p50_us: median(|run| run.p50_us),
            p99_us: median(|run| run.p99_us),
            busy_percent: median(|run| run.busy_percent),
            generator_percent: median(|run| run.generator_percent),
        }
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2].midpoint(values[(values.len() - 1) / 2])
}

impl Results {
    fn sides(&self) -> [(&'static str, &Side); 2] {
        [("gateway", &self.gateway), ("bare", &self.bare)]
    }

    /// What each participant added, when idle and after the last run.
    fn bytes_each(&self, Memory { empty, idle, after_play }: &Memory) -> [u64; 2] {
        [idle, after_play].map(|bytes| bytes.saturating_sub(*empty) / u64::from(self.participants))
    }

    /// The median, least and greatest of the rounds' ratios, each of which compares the same stretch of time.
    fn ratio(&self, workload: Workload) -> [f64; 3] {
        let pairs = || self.gateway.runs(workload).zip(self.bare.runs(workload));
        let ratios = || pairs().map(|(gateway, bare)| gateway.cpu_ns / bare.cpu_ns);
        [median(ratios()), ratios().fold(f64::MAX, f64::min), ratios().fold(0.0, f64::max)]
            .map(|ratio| (ratio * 1000.0).round() / 1000.0)
    }

    pub(super) fn to_json(&self) -> Value {
        let mut json = json!({"participants": self.participants, "room_size": self.room_size});
        for (name, side) in self.sides() {
            let [idle, after_play] = self.bytes_each(&side.memory);
            json["memory"][name] = json!({"empty_bytes": side.memory.empty, "idle_bytes_each": idle,
                "after_play_bytes_each": after_play});
        }
        for workload in Workload::ALL {
            let [ratio, least, greatest] = self.ratio(workload);
            json[workload.key()] = json!({"gateway": self.gateway.median(workload),
                "bare": self.bare.median(workload), "ratio": ratio, "ratio_range": [least, greatest]});
        }
        json
    }

    fn write_workload(&self, f: &mut Formatter<'_>, workload: Workload) -> fmt::Result {
        let name = workload.key();
        writeln!(f, "\n{name:<8}  CPU ns each  delivered/s  busy %   loss %   p50 us   p99 us")?;
        for (name, side) in self.sides() {
            let run = side.median(workload);
            let Figures { cpu_ns, per_second, busy_percent, p50_us, p99_us, .. } = run;
            let loss = run.loss * 100.0;
            write!(f, "{name:<8} {cpu_ns:>12.0} {per_second:>12.0} {busy_percent:>7.0} {loss:>8.3}")?;
            write!(f, " {p50_us:>8.0} {p99_us:>8.0}")?;
            if run.loss >= TOLERATED_LOSS {
                write!(f, "  not sustained")?;
            }
            if run.generator_percent >= GENERATOR_LIMIT_PERCENT {
                write!(f, "  the generator was the limit")?;
            }
            writeln!(f)?;
        }
        let [ratio, least, greatest] = self.ratio(workload);
        writeln!(f, "ratio    {ratio:>12.2}  (rounds from {least:.2} to {greatest:.2})")
    }
}

impl Display for Results {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} participants in rooms of {}\n", self.participants, self.room_size)?;
        writeln!(f, "memory    KiB each, idle   after play")?;
        for (name, side) in self.sides() {
            let [idle, after_play] = self.bytes_each(&side.memory).map(|bytes| bytes as f64 / 1024.0);
            writeln!(f, "{name:<8} {idle:>15.1} {after_play:>12.1}")?;
        }
        Workload::ALL.into_iter().try_for_each(|workload| self.write_workload(f, workload))
    }
}
