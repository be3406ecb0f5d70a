//! Watching the path that play is on.

use std::time::{Duration, Instant};

use muster_shared::Path;

use super::{super::courier::Via, mtu::Mtu};
use crate::node::context::Context;

/// With `GIVE_UP`, this notices a dead path within a second.
const KEEP_ALIVE: Duration = Duration::from_millis(500);
const GIVE_UP: Duration = Duration::from_millis(450);
/// Once an echo is overdue. Enough probes fit in `GIVE_UP` that loss alone seldom looks like death.
const URGENT: Duration = Duration::from_millis(40);

pub(super) struct Active {
    pub(super) candidate: u16,
    pub(super) via: Via,
    pub(super) kind: Path,
    pub(super) round_trip: Duration,
    pub(super) mtu: Mtu,
    /// Play stays on a dead path until another is proven, as there is nowhere better to send.
    pub(super) dead: bool,
    /// Whether no echo has come since [`Self::doubt`].
    pub(super) doubted: bool,
    next_probe: Instant,
    /// When the oldest probe that is still unanswered was sent.
    waiting_since: Option<Instant>,
}

impl Active {
    pub(super) fn new(candidate: u16, via: Via, kind: Path, round_trip: Duration, now: Instant) -> Self {
        Self {
            candidate,
            via,
            kind,
            round_trip,
            mtu: Mtu::new(now),
            dead: false,
            doubted: false,
            next_probe: now + KEEP_ALIVE,
            waiting_since: None,
        }
    }

    pub(super) fn echoed(&mut self, round_trip: Duration, now: Instant) {
        self.round_trip = (self.round_trip * 7 + round_trip) / 8;
        if self.waiting_since.take().is_some() || self.dead {
            self.next_probe = now + KEEP_ALIVE.saturating_sub(round_trip).max(URGENT);
        }
        (self.dead, self.doubted) = (false, false);
    }

    pub(super) fn doubt(&mut self, now: Instant) {
        (self.doubted, self.next_probe) = (true, now);
    }

    pub(super) fn check(&mut self, context: &mut Context) {
        let patience = GIVE_UP.max(self.round_trip * 3);
        self.dead |= self.waiting_since.is_some_and(|since| context.reached(since + patience));
    }

    /// Says whether to probe now.
    pub(super) fn wants_probe(&mut self, context: &mut Context) -> bool {
        let interval = if self.waiting_since.is_some() { URGENT } else { self.round_trip * 3 / 2 + URGENT };
        let due = !self.dead && context.tick(&mut self.next_probe, interval);
        if due {
            self.waiting_since.get_or_insert(context.now);
        }
        due
    }
}
