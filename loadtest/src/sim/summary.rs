//! Many trials, run on every core and counted.

use std::{
    collections::BTreeMap,
    fmt,
    num::NonZero,
    ops::Range,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};

use muster_shared::RelayPolicy;
use parking_lot::Mutex;
use serde::Serialize;

use super::{Ending, Fault, Trial};

/// How many seeds of each sort the table names.
const SEEDS_SHOWN: usize = 20;

/// How a run of trials went. It does not depend on the number of threads.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Summary {
    /// How many joins were made.
    pub joins: u64,
    /// Those that connected, by the path that they ended up on.
    pub connected: BTreeMap<&'static str, u64>,
    /// Those that could have no path, by their outcome.
    pub impossible: BTreeMap<&'static str, u64>,
    /// The outcome of each seed that had a relay and did not connect.
    pub missed_with_relay: BTreeMap<u64, &'static str>,
    /// The outcome of each seed that had no relay and did not find its direct path in time.
    pub missed_without_relay: BTreeMap<u64, &'static str>,
    /// What went wrong with each seed that broke a rule.
    pub faults: BTreeMap<u64, String>,
}

impl Summary {
    /// Runs the trial of each seed.
    pub fn of(seeds: Range<u64>) -> Self {
        let (taken, summary) = (AtomicU64::new(0), Mutex::new(Self::default()));
        let work = || {
            while let Some(seed) =
                seeds.start.checked_add(taken.fetch_add(1, Relaxed)).filter(|seed| *seed < seeds.end)
            {
                let trial = Trial::draw(seed);
                let result = trial.run(&mut trial.world());
                summary.lock().count(&trial, result);
            }
        };
        let threads = thread::available_parallelism().map_or(1, NonZero::get);
        thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
        summary.into_inner()
    }

    pub(super) fn count(&mut self, trial: &Trial, result: Result<Ending, Fault>) {
        self.joins += 1;
        match result {
            Ok(Ending::Connected(path)) => *self.connected.entry(path.as_str()).or_default() += 1,
            Ok(Ending::Impossible(outcome)) => *self.impossible.entry(outcome.as_str()).or_default() += 1,
            Ok(Ending::Missed(outcome)) if trial.tenant.relay == RelayPolicy::Never => {
                self.missed_without_relay.insert(trial.seed, outcome.as_str());
            }
            Ok(Ending::Missed(outcome)) => drop(self.missed_with_relay.insert(trial.seed, outcome.as_str())),
            Err(fault) => drop(self.faults.insert(trial.seed, fault.to_string())),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:7} joins", self.joins)?;
        self.connected.iter().try_for_each(|(path, count)| writeln!(f, "{count:7} connected: {path}"))?;
        self.impossible
            .iter()
            .try_for_each(|(outcome, count)| writeln!(f, "{count:7} impossible: {outcome}"))?;
        list(f, "missed with a relay", &self.missed_with_relay)?;
        list(f, "missed without a relay", &self.missed_without_relay)?;
        list(f, "faults", &self.faults)
    }
}

fn list(f: &mut fmt::Formatter<'_>, heading: &str, seeds: &BTreeMap<u64, impl fmt::Display>) -> fmt::Result {
    writeln!(f, "{:7} {heading}", seeds.len())?;
    seeds
        .iter()
        .take(SEEDS_SHOWN)
        .try_for_each(|(seed, what)| writeln!(f, "          {what}: {}", Trial::draw(*seed)))
}
