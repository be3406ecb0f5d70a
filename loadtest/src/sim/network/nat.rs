//! One NAT, after Linux's connection tracking: a table of flows, each with its own public port and timer.

use std::{
    collections::BTreeMap,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    time::Duration,
};

use rand::{RngExt, rngs::StdRng};

const FIRST_PORT: u16 = 1024;
/// Linux gives a flow its long time-out once it has had a reply and is still in use at this age.
const STREAM_AGE: Duration = Duration::from_secs(2);
const LOWEST: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::UNSPECIFIED), 0);

/// How a NAT picks the public port of a new flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Allocation {
    /// The port that the socket last had, unless that clashes with another flow.
    Stable,
    /// The next port, for each destination.
    Sequential,
    /// Any free port, for each destination.
    Random,
}

/// Whom a NAT lets in at a public port, the most open first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Filtering {
    /// Anyone.
    Open,
    /// Any port of an address that was sent to.
    Address,
    /// Only an address and port that was sent to.
    AddressAndPort,
}

/// What sets one NAT apart from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Behaviour {
    /// How it maps.
    pub allocation: Allocation,
    /// How it filters.
    pub filtering: Filtering,
    /// Whether a datagram that it turns away still makes a flow, which a later one from inside clashes with.
    pub tracks_strangers: bool,
    /// Whether its public address can be reached from inside.
    pub hairpin: bool,
    /// How long it keeps an idle flow.
    pub flow_timeout: Duration,
    /// How long it keeps an idle flow that has been in use both ways.
    pub stream_timeout: Duration,
}

impl Behaviour {
    /// A NAT with Linux's time-outs and no hairpin, which drops what it does not expect.
    pub const fn new(allocation: Allocation, filtering: Filtering) -> Self {
        let (flow_timeout, stream_timeout) = (Duration::from_secs(30), Duration::from_secs(120));
        Self { allocation, filtering, tracks_strangers: false, hairpin: false, flow_timeout, stream_timeout }
    }
}

/// A public port and a remote endpoint.
type Key = (u16, SocketAddr);

struct Flow {
    /// `None` if a stranger made the flow, which then ends at the router itself.
    inside: Option<SocketAddr>,
    born: Duration,
    /// Whether it has been used outwards, and inwards.
    used: [bool; 2],
    expires: Duration,
}

pub(super) struct Nat {
    pub(super) behaviour: Behaviour,
    pub(super) address: IpAddr,
    flows: BTreeMap<Key, Flow>,
    ports: BTreeMap<(SocketAddr, SocketAddr), u16>,
    /// Each inside socket's newest public port.
    newest: BTreeMap<SocketAddr, u16>,
    counter: u16,
    keeps_ports: bool,
}

impl Nat {
    pub(super) fn new(behaviour: Behaviour, address: IpAddr, rng: &mut StdRng) -> Self {
        let (flows, ports, newest) = Default::default();
        let counter = rng.random_range(FIRST_PORT..50_000);
        Self { behaviour, address, flows, ports, newest, counter, keeps_ports: true }
    }

    /// Forgets every flow, and gives each socket another port from now on.
    pub(super) fn reset(&mut self, rng: &mut StdRng) {
        *self = Self { keeps_ports: false, ..Self::new(self.behaviour, self.address, rng) };
    }

    /// Returns the source as it is seen outside.
    pub(super) fn outbound(
        &mut self,
        now: Duration,
        from: SocketAddr,
        to: SocketAddr,
        rng: &mut StdRng,
    ) -> SocketAddr {
        let is_ours = |port: &u16| self.live(now, (*port, to)).is_some_and(|flow| flow.inside == Some(from));
        let port = self.ports.get(&(from, to)).copied().filter(is_ours).unwrap_or_else(|| {
            let port = self.allocate(now, from, to, rng);
            self.newest.insert(from, port);
            self.open(now, (port, to), Some(from));
            port
        });
        self.touch(now, (port, to), false);
        SocketAddr::new(self.address, port)
    }

    /// Returns the destination inside, if the datagram is let in.
    pub(super) fn inbound(&mut self, now: Duration, from: SocketAddr, port: u16) -> Option<SocketAddr> {
        if self.live(now, (port, from)).is_none() {
            let inside = self.admits(now, from, port);
            if inside.is_none() && !self.behaviour.tracks_strangers {
                return None;
            }
            self.open(now, (port, from), inside);
        }
        self.touch(now, (port, from), true)
    }

    fn admits(&self, now: Duration, from: SocketAddr, port: u16) -> Option<SocketAddr> {
        let passes = |remote: SocketAddr| match self.behaviour.filtering {
            Filtering::Open => true,
            Filtering::Address => remote.ip() == from.ip(),
            Filtering::AddressAndPort => false,
        };
        self.at_port(now, port).filter(|(remote, _)| passes(*remote)).find_map(|(_, flow)| flow.inside)
    }

    fn allocate(&mut self, now: Duration, from: SocketAddr, to: SocketAddr, rng: &mut StdRng) -> u16 {
        if self.behaviour.allocation == Allocation::Stable {
            let in_use = |port: &u16| self.at_port(now, *port).any(|(_, flow)| flow.inside == Some(from));
            let wanted = self.newest.get(&from).copied().filter(in_use);
            let wanted = wanted.or(self.keeps_ports.then_some(from.port()));
            if let Some(port) = wanted.filter(|port| self.live(now, (*port, to)).is_none()) {
                return port;
            }
        }
        loop {
            self.counter = match self.behaviour.allocation {
                Allocation::Sequential => self.counter.checked_add(1).unwrap_or(FIRST_PORT),
                _ => rng.random_range(FIRST_PORT..=u16::MAX),
            };
            if self.at_port(now, self.counter).next().is_none() {
                return self.counter;
            }
        }
    }

    fn open(&mut self, now: Duration, (port, remote): Key, inside: Option<SocketAddr>) {
        self.flows.insert((port, remote), Flow { inside, born: now, used: [false; 2], expires: now });
        self.ports.extend(inside.map(|inside| ((inside, remote), port)));
    }

    fn touch(&mut self, now: Duration, key: Key, inwards: bool) -> Option<SocketAddr> {
        let flow = self.flows.get_mut(&key)?;
        flow.used[usize::from(inwards)] = true;
        let is_stream = flow.used == [true; 2] && now >= flow.born + STREAM_AGE;
        flow.expires =
            now + if is_stream { self.behaviour.stream_timeout } else { self.behaviour.flow_timeout };
        flow.inside
    }

    fn live(&self, now: Duration, key: Key) -> Option<&Flow> {
        self.flows.get(&key).filter(|flow| now < flow.expires)
    }

    fn at_port(&self, now: Duration, port: u16) -> impl Iterator<Item = (SocketAddr, &Flow)> {
        let flows = self.flows.range((port, LOWEST)..).take_while(move |((at, _), _)| *at == port);
        flows.filter(move |(_, flow)| now < flow.expires).map(|((_, remote), flow)| (*remote, flow))
    }
}
