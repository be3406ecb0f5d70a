//! The SDK's own UDP socket.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
};

use muster_shared::Outcome;
use socket2::{Domain, SockRef, Type};
use tokio::{net::UdpSocket, runtime};

use crate::{Error, Transmit};

/// Holds a burst from many peers. The system may grant less.
const BUFFER_BYTES: usize = 4 << 20;

pub(crate) struct Socket {
    socket: UdpSocket,
    local: SocketAddr,
}

impl Socket {
    /// Without an address, binds both families, or IPv4 alone on a machine that has no IPv6.
    pub(crate) fn bind(address: Option<SocketAddr>, runtime: &runtime::Handle) -> Result<Self, Error> {
        let _entered = runtime.enter();
        let bound = match address {
            Some(address) => Self::open(address),
            None => Self::open((Ipv6Addr::UNSPECIFIED, 0).into())
                .or_else(|_| Self::open((Ipv4Addr::UNSPECIFIED, 0).into())),
        };
        bound.map_err(|error| {
            let place = address.map(|address| format!(" to {address}")).unwrap_or_default();
            Error::new(Outcome::InvalidRequest, format!("cannot bind a UDP socket{place}: {error}"))
        })
    }

    fn open(address: SocketAddr) -> io::Result<Self> {
        let socket = socket2::Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
        if address.is_ipv6() {
            socket.set_only_v6(false)?;
        }
        let _ = (socket.set_recv_buffer_size(BUFFER_BYTES), socket.set_send_buffer_size(BUFFER_BYTES));
        socket.set_nonblocking(true)?;
        socket.bind(&address.into())?;
        let socket = UdpSocket::from_std(socket.into())?;
        Ok(Self { local: socket.local_addr()?, socket })
    }

    pub(crate) fn local_address(&self) -> SocketAddr {
        self.local
    }

    /// A datagram that cannot be sent is lost like any other, so errors are not the caller's concern.
    pub(super) fn send(&self, transmit: &Transmit) {
        let to = match (transmit.to.ip(), self.local) {
            (IpAddr::V4(ip), SocketAddr::V6(_)) => {
                SocketAddr::new(ip.to_ipv6_mapped().into(), transmit.to.port())
            }
            _ => transmit.to,
        };
        let _ = SockRef::from(&self.socket).send_to(&transmit.bytes, &to.into());
    }

    /// Errors are passed over: they report an earlier send, as Windows does when a peer has vanished.
    pub(super) async fn receive(&self, buffer: &mut [u8]) -> (usize, SocketAddr) {
        loop {
            if let Ok(received) = self.socket.recv_from(buffer).await {
                return received;
            }
        }
    }
}
