//! The traffic that every server gets, and how it is eased when a server loses some.

use std::time::Duration;

use clap::ValueEnum;

use crate::traffic::{Measured, Pace, Pattern};

pub(super) const PAYLOAD_BYTES: u16 = 100;
/// A run that loses this share or more does not count.
const LOSS_LIMIT: f64 = 0.001;
/// Keeps a server busy, and fits even a socket buffer of the default size.
const WINDOW: u32 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(super) enum Workload {
    /// Single datagrams, as fast as they are delivered
    Game,
    /// 8 in a row per flow, as fast as they are delivered
    Burst,
    /// Single datagrams, 30,000 a second
    Light,
}

impl Workload {
    pub(super) const fn key(self) -> &'static str {
        match self {
            Self::Game => "game",
            Self::Burst => "burst",
            Self::Light => "light",
        }
    }

    pub(super) const fn description(self) -> &'static str {
        match self {
            Self::Game => "single datagrams, saturated",
            Self::Burst => "8 in a row per flow, saturated",
            Self::Light => "30,000 datagrams a second",
        }
    }

    pub(super) fn pattern(self, duration: Duration, receive_offload: bool) -> Pattern {
        let (pace, burst) = match self {
            Self::Game => (Pace::Window(WINDOW), 1),
            Self::Burst => (Pace::Window(WINDOW), 8),
            Self::Light => (Pace::Rate(30_000), 1),
        };
        Pattern { pace, burst, payload: PAYLOAD_BYTES.into(), duration, receive_offload, junk: None }
    }
}

pub(super) fn loss(measured: &Measured) -> f64 {
    1.0 - measured.delivered as f64 / measured.sent.max(1) as f64
}

pub(super) fn delivered_per_second(measured: &Measured) -> f64 {
    measured.delivered as f64 / measured.elapsed.as_secs_f64()
}

/// The rate at which to try again, if this run lost too much to count.
pub(super) fn retry_rate(measured: &Measured) -> Option<u32> {
    (loss(measured) >= LOSS_LIMIT).then(|| ((delivered_per_second(measured) * 0.8) as u32).max(100))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_that_loses_one_in_a_thousand_is_retried_more_slowly() {
        let run = |sent, delivered| Measured {
            sent,
            delivered,
            elapsed: Duration::from_secs(1),
            ..Measured::default()
        };
        assert_eq!(retry_rate(&run(100_000, 99_901)), None);
        assert_eq!(retry_rate(&run(100_000, 99_900)), Some(79_920));
        assert_eq!(retry_rate(&run(0, 0)), Some(100));
    }
}
