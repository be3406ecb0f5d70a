//! A bounded pool of sockets that many peers share. A notice finds its peer by its capability.

use std::{
    collections::HashMap,
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
};

use muster_shared::{CapabilityId, limits::PROBED_DATAGRAM_BYTES, wire::Envelope};
use parking_lot::Mutex;
use socket2::SockRef;
use tokio::{net::UdpSocket, sync::mpsc};

/// A datagram and its source.
type Arrival = (Vec<u8>, SocketAddr);

pub(super) struct Switchboard {
    sockets: Vec<UdpSocket>,
    lines: Mutex<HashMap<CapabilityId, mpsc::UnboundedSender<Arrival>>>,
}

impl Switchboard {
    pub(super) fn bind(count: usize, mediator: SocketAddr) -> io::Result<Self> {
        let any =
            if mediator.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
        let scout = std::net::UdpSocket::bind(SocketAddr::new(any, 0))?;
        let ip = scout.connect(mediator).and_then(|()| scout.local_addr())?.ip();
        let bind = |_| {
            let socket = std::net::UdpSocket::bind((ip, 0))?;
            socket.set_nonblocking(true).and_then(|()| UdpSocket::from_std(socket))
        };
        Ok(Self { sockets: (0..count).map(bind).collect::<Result<_, _>>()?, lines: Mutex::default() })
    }

    /// Passes on what arrives at one socket, for ever.
    pub(super) async fn attend(self: Arc<Self>, socket: usize) {
        let mut buffer = [0; PROBED_DATAGRAM_BYTES];
        loop {
            if let Ok((length, from)) = self.sockets[socket].recv_from(&mut buffer).await
                && let Ok(envelope) = Envelope::parse(&buffer[..length])
                && let Some(line) = self.lines.lock().get(&envelope.capability())
            {
                let _ = line.send((buffer[..length].to_vec(), from));
            }
        }
    }

    pub(super) fn line(self: &Arc<Self>, socket: usize, capability: CapabilityId) -> Line {
        let (sender, arrivals) = mpsc::unbounded_channel();
        self.lines.lock().insert(capability, sender);
        Line { board: self.clone(), socket, capability, arrivals }
    }

    /// A datagram that cannot be sent is lost, as on any network.
    pub(super) fn send(&self, socket: usize, bytes: &[u8], to: SocketAddr) {
        let _ = SockRef::from(&self.sockets[socket]).send_to(bytes, &to.into());
    }

    pub(super) fn into_sockets(self) -> io::Result<Vec<std::net::UdpSocket>> {
        self.sockets.into_iter().map(UdpSocket::into_std).collect()
    }
}

/// One capability's use of one socket.
pub(super) struct Line {
    board: Arc<Switchboard>,
    socket: usize,
    capability: CapabilityId,
    pub(super) arrivals: mpsc::UnboundedReceiver<Arrival>,
}

impl Line {
    pub(super) fn send(&self, bytes: &[u8], to: SocketAddr) {
        self.board.send(self.socket, bytes, to);
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.board.lines.lock().remove(&self.capability);
    }
}
