//! When a worker wakes the control thread.

use std::time::{Duration, Instant};

/// How many latency budgets an event that nobody awaits may wait for company.
const PATIENCE: u32 = 32;

/// Rings at once for what is awaited, and for other news only if it has not rung lately.
pub(super) struct Bell {
    spacing: Duration,
    quiet_until: Instant,
    has_news: bool,
    is_urgent: bool,
}

impl Bell {
    pub(super) fn new(budget: Duration, now: Instant) -> Self {
        Self { spacing: budget * PATIENCE, quiet_until: now, has_news: false, is_urgent: false }
    }

    pub(super) const fn note(&mut self, is_urgent: bool) {
        self.has_news = true;
        self.is_urgent |= is_urgent;
    }

    /// Whether to wake the control thread now.
    pub(super) fn rings(&mut self, now: Instant) -> bool {
        let rings = self.is_urgent || (self.has_news && now >= self.quiet_until);
        if rings {
            (self.quiet_until, self.has_news, self.is_urgent) = (now + self.spacing, false, false);
        }
        rings
    }

    /// How long until it rings for news that it holds back.
    pub(super) fn time_left(&self, now: Instant) -> Option<Duration> {
        self.has_news.then(|| self.quiet_until - now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[expect(clippy::disallowed_methods, reason = "an instant cannot be made otherwise")]
    fn only_news_that_follows_a_ring_is_held_and_only_for_a_while() {
        let (budget, start) = (Duration::from_micros(100), Instant::now());
        let mut bell = Bell::new(budget, start);
        for (is_urgent, rings) in [(false, true), (false, false), (true, true), (false, false)] {
            bell.note(is_urgent);
            assert_eq!(bell.rings(start), rings);
        }
        assert_eq!(bell.time_left(start), Some(budget * PATIENCE));
        assert!(bell.rings(start + budget * PATIENCE));
        assert_eq!(bell.time_left(start), None);
    }
}
