//! One connection's UDP sockets, which deal with the listed mediators and nobody else.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    task::{Context, Poll, ready},
};

use muster_shared::{gateway::BridgeTarget, wire::canonical};
use socket2::{Domain, SockRef, Socket, Type};
use tokio::{io::ReadBuf, net::UdpSocket};

use super::counters::Loss;

#[derive(Default)]
pub(super) struct Outlet {
    /// IPv4, then IPv6. Each is opened when it is first needed.
    sockets: [Option<UdpSocket>; 2],
    /// The mediators sent to, each under the name that the player last gave it.
    used: Vec<BridgeTarget>,
}

impl Outlet {
    pub(super) const FAMILIES: usize = 2;

    pub(super) fn send(
        &mut self,
        datagram: &[u8],
        to: SocketAddr,
        listed: &[BridgeTarget],
    ) -> Result<(), Loss> {
        // Those in use come first, so that a datagram costs no more in a larger fleet.
        let mut known = self.used.iter().chain(listed);
        let target = *known.find(|target| target.advertised == to).ok_or(Loss::UnknownMediator)?;
        match self.used.iter_mut().find(|used| used.send_to == target.send_to) {
            Some(used) => *used = target,
            None => self.used.push(target),
        }
        let socket = match &mut self.sockets[usize::from(target.send_to.is_ipv6())] {
            Some(socket) => socket,
            none => none.insert(open(target.send_to).map_err(|_| Loss::SendFailed)?),
        };
        // Not tokio's `try_send_to`, which refuses until the reactor has seen a new socket.
        SockRef::from(&*socket)
            .send_to(datagram, &target.send_to.into())
            .map(drop)
            .map_err(|_| Loss::SendFailed)
    }

    /// Stops hearing the mediators that are no longer listed.
    pub(super) fn keep_to(&mut self, listed: &[BridgeTarget]) {
        self.used.retain(|used| listed.contains(used));
    }

    /// Reads one datagram, and gives its mediator's name unless it is a stranger's.
    pub(super) fn poll_receive(
        &self,
        family: usize,
        buffer: &mut ReadBuf<'_>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<SocketAddr>> {
        let Some(socket) = &self.sockets[family] else { return Poll::Pending };
        let from = ready!(socket.poll_recv_from(cx, buffer)).ok().map(canonical);
        Poll::Ready(self.used.iter().find(|used| Some(used.send_to) == from).map(|used| used.advertised))
    }
}

fn open(towards: SocketAddr) -> io::Result<UdpSocket> {
    let any = if towards.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = Socket::new(Domain::for_address(towards), Type::DGRAM, None)?;
    socket.bind(&SocketAddr::new(any, 0).into())?;
    socket.set_nonblocking(true)?;
    UdpSocket::from_std(socket.into())
}
