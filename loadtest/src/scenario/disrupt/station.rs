//! A game on its own socket, with the whole SDK behind it. It admits whoever shows a good ticket.

use std::{
    io,
    net::{IpAddr, SocketAddr, UdpSocket},
    time::{Duration, Instant},
};

use muster_sdk::{Event, Origin, PeerId, SharedSocket};
use muster_shared::limits::PROBED_DATAGRAM_BYTES;

use super::stream::DATAGRAM_BYTES;

const SHOW_AGAIN: Duration = Duration::from_millis(100);

pub(super) struct Station {
    pub(super) socket: UdpSocket,
    pub(super) sdk: SharedSocket,
    /// The host, the ticket, and when to show it next.
    showing: Option<(PeerId, Vec<u8>, Instant)>,
}

impl Station {
    pub(super) fn bind(ip: IpAddr, start: impl FnOnce(SocketAddr) -> SharedSocket) -> io::Result<Self> {
        let socket = UdpSocket::bind((ip, 0))?;
        socket.set_nonblocking(true)?;
        Ok(Self { sdk: start(socket.local_addr()?), socket, showing: None })
    }

    /// Takes in one datagram, and says whether there was one.
    pub(super) fn read(&mut self) -> bool {
        let mut buffer = [0; PROBED_DATAGRAM_BYTES + 1];
        let received = self.socket.recv_from(&mut buffer);
        received.map(|(length, from)| self.sdk.receive(from, &buffer[..length])).is_ok()
    }

    /// Passes on every event that is not about tickets, and sends what is waiting.
    pub(super) fn turn(&mut self, now: Instant, mut hear: impl FnMut(Event)) {
        while let Some(event) = self.sdk.poll_event() {
            match event {
                Event::ShowTicket { peer, ticket, .. } => self.showing = Some((peer, ticket, now)),
                Event::Datagram { peer, bytes } if bytes.len() != DATAGRAM_BYTES => {
                    // A repeat is refused as spent.
                    let _ = self.sdk.redeem(Origin::Peer(peer), &bytes);
                }
                event => {
                    self.showing.take_if(|_| matches!(event, Event::Connected { .. } | Event::Failed(_)));
                    hear(event);
                }
            }
        }
        if let Some((host, ticket, due)) = self.showing.as_mut().filter(|(.., due)| *due <= now) {
            *due = now + SHOW_AGAIN;
            let _ = self.sdk.send(*host, ticket);
        }
        self.flush();
    }

    /// Tells the peers. Dropping it then waits for the API to be told.
    pub(super) fn close(&mut self) {
        self.sdk.close();
        self.flush();
    }

    fn flush(&mut self) {
        while let Some(transmit) = self.sdk.poll_transmit() {
            let _ = self.socket.send_to(&transmit.bytes, transmit.to);
        }
    }
}
