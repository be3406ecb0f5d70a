//! The API's counters, and the Prometheus text format.

use std::{
    collections::BTreeMap,
    fmt,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use muster_shared::{Outcome, control::Sample};

#[derive(Default)]
pub(crate) struct Metrics {
    pub(crate) joins_granted: AtomicU64,
    pub(crate) joins_refused: ByOutcome,
    pub(crate) joins_ended: ByOutcome,
}

impl Metrics {
    pub(crate) fn samples(
        &self,
        sessions: Option<usize>,
        attempts: Option<usize>,
        link_up: bool,
    ) -> Vec<Sample> {
        let granted = self.joins_granted.load(Relaxed);
        let mut samples = vec![
            sample("link_up", "Whether the control link to the mediator is up.", link_up.into()),
            sample("joins_granted_total", "Join requests that opened an attempt.", granted),
        ];
        samples.extend(sessions.map(|count| sample("sessions", "Sessions that hold a lease.", count as u64)));
        samples.extend(attempts.map(|count| sample("attempts", "Attempts remembered.", count as u64)));
        samples.extend(self.joins_refused.samples("joins_refused_total", "Join requests refused."));
        samples.extend(self.joins_ended.samples("joins_total", "Attempts, by how they ended."));
        samples
    }
}

fn sample(name: &str, help: &str, value: u64) -> Sample {
    Sample { name: format!("muster_api_{name}"), help: help.to_owned(), labels: Vec::new(), value }
}

/// Every outcome has a series from the start, so that a rate sees its first increase.
pub(crate) struct ByOutcome(BTreeMap<Outcome, AtomicU64>);

impl Default for ByOutcome {
    fn default() -> Self {
        Self(Outcome::ALL.iter().map(|&outcome| (outcome, AtomicU64::new(0))).collect())
    }
}

impl ByOutcome {
    pub(crate) fn count(&self, outcome: Outcome) {
        self.0[&outcome].fetch_add(1, Relaxed);
    }

    fn samples(&self, name: &str, help: &str) -> impl Iterator<Item = Sample> {
        self.0.iter().map(|(outcome, count)| Sample {
            labels: vec![("outcome".to_owned(), outcome.to_string())],
            ..sample(name, help, count.load(Relaxed))
        })
    }
}

/// Samples, displayed in Prometheus's text format.
pub(crate) struct Exposition(Vec<Sample>);

impl Exposition {
    pub(crate) fn new(mut samples: Vec<Sample>) -> Self {
        // The format wants each metric's lines together.
        samples.sort_by(|a, b| a.name.cmp(&b.name));
        Self(samples)
    }
}

impl fmt::Display for Exposition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for family in self.0.chunk_by(|a, b| a.name == b.name) {
            let Sample { name, help, .. } = &family[0];
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            writeln!(f, "# HELP {name} {}\n# TYPE {name} {kind}", escape(help))?;
            family.iter().try_for_each(|sample| write_sample(f, sample))?;
        }
        Ok(())
    }
}

fn write_sample(f: &mut fmt::Formatter<'_>, Sample { name, labels, value, .. }: &Sample) -> fmt::Result {
    if labels.is_empty() {
        return writeln!(f, "{name} {value}");
    }
    let pair =
        |(label, text): &(String, String)| format!("{label}=\"{}\"", escape(text).replace('"', "\\\""));
    writeln!(f, "{name}{{{}}} {value}", labels.iter().map(pair).collect::<Vec<_>>().join(","))
}

fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('\n', "\\n")
}
