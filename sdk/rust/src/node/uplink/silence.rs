//! Noticing that requests go unanswered.

use std::time::{Duration, Instant};

/// Tries count as well as time, so that a game that stalls does not blame the network.
const TRIES: u32 = 4;
/// Requests that are closer together, as those of a host's many links are, make one try.
const ONE_TRY: Duration = Duration::from_millis(150);
/// Longer than any request waits for its repeat. A request that was given up on proves nothing.
const FORGOTTEN: Duration = Duration::from_secs(6);

#[derive(Clone, Copy)]
struct Tries {
    first: Instant,
    last: Instant,
    count: u32,
}

#[derive(Default)]
pub(super) struct Silence(Option<Tries>);

impl Silence {
    /// Notes a request, and says whether none has been answered for `patience`.
    pub(super) fn ask(&mut self, now: Instant, patience: Duration) -> bool {
        self.0.take_if(|tries| now > tries.last + FORGOTTEN);
        let tries = self.0.get_or_insert(Tries { first: now, last: now, count: 1 });
        if now >= tries.last + ONE_TRY {
            (tries.last, tries.count) = (now, tries.count.saturating_add(1));
        }
        tries.count >= TRIES && now >= tries.first + patience
    }

    pub(super) fn end(&mut self) {
        self.0 = None;
    }
}
