//! What every part of a node is handed: the time, randomness, and the queues to the driver.

use std::{
    collections::VecDeque,
    net::SocketAddr,
    time::{Duration, Instant},
};

use muster_shared::{Mapping, Timestamp};
use rand::{SeedableRng, rngs::StdRng};

use super::{
    Mode, Output, SocketId, Transmit,
    clock::ServiceClock,
    gate::Gate,
    sounding::Sounding,
    uplink::{Door, Uplink},
};
use crate::{Event, Identity};

/// Two links' worth of the many-socket method, which leaves a game room under a limit of 1,024 files.
const MOST_SOCKETS: usize = 512;
/// The spacing of random probes over all links, so that a rush of players cannot flood a host's own router.
const SPRAY_SPACING: Duration = Duration::from_micros(250);
const SPRAY_BURST: Duration = Duration::from_millis(20);

pub(super) struct Context {
    pub(super) now: Instant,
    pub(super) clock: ServiceClock,
    pub(super) rng: StdRng,
    pub(super) mode: Mode,
    pub(super) identity: Identity,
    pub(super) local_addresses: Vec<SocketAddr>,
    pub(super) gate: Gate,
    pub(super) sounding: Sounding,
    pub(super) uplink: Uplink,
    pub(super) probes_mtu: bool,
    last_socket: SocketId,
    open_sockets: usize,
    sprayed_until: Instant,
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
            sounding: Sounding::default(),
            uplink: Uplink::default(),
            probes_mtu: false,
            last_socket: SocketId::MAIN,
            open_sockets: 0,
            sprayed_until: now,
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

    pub(super) fn mapping(&self) -> Mapping {
        if self.uplink.bridged().is_some() { Mapping::Blocked } else { self.sounding.mapping() }
    }

    /// Sends to a mediator.
    pub(super) fn transmit(&mut self, to: Door, bytes: Vec<u8>) {
        match to.bridge {
            Some(bridge) => self.uplink.lines.send(bridge, to.address, &bytes, self.now),
            None => self.transmits.push_back(Transmit {
                socket: SocketId::MAIN,
                to: to.address,
                ttl: None,
                bytes,
            }),
        }
    }

    /// Notes that the way by `door` works in both directions.
    pub(super) fn answered(&mut self, door: Door) {
        self.uplink.answered(door.bridge, self.now, &mut self.rng);
    }

    pub(super) fn open_socket(&mut self) -> Option<SocketId> {
        if self.open_sockets == MOST_SOCKETS {
            return None;
        }
        self.open_sockets += 1;
        self.last_socket = SocketId(self.last_socket.0.checked_add(1).unwrap_or(1));
        self.outputs.push_back(Output::OpenSocket(self.last_socket));
        Some(self.last_socket)
    }

    pub(super) fn close_socket(&mut self, socket: SocketId) {
        self.open_sockets -= 1;
        self.outputs.push_back(Output::CloseSocket(socket));
    }

    /// Says whether `count` random probes may be sent now, and if so, counts them.
    pub(super) fn may_spray(&mut self, count: usize) -> bool {
        let allowed = self.sprayed_until <= self.now + SPRAY_BURST;
        if allowed {
            self.sprayed_until = self.sprayed_until.max(self.now) + SPRAY_SPACING * count as u32;
        }
        allowed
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
