//! What every part of a node is handed: the time, randomness, and the queues to the driver.

use std::{
    collections::VecDeque,
    net::SocketAddr,
    time::{Duration, Instant},
};

use muster_shared::Timestamp;
use rand::{SeedableRng, rngs::StdRng};

use super::{Mode, Output, Transmit, clock::ServiceClock, gate::Gate};
use crate::{Event, Identity};

pub(super) struct Context {
    pub(super) now: Instant,
    pub(super) clock: ServiceClock,
    pub(super) rng: StdRng,
    pub(super) mode: Mode,
    pub(super) identity: Identity,
    pub(super) local_addresses: Vec<SocketAddr>,
    pub(super) gate: Gate,
    pub(super) transmits: VecDeque<Transmit>,
    pub(super) outputs: VecDeque<Output>,
    /// The earliest time that the link being polled has asked to be polled again.
    wake: Option<Instant>,
}

impl Context {
    pub(super) fn new(now: Instant, mode: Mode, identity: Identity, seed: [u8; 32]) -> Self {
        Self {
            now,
            clock: ServiceClock::new(now),
            rng: StdRng::from_seed(seed),
            mode,
            identity,
            local_addresses: Vec::new(),
            gate: Gate::default(),
            transmits: VecDeque::new(),
            outputs: VecDeque::new(),
            wake: None,
        }
    }

    /// Moves time on. Callers on different threads may arrive out of order, so it never moves back.
    pub(super) fn at(&mut self, now: Instant) -> &mut Self {
        self.now = self.now.max(now);
        self
    }

    pub(super) fn service_now(&self) -> Timestamp {
        self.clock.read(self.now)
    }

    pub(super) fn transmit(&mut self, to: SocketAddr, bytes: Vec<u8>) {
        self.transmits.push_back(Transmit { to, ttl: None, bytes });
    }

    pub(super) fn emit(&mut self, event: Event) {
        self.outputs.push_back(Output::Event(event));
    }

    /// Says whether `deadline` has come, and if not, asks to be polled then.
    pub(super) fn reached(&mut self, deadline: Instant) -> bool {
        if deadline > self.now {
            self.wake = Some(self.wake.map_or(deadline, |wake| wake.min(deadline)));
        }
        deadline <= self.now
    }

    /// Says whether `timer` has come, and if so, sets it `interval` ahead.
    pub(super) fn tick(&mut self, timer: &mut Instant, interval: Duration) -> bool {
        let due = self.reached(*timer);
        if due {
            *timer = self.now + interval;
            self.reached(*timer);
        }
        due
    }

    pub(super) fn take_wake(&mut self) -> Option<Instant> {
        self.wake.take()
    }
}
