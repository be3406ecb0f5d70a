//! One player's ENet protocol state, with no I/O.
//!
//! Each player has a host of their own. A shared one would walk all of its peers for every event, on one core,
//! and hold no more than 4,095.

use std::{convert::Infallible, time::Duration};

use muster_shared::limits;
use rusty_enet::{Event, HostSettings, MTU_MAX, Packet, PacketReceived, PeerID, PeerState};
use tokio::time::Instant;

use super::{LARGEST_PACKET, screen::GAP_BYTES};
use crate::transport::udp::{IDLE, KEEP_ALIVE};

const PLAYER: PeerID = PeerID(0);
/// More than the screen lets wait. At its own limit the library would also refuse the packet that fills a gap.
const WAITING_BYTES: usize = LARGEST_PACKET.len() * (GAP_BYTES + LARGEST_PACKET[0]);

pub(super) struct Host(rusty_enet::Host<Tray>);

impl Host {
    /// A host that has read `connect`. Its clock reads `origin` at `began`.
    pub(super) fn accept(connect: &[u8], began: Instant, origin: Duration) -> Self {
        let settings = HostSettings {
            peer_limit: 1,
            channel_limit: LARGEST_PACKET.len(),
            time: Box::new(move || origin + began.elapsed()),
            // The seed makes only the ids of outgoing connections.
            seed: Some(0),
            ..HostSettings::default()
        };
        let mut host = rusty_enet::Host::new(Tray::default(), settings).expect("the limits are not zero");
        host.set_mtu(limits::DATAGRAM_BYTES as u16)
            .and_then(|()| host.set_maximum_waiting_data(WAITING_BYTES))
            .expect("the limits are in ENet's ranges");
        let mut host = Self(host);
        host.feed(connect.to_vec());
        host.service();
        let (player, idle_ms) = (host.0.peer_mut(PLAYER), IDLE.as_millis() as u32);
        player.set_timeout(0, idle_ms, idle_ms);
        player.set_ping_interval(KEEP_ALIVE.as_millis() as u32);
        host
    }

    /// Call `next_packet` until it gives nothing before feeding another.
    pub(super) fn feed(&mut self, datagram: Vec<u8>) {
        self.0.socket_mut().arrived = Some(datagram);
    }

    /// A packet and its channel.
    pub(super) fn next_packet(&mut self) -> Option<(u8, Packet)> {
        loop {
            let Ok(event) = self.0.service();
            if let Event::Receive { channel_id, packet, .. } = event? {
                return Some((channel_id, packet));
            }
        }
    }

    /// Runs the timers, and makes the datagrams that are due. Packets come only of what is fed.
    pub(super) fn service(&mut self) {
        self.next_packet();
    }

    pub(super) fn datagrams(&mut self) -> impl Iterator<Item = Vec<u8>> {
        self.0.socket_mut().leaving.drain(..)
    }

    /// A player who asked for one channel gets everything on it.
    pub(super) fn send(&mut self, channel: u8, packet: &Packet) {
        let player = self.0.peer_mut(PLAYER);
        let channel = if player.channel_count() > 1 { channel } else { 0 };
        // It fails only once the connection is ending, which `is_gone` will tell.
        let _ = player.send(channel, packet);
    }

    /// Disconnects once all that was sent is acknowledged.
    pub(super) fn close(&mut self, data: u32) {
        self.0.peer_mut(PLAYER).disconnect_later(data);
    }

    pub(super) fn abort(&mut self, data: u32) {
        self.0.peer_mut(PLAYER).disconnect_now(data);
    }

    pub(super) fn is_gone(&self) -> bool {
        self.0.peer(PLAYER).state() == PeerState::Disconnected
    }
}

/// What the library takes for its socket.
#[derive(Default)]
struct Tray {
    arrived: Option<Vec<u8>>,
    leaving: Vec<Vec<u8>>,
}

impl rusty_enet::Socket for Tray {
    type Address = ();
    type Error = Infallible;

    fn send(&mut self, (): (), datagram: &[u8]) -> Result<usize, Infallible> {
        self.leaving.push(datagram.to_vec());
        Ok(datagram.len())
    }

    fn receive(&mut self, buffer: &mut [u8; MTU_MAX]) -> Result<Option<((), PacketReceived)>, Infallible> {
        Ok(self.arrived.take().and_then(|datagram| {
            buffer.get_mut(..datagram.len())?.copy_from_slice(&datagram);
            Some(((), PacketReceived::Complete(datagram.len())))
        }))
    }
}
