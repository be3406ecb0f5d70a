//! The service's time, tracked on the monotonic clock. The machine's own date plays no part.

use std::time::{Duration, Instant};

use muster_shared::Timestamp;

/// A crystal drifts by far less than one part in this many.
const SLEW: u32 = 1000;

/// No HTTP request outlasts this.
const LONGEST_DELAY: Duration = Duration::from_secs(10);

pub(super) struct ServiceClock {
    /// The service's time since 1970, as of `at`.
    base: Duration,
    at: Instant,
    /// The estimate never falls below one that it gave before.
    floor: Duration,
}

impl ServiceClock {
    pub(super) fn new(now: Instant) -> Self {
        Self { base: Duration::ZERO, at: now, floor: Duration::ZERO }
    }

    pub(super) fn read(&self, now: Instant) -> Timestamp {
        Timestamp(0) + self.estimate(now)
    }

    /// A later time is believed at once. An earlier one may only have been held up on its way, so it takes
    /// back no more than a fast local clock could have gained.
    pub(super) fn observe(&mut self, now: Instant, sample: Timestamp) {
        // A sample that waited in a queue can be older than the last one.
        let (now, sample) = (now.max(self.at), sample + self.at.saturating_duration_since(now));
        let drift = now.saturating_duration_since(self.at) / SLEW;
        self.floor = self.estimate(now);
        self.base = sample.since(Timestamp(0)).max(self.floor.saturating_sub(drift));
        self.at = now;
    }

    /// For a sample whose delay is bounded, as an HTTP answer's is. One that is further behind than that
    /// means that the service's clock was set back, and every new ticket would otherwise look expired.
    pub(super) fn observe_prompt(&mut self, now: Instant, sample: Timestamp) {
        if now >= self.at && self.read(now).since(sample) > LONGEST_DELAY {
            *self = Self::new(now);
        }
        self.observe(now, sample);
    }

    fn estimate(&self, now: Instant) -> Duration {
        self.floor.max(self.base.saturating_add(now.saturating_duration_since(self.at)))
    }
}

#[cfg(test)]
#[expect(clippy::disallowed_methods, reason = "any instant serves as the origin")]
mod tests {
    use super::*;

    #[test]
    fn a_held_up_sample_does_not_turn_the_clock_back() {
        let start = Instant::now();
        let mut clock = ServiceClock::new(start);
        clock.observe(start, Timestamp(1_000_000));
        clock.observe(start + Duration::from_secs(30), Timestamp(1_000_001));
        assert_eq!(clock.read(start + Duration::from_secs(30)), Timestamp(1_030_000));
        assert_eq!(clock.read(start + Duration::from_secs(40)), Timestamp(1_039_970));
    }

    #[test]
    fn a_sample_from_a_queue_does_not_push_the_clock_ahead() {
        let start = Instant::now();
        let later = start + Duration::from_secs(30);
        let mut clock = ServiceClock::new(start);
        clock.observe(later, Timestamp(1_030_000));
        clock.observe_prompt(start, Timestamp(1_000_000));
        assert_eq!(clock.read(later), Timestamp(1_030_000));
    }

    #[test]
    fn a_renewal_shows_that_the_service_set_its_clock_back() {
        let start = Instant::now();
        let mut clock = ServiceClock::new(start);
        clock.observe(start, Timestamp(9_000_000));
        clock.observe_prompt(start, Timestamp(8_995_000));
        assert_eq!(clock.read(start), Timestamp(9_000_000));
        clock.observe_prompt(start, Timestamp(5_400_000));
        assert_eq!(clock.read(start), Timestamp(5_400_000));
    }

    #[test]
    fn a_fast_local_clock_does_not_run_away() {
        let start = Instant::now();
        let mut clock = ServiceClock::new(start);
        let local = |seconds: u64| start + Duration::from_micros(seconds * 1_000_200);
        for seconds in (0..=864_000).step_by(10) {
            clock.observe(local(seconds), Timestamp(seconds * 1000));
        }
        assert!(clock.read(local(864_000)).since(Timestamp(864_000_000)) < Duration::from_millis(10));
    }
}
