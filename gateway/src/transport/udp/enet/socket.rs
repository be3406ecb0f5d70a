//! ENet's port. It answers from the local address that was reached, as a player's NAT demands.

use std::{
    io::{self, IoSliceMut},
    net::{IpAddr, SocketAddr},
};

use quinn::udp::{RecvMeta, Transmit, UdpSocketState};
use tokio::{io::Interest, net::UdpSocket};

/// The two ends of a datagram.
#[derive(Clone, Copy)]
pub(super) struct Path {
    pub(super) remote: SocketAddr,
    local: Option<IpAddr>,
}

pub(super) struct Socket {
    udp: UdpSocket,
    state: UdpSocketState,
}

impl Socket {
    pub(super) fn new(udp: std::net::UdpSocket) -> io::Result<Self> {
        let state = UdpSocketState::new((&udp).into())?;
        Ok(Self { udp: UdpSocket::from_std(udp)?, state })
    }

    /// Gives several datagrams where the kernel has joined them.
    pub(super) async fn receive<'a>(
        &self,
        buffer: &'a mut [u8],
    ) -> io::Result<(Path, impl Iterator<Item = &'a [u8]> + use<'a>)> {
        let mut meta = [RecvMeta::default()];
        let receive = || self.state.recv((&self.udp).into(), &mut [IoSliceMut::new(buffer)], &mut meta);
        self.udp.async_io(Interest::READABLE, receive).await?;
        let [RecvMeta { addr, dst_ip, len, stride, .. }] = meta;
        Ok((Path { remote: addr, local: dst_ip }, buffer[..len].chunks(stride.max(1))))
    }

    /// A datagram that the kernel does not take is lost like any other.
    pub(super) fn send(&self, path: Path, contents: &[u8]) {
        let transmit = Transmit {
            destination: path.remote,
            ecn: None,
            contents,
            segment_size: None,
            src_ip: path.local,
        };
        let _ = self.state.try_send((&self.udp).into(), &transmit);
    }
}
