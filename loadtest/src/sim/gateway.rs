//! The gateway's bridge, beside the mediator. A WebSocket is delayed as datagrams are, and loses nothing.

use std::{
    collections::BTreeMap,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    time::Duration,
};

use muster_sdk::node::{BridgeNews, BridgeOrder};

use super::{Packet, Player, agenda::Agenda, mediator, network::USUAL_TTL};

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

/// What has crossed a WebSocket.
pub(super) enum Crossed {
    ToMediator(Packet),
    ToPlayer(Player, BridgeNews),
}

struct Connection {
    player: Player,
    delay: Duration,
    open: bool,
}

#[derive(Default)]
pub(super) struct Gateway {
    state: Bridges,
    /// By the port that the mediator sees.
    connections: BTreeMap<u16, Connection>,
    in_flight: Agenda<(u16, Crossed)>,
    /// When each WebSocket was asked for.
    pub(super) dialled: Vec<Duration>,
}

impl Gateway {
    pub(super) fn obey(&mut self, now: Duration, player: Player, delay: Duration, order: BridgeOrder) {
        let own = self.connections.iter().find(|(_, connection)| connection.player == player);
        match (order, own.map(|(port, connection)| (*port, connection.open))) {
            (BridgeOrder::Open(url), None) => self.open(now, player, delay, &url),
            (BridgeOrder::Send(bytes), Some((port, true))) => {
                let from = SocketAddr::new(GATEWAY, port);
                let packet = Packet { from, to: mediator::V4, ttl: USUAL_TTL, bytes };
                self.in_flight.add(now + delay, (port, Crossed::ToMediator(packet)));
            }
            (BridgeOrder::Send(_), Some(_)) => {}
            (BridgeOrder::Close, Some((port, _))) => drop(self.connections.remove(&port)),
            (order, _) => panic!("a node has one WebSocket at a time, and uses no other: {order:?}"),
        }
    }

    fn open(&mut self, now: Duration, player: Player, delay: Duration, url: &str) {
        self.dialled.push(now);
        let port = 1024 + self.dialled.len() as u16;
        let news = match self.state {
            Bridges::Down => Some(BridgeNews::Closed),
            Bridges::FirstSilent if url == URLS[0] => None,
            _ => Some(BridgeNews::Opened),
        };
        self.connections.insert(port, Connection { player, delay, open: news == Some(BridgeNews::Opened) });
        if let Some(news) = news {
            self.in_flight.add(now + delay * OPENING_TRIPS, (port, Crossed::ToPlayer(player, news)));
        }
    }

    /// Every connection ends.
    pub(super) fn restart(&mut self, now: Duration, state: Bridges) {
        self.state = state;
        for (port, Connection { player, delay, open }) in &mut self.connections {
            *open = false;
            self.in_flight.add(now + *delay, (*port, Crossed::ToPlayer(*player, BridgeNews::Closed)));
        }
    }

    /// Takes in a datagram from the mediator.
    pub(super) fn receive(&mut self, now: Duration, packet: Packet) {
        let port = packet.to.port();
        if let Some(Connection { player, delay, open: true }) = self.connections.get(&port) {
            let news = BridgeNews::Received(packet.bytes);
            self.in_flight.add(now + *delay, (port, Crossed::ToPlayer(*player, news)));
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
