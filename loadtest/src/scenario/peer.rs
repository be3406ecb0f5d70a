//! The SDK's state machine on a real UDP socket, with no thread or queue of its own.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    time::{Duration, Instant},
};

use muster_sdk::{
    Identity,
    node::{Mode, Node, Output},
};
use muster_shared::{http::Mediator, limits::PROBED_DATAGRAM_BYTES, wire::is_local_candidate};
use socket2::SockRef;
use tokio::{net::UdpSocket, time::timeout_at};

/// How long to sleep when the node has no deadline.
const IDLE: Duration = Duration::from_secs(3600);

/// This machine's address on the way to `mediator`. Finding it sends nothing.
pub(super) fn local_ip(mediator: &Mediator) -> io::Result<IpAddr> {
    let route = |to: &SocketAddr| {
        let any: IpAddr =
            if to.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
        let socket = std::net::UdpSocket::bind((any, 0))?;
        socket.connect(to).and_then(|()| socket.local_addr())
    };
    let unreachable = || io::Error::other(format!("no route to the mediator at {:?}", mediator.addresses));
    mediator.addresses.iter().find_map(|to| route(to).ok()).map(|local| local.ip()).ok_or_else(unreachable)
}

pub(super) struct Peer {
    pub(super) node: Node,
    socket: UdpSocket,
}

impl Peer {
    pub(super) async fn bind(ip: IpAddr, identity: Identity) -> io::Result<Self> {
        let socket = UdpSocket::bind((ip, 0)).await?;
        let mut node = Node::new(Instant::now(), Mode::Managed, identity, rand::random());
        // Both peers are on this machine, and the router in front of it may not hairpin.
        let local = socket.local_addr()?;
        node.set_local_addresses(is_local_candidate(local).then_some(local).into_iter().collect());
        Ok(Self { node, socket })
    }

    /// Sends, receives and keeps time until the node has something to say. Cancel-safe.
    pub(super) async fn next(&mut self) -> Output {
        let mut buffer = [0; PROBED_DATAGRAM_BYTES + 1];
        loop {
            self.flush();
            if let Some(output) = self.node.poll_output() {
                return output;
            }
            let deadline = self.node.next_deadline().unwrap_or_else(|| Instant::now() + IDLE);
            let received = timeout_at(deadline.into(), self.socket.recv_from(&mut buffer)).await;
            let now = Instant::now();
            if let Ok(Ok((length, from))) = received {
                self.node.receive(now, from, &buffer[..length]);
            }
            if now >= deadline {
                self.node.advance(now);
            }
        }
    }

    /// Tells the other peers that this one is leaving.
    pub(super) fn close(&mut self) {
        self.node.close(Instant::now());
        self.flush();
    }

    /// A datagram that cannot be sent is lost, as on any network, and the node repeats it.
    fn flush(&mut self) {
        while let Some(transmit) = self.node.poll_transmit() {
            let _ = SockRef::from(&self.socket).send_to(&transmit.bytes, &transmit.to.into());
        }
    }
}
