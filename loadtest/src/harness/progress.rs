//! A line on standard error each second.

use std::{
    convert::Infallible,
    time::{Duration, Instant},
};

use tokio::time::{MissedTickBehavior, interval_at};

use super::Tally;
use crate::terminal::say;

const INTERVAL: Duration = Duration::from_secs(1);

pub(super) async fn show(tally: &Tally, start: Instant) -> Infallible {
    let mut ticks = interval_at((start + INTERVAL).into(), INTERVAL);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let (mut last_at, mut last_completed) = (start, 0);
    loop {
        ticks.tick().await;
        let now = Instant::now();
        let (started, completed, failed, p99_us) = {
            let counts = tally.counts();
            (counts.started, counts.latency.count(), counts.failed(), counts.latency.percentile_us(99.0))
        };
        say(format_args!(
            "{:>5} s {:>8.0}/s  completed {completed}  failed {failed}  under way {}  p99 {:.2} ms",
            (now - start).as_secs(),
            (completed - last_completed) as f64 / (now - last_at).as_secs_f64(),
            started - completed - failed,
            p99_us as f64 / 1000.0,
        ));
        (last_at, last_completed) = (now, completed);
    }
}
