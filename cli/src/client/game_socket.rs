//! The tunnel's local end: a UDP socket that an unmodified game talks to.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Once,
};

use muster_shared::limits::GAME_DATAGRAM_BYTES;
use socket2::{Domain, Socket, Type};
use tokio::net::UdpSocket;

/// Room for a game's bursts while the tunnel is not scheduled. The kernel caps it at `net.core.rmem_max`.
const SOCKET_BUFFER_BYTES: usize = 4 << 20;

/// One byte more than the limit, so that a datagram which fills it is known to be too large.
pub(super) type Buffer = [u8; GAME_DATAGRAM_BYTES + 1];
pub(super) const EMPTY: Buffer = [0; _];

pub(super) struct GameSocket(UdpSocket);

impl GameSocket {
    /// For a game client to send to.
    pub(super) fn listen(address: SocketAddr) -> io::Result<Self> {
        UdpSocket::from_std(bound(address)?.into()).map(Self)
    }

    /// Stands for one player at `server`, and hears nobody else.
    pub(super) fn towards(server: SocketAddr) -> io::Result<Self> {
        let any =
            if server.is_ipv4() { IpAddr::from(Ipv4Addr::UNSPECIFIED) } else { Ipv6Addr::UNSPECIFIED.into() };
        let socket = bound(SocketAddr::new(any, 0))?;
        socket.connect(&server.into())?;
        UdpSocket::from_std(socket.into()).map(Self)
    }

    pub(super) fn address(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }

    /// The next datagram that fits the tunnel, and its source. Cancel-safe.
    pub(super) async fn receive(&self, buffer: &mut Buffer) -> (usize, SocketAddr) {
        static TOO_LARGE: Once = Once::new();
        loop {
            match self.0.recv_from(buffer).await {
                Ok((length, source)) if length <= GAME_DATAGRAM_BYTES => return (length, source),
                Ok(_) => TOO_LARGE.call_once(|| {
                    tracing::warn!(
                        "dropping the game's datagrams of more than {GAME_DATAGRAM_BYTES} bytes; lower its MTU"
                    );
                }),
                Err(error) => note_refusal(&error),
            }
        }
    }

    /// Sends as UDP does: a datagram that cannot be delivered is lost.
    pub(super) async fn send(&self, bytes: &[u8], to: SocketAddr) {
        // The ICMP answer to an earlier datagram fails the next send, which deserves its own try.
        for _ in 0..2 {
            match self.0.send_to(bytes, to).await {
                Ok(_) => return,
                Err(error) => note_refusal(&error),
            }
        }
    }
}

fn bound(address: SocketAddr) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    socket.set_nonblocking(true)?;
    socket.set_recv_buffer_size(SOCKET_BUFFER_BYTES)?;
    socket.set_send_buffer_size(SOCKET_BUFFER_BYTES)?;
    socket.bind(&address.into())?;
    Ok(socket)
}

fn note_refusal(error: &io::Error) {
    static REFUSED: Once = Once::new();
    REFUSED
        .call_once(|| tracing::warn!("the game does not take datagrams ({error}); check that it is running"));
}
