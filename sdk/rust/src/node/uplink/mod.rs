//! How the mediator is reached: over UDP, or while that is silent, through a bridge.
//!
//! Silence alone only opens the bridge. Requests then go both ways, and the node counts as bridged once the
//! bridge has brought an answer and UDP has not. So a mediator that is down moves nobody.

mod dialler;
mod silence;

use std::{
    collections::VecDeque,
    net::{IpAddr, Ipv6Addr, SocketAddr},
    time::{Duration, Instant},
};

use rand::rngs::StdRng;

use self::{dialler::Dialler, silence::Silence};

/// Stands for the mediator as it is reached through the bridge. No datagram comes from port zero.
pub(super) const BRIDGE: SocketAddr = SocketAddr::new(IpAddr::V6(Ipv6Addr::UNSPECIFIED), 0);

const UDP_PATIENCE: Duration = Duration::from_secs(1);
/// For a bridge to open, and then for each answer through it.
const BRIDGE_PATIENCE: Duration = Duration::from_secs(3);
/// How often a bridged node asks whether UDP is back.
const TRIAL_INTERVAL: Duration = Duration::from_secs(2);
/// How long a bridge is kept after its last use, once UDP works.
const LINGER: Duration = Duration::from_secs(3);
/// The same while UDP does not. A host reports at least once a minute.
const IDLE: Duration = Duration::from_secs(70);

/// What a [`Node`](super::Node) needs done with its one WebSocket to a bridge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BridgeOrder {
    /// Connect to this URL, and report what follows with [`Node::bridge`](super::Node::bridge).
    Open(String),
    /// Send this as one binary message, or drop it if the connection is backed up.
    Send(Vec<u8>),
    /// Close the connection or give up opening it, and report nothing more of it.
    Close,
}

/// What became of the WebSocket that a [`BridgeOrder::Open`] asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BridgeNews {
    /// It is ready.
    Opened,
    /// A binary message came.
    Received(Vec<u8>),
    /// It ended, or could not be opened.
    Closed,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Line {
    #[default]
    Closed,
    Opening {
        since: Instant,
    },
    Open {
        used_at: Instant,
    },
}

/// Where one request is to go.
pub(super) struct Ways {
    pub(super) udp: bool,
    pub(super) bridge: bool,
}

#[derive(Default)]
pub(super) struct Uplink {
    dialler: Dialler,
    line: Line,
    /// Counts the connections. The mediator sees each at another endpoint.
    connection: u32,
    udp: Silence,
    bridge: Silence,
    udp_is_silent: bool,
    bridged: bool,
    next_trial: Option<Instant>,
    changed: bool,
    pub(super) orders: VecDeque<BridgeOrder>,
}

impl Uplink {
    pub(super) fn set_bridges(&mut self, urls: &[String]) {
        self.dialler.set_urls(urls);
        if !self.has_bridges() {
            self.hang_up();
        }
    }

    pub(super) fn has_bridges(&self) -> bool {
        self.dialler.has_urls()
    }

    /// The connection that the mediator is reached by, unless that is UDP.
    pub(super) fn bridged(&self) -> Option<u32> {
        self.bridged.then_some(self.connection)
    }

    pub(super) fn connection(&self) -> u32 {
        self.connection
    }

    /// Says once that the way has changed, so that all who use it can follow.
    pub(super) fn take_change(&mut self) -> bool {
        std::mem::take(&mut self.changed)
    }

    /// Notes a request that the mediator must answer.
    pub(super) fn ask(&mut self, now: Instant, rng: &mut StdRng) -> Ways {
        self.udp_is_silent |= self.udp.ask(now, UDP_PATIENCE);
        if !self.udp_is_silent {
            return Ways { udp: true, bridge: false };
        }
        let stuck = match self.line {
            Line::Closed => false,
            Line::Opening { since } => now >= since + BRIDGE_PATIENCE,
            Line::Open { .. } => self.bridge.ask(now, BRIDGE_PATIENCE),
        };
        if stuck {
            self.fail(now, rng);
        }
        if let (Line::Closed, Some(url)) = (self.line, self.dialler.due(now)) {
            self.orders.push_back(BridgeOrder::Open(url.clone()));
            self.line = Line::Opening { since: now };
        }
        Ways { udp: !self.bridged, bridge: matches!(self.line, Line::Open { .. }) }
    }

    /// Notes a new, authentic answer from the mediator.
    pub(super) fn answered(&mut self, from: SocketAddr) {
        self.dialler.succeed();
        self.bridge.end();
        if from != BRIDGE {
            self.udp.end();
            self.udp_is_silent = false;
        }
        self.set_bridged(self.udp_is_silent && matches!(self.line, Line::Open { .. }));
    }

    fn set_bridged(&mut self, bridged: bool) {
        self.changed |= std::mem::replace(&mut self.bridged, bridged) != bridged;
    }

    /// Says whether to try UDP now.
    pub(super) fn take_trial(&mut self, now: Instant) -> bool {
        let due = self.bridged && self.next_trial <= Some(now);
        if due {
            self.next_trial = Some(now + TRIAL_INTERVAL);
        }
        due
    }

    pub(super) fn next_trial(&self) -> Option<Instant> {
        self.next_trial.filter(|_| self.bridged)
    }

    pub(super) fn send(&mut self, now: Instant, datagram: Vec<u8>) {
        if let Line::Open { used_at } = &mut self.line {
            *used_at = now;
            self.orders.push_back(BridgeOrder::Send(datagram));
        }
    }

    pub(super) fn opened(&mut self, now: Instant) {
        if matches!(self.line, Line::Opening { .. }) {
            (self.line, self.connection) = (Line::Open { used_at: now }, self.connection.wrapping_add(1));
            self.changed = true;
        }
    }

    pub(super) fn fail(&mut self, now: Instant, rng: &mut StdRng) {
        self.dialler.fail(now, rng);
        self.hang_up();
    }

    pub(super) fn hang_up(&mut self) {
        if std::mem::take(&mut self.line) != Line::Closed {
            self.orders.push_back(BridgeOrder::Close);
        }
        self.bridge.end();
        self.set_bridged(false);
    }

    /// When the bridge is closed for want of use.
    pub(super) fn deadline(&self) -> Option<Instant> {
        let Line::Open { used_at } = self.line else { return None };
        Some(used_at + if self.udp_is_silent { IDLE } else { LINGER })
    }

    pub(super) fn advance(&mut self, now: Instant) {
        if self.deadline().is_some_and(|deadline| deadline <= now) {
            self.hang_up();
        }
    }
}
