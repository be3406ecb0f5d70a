//! The real mediator engine, on the backbone.

use std::{
    collections::BTreeSet,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
};

use muster_mediator::engine::{Collected, Engine, Link, Outbox, Settings, Verdict};
use muster_shared::{
    Epoch, RelayPolicy, Secret, SessionId, Timestamp,
    control::{Command, Event},
    http,
    wire::RelayHeader,
};
use rand::{RngExt, rngs::StdRng};

use super::{Packet, gateway, network::USUAL_TTL};

pub(super) const V4: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1)), 7701);
const V6: SocketAddr = SocketAddr::new(IpAddr::V6(Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 1)), 7701);
const OBSERVER: SocketAddr = SocketAddr::new(V4.ip(), 7702);
/// The size of each of the engine's tables.
const ROOM: usize = 256;

/// Whether the simulated mediator listens at `address`.
pub fn is_mediator(address: SocketAddr) -> bool {
    [V4, V6, OBSERVER].contains(&address)
}

pub(super) fn addresses(relay: RelayPolicy) -> http::Mediator {
    let bridges =
        if relay == RelayPolicy::Never { Vec::new() } else { gateway::URLS.map(String::from).into() };
    http::Mediator { addresses: vec![V4, V6], observers: vec![OBSERVER], bridges }
}

pub(super) struct Mediator {
    engine: Engine,
    epoch: Epoch,
    grant_key: Secret,
    out: Collected,
    seen: BTreeSet<SessionId>,
}

impl Mediator {
    pub(super) fn new(rng: &mut StdRng) -> Self {
        Self::with_key(Secret::random(rng), rng)
    }

    fn with_key(grant_key: Secret, rng: &mut StdRng) -> Self {
        let epoch = Epoch::random(rng);
        let mut settings = Settings::new(epoch, grant_key.clone(), ROOM, ROOM, ROOM);
        settings.observers = vec![OBSERVER];
        let engine = Engine::new(settings, rng.random());
        Self { engine, epoch, grant_key, out: Collected::default(), seen: BTreeSet::new() }
    }

    /// Only the grant key outlives a crash.
    pub(super) fn restart(&mut self, rng: &mut StdRng) {
        *self = Self::with_key(self.grant_key.clone(), rng);
    }

    pub(super) fn epoch(&self) -> Epoch {
        self.epoch
    }

    pub(super) fn has_seen(&self, session: SessionId) -> bool {
        self.seen.contains(&session)
    }

    /// Returns the engine's answer to the command.
    pub(super) fn apply(&mut self, now: Timestamp, command: Command) -> Option<Event> {
        self.out.events.clear();
        self.engine.apply(now, command, &mut self.out);
        self.out.events.pop()
    }

    pub(super) fn receive(&mut self, now: Timestamp, packet: &Packet) {
        let link = Link { peer: packet.from, local: packet.to };
        if let Verdict::Forward(onward) = self.engine.receive(now, link, &packet.bytes, &mut self.out) {
            self.out.send(onward, &packet.bytes[RelayHeader::BYTES..]);
        }
        for event in self.out.events.drain(..) {
            if let Event::PresenceSeen { session, .. } = event {
                self.seen.insert(session);
            }
        }
    }

    pub(super) fn next_deadline(&self) -> Option<Timestamp> {
        self.engine.next_deadline()
    }

    pub(super) fn expire(&mut self, now: Timestamp) {
        if self.next_deadline().is_some_and(|deadline| deadline <= now) {
            self.engine.expire(now, &mut self.out);
        }
    }

    pub(super) fn take_packets(&mut self) -> impl Iterator<Item = Packet> {
        let packet =
            |(link, bytes): (Link, _)| Packet { from: link.local, to: link.peer, ttl: USUAL_TTL, bytes };
        self.out.datagrams.drain(..).map(packet)
    }
}
