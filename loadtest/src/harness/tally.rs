//! Counts what happens during a run.

use std::{
    collections::BTreeMap,
    fmt, io,
    sync::Arc,
    time::{Duration, Instant},
};

use muster_shared::Outcome;
use parking_lot::{Mutex, MutexGuard};
use tokio::task::JoinError;

use crate::{report::Latency, terminal::say};

/// Why an operation did not complete.
#[derive(Debug)]
pub(crate) struct Failure {
    outcome: &'static str,
    cause: String,
}

impl Failure {
    /// The outcome of what went wrong in the generator itself.
    pub(super) const GENERATOR: &str = "generator_error";

    pub(crate) fn timed_out(cause: &str) -> Self {
        Self { outcome: Outcome::TimedOut.as_str(), cause: cause.to_owned() }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.outcome, self.cause)
    }
}

impl std::error::Error for Failure {}

impl From<muster_sdk::Error> for Failure {
    fn from(error: muster_sdk::Error) -> Self {
        Self { outcome: error.outcome().as_str(), cause: error.to_string() }
    }
}

impl From<Outcome> for Failure {
    fn from(outcome: Outcome) -> Self {
        muster_sdk::Error::from(outcome).into()
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self { outcome: Self::GENERATOR, cause: error.to_string() }
    }
}

#[derive(Default)]
pub(super) struct Counts {
    pub(super) started: u64,
    /// From each intended start to the real one.
    pub(super) lag: Latency,
    pub(super) latency: Latency,
    pub(super) last_completion: Option<Instant>,
    pub(super) failures: BTreeMap<String, u64>,
    pub(super) incidents: BTreeMap<String, u64>,
}

impl Counts {
    pub(super) fn failed(&self) -> u64 {
        self.failures.values().sum()
    }
}

/// Clones count together.
#[derive(Clone, Default)]
pub(crate) struct Tally(Arc<Mutex<Counts>>);

impl Tally {
    pub(super) fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock()
    }

    pub(super) fn complete(&self, latency: Duration) {
        let mut counts = self.counts();
        counts.latency.record(latency);
        counts.last_completion = Some(Instant::now());
    }

    pub(super) fn fail(&self, failure: &Failure) {
        if count(&mut self.counts().failures, failure.outcome.to_owned()) == 1 {
            say(format_args!("first failure with {failure}"));
        }
    }

    /// An operation that panicked has not counted itself.
    pub(super) fn reap(&self, ended: Result<(), JoinError>) {
        if let Err(error) = ended {
            self.fail(&io::Error::from(error).into());
        }
    }

    /// Counts trouble that is no single operation's, such as a lease that could not be renewed.
    pub(crate) fn incident(&self, what: &str, failure: &Failure) {
        if count(&mut self.counts().incidents, format!("{what} {}", failure.outcome)) == 1 {
            say(format_args!("first {what} with {failure}"));
        }
    }
}

fn count(counts: &mut BTreeMap<String, u64>, name: String) -> u64 {
    *counts.entry(name).and_modify(|count| *count += 1).or_insert(1)
}
