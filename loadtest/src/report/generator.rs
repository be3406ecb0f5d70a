//! How a generator itself fared, and whether that spoils the figures.

use serde::{Deserialize, Serialize};

/// Beyond this share of its cores, a generator's own queues show in the latencies.
const SATURATED: f64 = 0.9;
/// Well above a scheduler's jitter.
const BEHIND_US: u64 = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Generator {
    pub(crate) id: String,
    pub(crate) cores: usize,
    /// How busy those cores were with the generator, from 0 to 1.
    pub(crate) cpu_share: f64,
    /// Whether the service ran on the same cores.
    pub(crate) shared_cores: bool,
    /// How late operations started.
    pub(crate) lag_p99_us: u64,
    /// Operations that were due but never started.
    pub(crate) skipped: u64,
    /// Operations that failed on the generator's side.
    pub(crate) errors: u64,
}

impl Generator {
    /// Each way in which it was the limit.
    pub(super) fn limits(&self) -> Vec<String> {
        let Self { cpu_share, lag_p99_us, skipped, errors, .. } = *self;
        let lag_ms = lag_p99_us / 1000;
        let limits = [
            (cpu_share >= SATURATED, format!("its CPU was saturated ({:.0}% busy)", cpu_share * 100.0)),
            (lag_p99_us >= BEHIND_US, format!("it fell behind its schedule (by {lag_ms} ms at p99)")),
            (skipped > 0, format!("it never started {skipped} operations (too late, or too many under way)")),
            (errors > 0, format!("{errors} operations failed on its own side")),
        ];
        limits.into_iter().filter_map(|(holds, limit)| holds.then_some(limit)).collect()
    }
}
