//! Two gateways' bridges, beside the mediators. A WebSocket is delayed as datagrams are, and loses nothing.

use std::{
    collections::BTreeMap,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    time::Duration,
};

use muster_sdk::node::{BridgeId, BridgeNews, BridgeOrder};
use muster_shared::wire::BridgeMessage;

use super::{
    Packet, Player,
    agenda::Agenda,
    mediator::{self, node_at},
    network::USUAL_TTL,
};

/// Where the mediator sees every bridged peer.
pub const GATEWAY: IpAddr = IpAddr::V4(Ipv4Addr::new(192, 0, 2, 2));
/// The first never answers if the gateway is [`Bridges::FirstSilent`].
pub(super) const URLS: [&str; 2] = ["ws://first.test/v1/bridge", "ws://second.test/v1/bridge"];
/// TCP's handshake and the upgrade, in trips one way.
const OPENING_TRIPS: u32 = 4;

/// How the service's bridges behave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Bridges {
    /// Both work.
    #[default]
    Up,
    /// The first neither accepts nor refuses.
    FirstSilent,
    /// Both refuse.
    Down,
}

/// A WebSocket, as its node knows it.
pub(super) type Line = (Player, BridgeId);

/// What has crossed a WebSocket.
pub(super) enum Crossed {
    ToMediator(Packet),
    ToPlayer(Line, BridgeNews),
}

struct Connection {
    line: Line,
    gateway: usize,
    delay: Duration,
    open: bool,
    /// What the player last called each node's mediator.
    names: BTreeMap<usize, SocketAddr>,
}

#[derive(Default)]
pub(super) struct Gateway {
    is_down: bool,
    pub(super) silent: [bool; URLS.len()],
    draining: [bool; URLS.len()],
    /// By the port that the mediator sees.
    connections: BTreeMap<u16, Connection>,
    in_flight: Agenda<(u16, Crossed)>,
    /// When each WebSocket was asked for.
    pub(super) dialled: Vec<Duration>,
}

impl Gateway {
    pub(super) fn obey(&mut self, now: Duration, line: Line, delay: Duration, order: BridgeOrder) {
        let own = self.connections.iter().find(|(_, connection)| connection.line == line);
        match (order, own.map(|(port, _)| *port)) {
            (BridgeOrder::Open(url), None) => self.open(now, line, delay, &url),
            (BridgeOrder::Send(message), Some(port)) => self.pass_on(now, port, &message),
            (BridgeOrder::Close, Some(port)) => drop(self.connections.remove(&port)),
            (order, _) => panic!("a node opens a WebSocket once, and uses no other: {order:?}"),
        }
    }

    fn open(&mut self, now: Duration, line: Line, delay: Duration, url: &str) {
        let others = self.connections.values().filter(|connection| connection.line.0 == line.0);
        assert!(others.count() < 2, "a node has at most two WebSockets");
        self.dialled.push(now);
        let port = 1024 + self.dialled.len() as u16;
        let gateway = URLS.iter().position(|known| *known == url).expect("a node dials only listed bridges");
        let (open, names) = (!self.is_down && !self.silent[gateway], BTreeMap::new());
        self.connections.insert(port, Connection { line, gateway, delay, open, names });
        let opened_at = now + delay * OPENING_TRIPS;
        if !self.silent[gateway] {
            let news = if open { BridgeNews::Opened } else { BridgeNews::Closed };
            self.in_flight.add(opened_at, (port, Crossed::ToPlayer(line, news)));
        }
        if self.draining[gateway] {
            self.tell(opened_at, port, BridgeMessage::Move);
        }
    }

    fn pass_on(&mut self, now: Duration, port: u16, message: &[u8]) {
        let Ok(BridgeMessage::Datagram { mediator, bytes }) = BridgeMessage::parse(message) else {
            panic!("a node sends only datagrams");
        };
        let node = node_at(mediator).expect("a node names only mediators");
        let works = |connection: &&mut Connection| connection.open && !self.silent[connection.gateway];
        if let Some(connection) = self.connections.get_mut(&port).filter(works) {
            connection.names.insert(node, mediator);
            let (from, [to, _]) = (SocketAddr::new(GATEWAY, port), mediator::listeners(node));
            let packet = Packet { from, to, ttl: USUAL_TTL, bytes: bytes.to_vec() };
            self.in_flight.add(now + connection.delay, (port, Crossed::ToMediator(packet)));
        }
    }

    /// Every connection ends.
    pub(super) fn restart(&mut self, now: Duration, state: Bridges) {
        (self.is_down, self.silent) = (state == Bridges::Down, [state == Bridges::FirstSilent, false]);
        self.draining = Default::default();
        for (port, Connection { line, delay, open, .. }) in &mut self.connections {
            *open = false;
            self.in_flight.add(now + *delay, (*port, Crossed::ToPlayer(*line, BridgeNews::Closed)));
        }
    }

    pub(super) fn drain(&mut self, now: Duration, gateway: usize) {
        self.draining[gateway] = true;
        let own = self.connections.iter().filter(|(_, connection)| connection.gateway == gateway);
        for port in own.map(|(port, _)| *port).collect::<Vec<_>>() {
            self.tell(now, port, BridgeMessage::Move);
        }
    }

    /// Takes in a datagram from a mediator.
    pub(super) fn receive(&mut self, now: Duration, packet: Packet) {
        let port = packet.to.port();
        let name = || self.connections.get(&port)?.names.get(&node_at(packet.from)?).copied();
        if let Some(mediator) = name() {
            self.tell(now, port, BridgeMessage::Datagram { mediator, bytes: &packet.bytes });
        }
    }

    fn tell(&mut self, now: Duration, port: u16, message: BridgeMessage<'_>) {
        let Connection { line, gateway, delay, open, .. } = self.connections[&port];
        if open && !self.silent[gateway] {
            let news = BridgeNews::Received(message.encode());
            self.in_flight.add(now + delay, (port, Crossed::ToPlayer(line, news)));
        }
    }

    pub(super) fn open_connections(&self) -> usize {
        self.connections.values().filter(|connection| connection.open).count()
    }

    pub(super) fn next_deadline(&self) -> Option<Duration> {
        self.in_flight.next_deadline()
    }

    /// What was sent before a close still reaches the mediator, but no more news reaches the player.
    pub(super) fn poll(&mut self, now: Duration) -> Option<Crossed> {
        loop {
            let (port, crossed) = self.in_flight.pop_due(now)?;
            if matches!(crossed, Crossed::ToMediator(_)) || self.connections.contains_key(&port) {
                return Some(crossed);
            }
        }
    }
}
