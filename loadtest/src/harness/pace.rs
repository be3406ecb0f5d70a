//! Open-loop pacing: when each operation is due depends on nothing but its number.

use std::{
    io,
    time::{Duration, Instant},
};

use super::{Load, alarm::Alarm};

const NANOS_PER_SECOND: u128 = 1_000_000_000;
/// How long past its end a generator that is behind goes on starting operations.
const OVERTIME: Duration = Duration::from_secs(1);

/// Evenly spaced starts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Schedule {
    pub(super) start: Instant,
    load: Load,
}

impl Schedule {
    pub(super) fn new(start: Instant, load: Load) -> Self {
        Self { start, load }
    }

    pub(super) fn operations(&self) -> u64 {
        (self.load.duration.as_nanos() * u128::from(self.load.rate)).div_ceil(NANOS_PER_SECOND) as u64
    }

    pub(super) fn end(&self) -> Instant {
        self.start + self.load.duration
    }

    fn due(&self, number: u64) -> Instant {
        self.start
            + Duration::from_nanos(
                (u128::from(number) * NANOS_PER_SECOND / u128::from(self.load.rate)) as u64,
            )
    }

    /// Calls `begin` with each operation's number and intended start, never early, and returns at the end.
    pub(super) async fn follow(&self, mut begin: impl FnMut(u64, Instant)) -> io::Result<()> {
        let alarm = Alarm::new()?;
        for number in (0..self.operations()).take_while(|_| Instant::now() < self.end() + OVERTIME) {
            let due = self.due(number);
            alarm.sleep_until(due).await?;
            begin(number, due);
        }
        alarm.sleep_until(self.end()).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schedule(start: Instant, rate: u32, ms: u64) -> Schedule {
        Schedule::new(start, Load { rate, duration: Duration::from_millis(ms) })
    }

    #[test]
    fn starts_do_not_drift_and_all_lie_before_the_end() {
        let day = schedule(Instant::now(), 9_999_999, 86_400_000);
        assert_eq!(day.operations(), 9_999_999 * 86_400);
        assert_eq!(day.due(day.operations()), day.end());
        let short = schedule(Instant::now(), 3, 500);
        assert_eq!(short.operations(), 2);
        assert!(short.due(1) < short.end());
    }

    #[tokio::test]
    async fn a_stall_moves_no_intended_start_and_none_is_early() {
        let (schedule, mut begun) = (schedule(Instant::now(), 100, 100), Vec::new());
        let begin = |number, due| {
            assert!(Instant::now() >= due);
            begun.push(due - schedule.start);
            if number == 2 {
                std::thread::sleep(Duration::from_millis(40));
            }
        };
        schedule.follow(begin).await.unwrap();
        let intended: Vec<_> = (0..10).map(|number| Duration::from_millis(number * 10)).collect();
        // Only a machine that paused for the whole overtime may cut the schedule short.
        assert!(begun == intended || (intended.starts_with(&begun) && schedule.start.elapsed() > OVERTIME));
        assert!(Instant::now() >= schedule.end());
    }

    #[tokio::test]
    async fn a_generator_far_behind_gives_up() {
        let mut begun = 0;
        schedule(Instant::now() - 2 * OVERTIME, 1000, 100).follow(|_, _| begun += 1).await.unwrap();
        assert_eq!(begun, 0);
    }
}
