//! The mediator's wait for a batch. The rule and its constants must stay those of `mediator/src/pacer.rs`.

use std::{
    thread,
    time::{Duration, Instant},
};

/// How many budgets the rate is measured over.
const WINDOW: u32 = 16;
/// The fewest arrivals per budget for which waiting pays.
const DENSE: u32 = 2;
/// A rest shorter than the budget over this is not worth its timer.
const SHORTEST_REST: u32 = 8;

pub(crate) struct Pacer {
    budget: Duration,
    looked_at: Instant,
    window_start: Instant,
    arrivals: u32,
    is_dense: bool,
}

impl Pacer {
    /// Must be made on the thread that it paces. A budget of zero needs none.
    pub(crate) fn new(budget: Duration) -> Option<Self> {
        (!budget.is_zero()).then(|| {
            // Timers are by default up to 50 µs late.
            let _ = nix::sys::prctl::set_timerslack(1);
            let now = Instant::now();
            Self { budget, looked_at: now, window_start: now, arrivals: 0, is_dense: false }
        })
    }

    pub(crate) fn looked(&mut self, arrivals: u32) {
        self.looked_at = Instant::now();
        self.arrivals = self.arrivals.saturating_add(arrivals);
        let elapsed = self.looked_at - self.window_start;
        if elapsed > self.budget * WINDOW {
            self.is_dense = self.budget * self.arrivals >= elapsed * DENSE;
            (self.window_start, self.arrivals) = (self.looked_at, 0);
        }
    }

    /// Whether arrivals come often enough to rest between looks.
    pub(crate) const fn is_dense(&self) -> bool {
        self.is_dense
    }

    /// Sleeps for what is left of the budget.
    pub(crate) fn rest(&self) {
        let left = self.budget.saturating_sub(self.looked_at.elapsed());
        if left > self.budget / SHORTEST_REST {
            thread::sleep(left);
        }
    }
}
