//! How fast one connection is read.

use std::time::{Duration, Instant};

/// How much of its allowance a quiet connection saves up.
const BURST: Duration = Duration::from_secs(5);

/// A token bucket, kept as the time at which it will be full again.
pub(crate) struct Pace {
    interval: Duration,
    full_at: Instant,
}

impl Pace {
    pub(crate) fn new(per_second: u32, now: Instant) -> Self {
        Self { interval: Duration::from_secs(1) / per_second.max(1), full_at: now }
    }

    /// Spends `cost`, and says until when the connection must wait if that overdraws it.
    pub(crate) fn spend(&mut self, cost: u32, now: Instant) -> Option<Instant> {
        self.full_at = self.full_at.max(now) + self.interval * cost;
        (self.full_at > now + BURST).then(|| self.full_at - BURST)
    }
}
