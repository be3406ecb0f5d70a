//! The UDP sockets: one per worker on each address, with the kernel steering by shard.

use std::{
    io,
    net::{SocketAddr, UdpSocket},
    os::fd::{AsFd, BorrowedFd},
    thread,
    time::Duration,
};

use muster_shared::{limits::PROBED_DATAGRAM_BYTES, wire::SHARD_OFFSET};
use nix::sys::socket::{setsockopt, sockopt};
use socket2::{Domain, Type};

use super::{Received, encoding};
use crate::{
    StartError,
    engine::{DropReason, Link},
};

/// Rides out some milliseconds in which a worker is not scheduled. Memory is taken only as it fills.
const BUFFER_BYTES: usize = 4 << 20;
/// A killed process's ring holds its port for some 50 ms more, and longer on a busy machine.
const BIND_RETRIES: u32 = 150;
const BIND_PAUSE: Duration = Duration::from_millis(10);

/// One worker's socket on one address.
pub(crate) struct Socket {
    udp: UdpSocket,
    address: SocketAddr,
}

impl Socket {
    pub(crate) const fn address(&self) -> SocketAddr {
        self.address
    }

    /// Only a wildcard socket pays for packet information.
    pub(super) const fn is_wildcard(&self) -> bool {
        self.address.ip().is_unspecified()
    }

    /// The room that this socket's control messages need.
    pub(super) const fn control_bytes(&self) -> usize {
        if self.is_wildcard() { encoding::CONTROL_BYTES } else { 0 }
    }

    /// Whether a datagram can leave this socket from `local`.
    pub(super) fn serves(&self, local: SocketAddr) -> bool {
        local.port() == self.address.port()
            && local.is_ipv4() == self.address.is_ipv4()
            && (self.is_wildcard() || local.ip() == self.address.ip())
    }

    /// Reads what the kernel wrote of one datagram.
    pub(super) fn decode<'a>(
        &self,
        name: &[u8],
        control: &[u8],
        flags: i32,
        payload: &'a [u8],
    ) -> Received<'a> {
        if flags & libc::MSG_TRUNC != 0 || payload.len() > PROBED_DATAGRAM_BYTES {
            return Err(DropReason::Oversized);
        }
        let peer = encoding::read_name(name).ok_or(DropReason::BadSource)?;
        let mut local = self.address;
        if self.is_wildcard() {
            local.set_ip(encoding::read_local_ip(control).ok_or(DropReason::BadSource)?);
        }
        Ok((Link { peer, local }, payload))
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.udp.as_fd()
    }
}

/// Binds one socket per worker to `address`, in the order of the workers.
///
/// The first is bound without `SO_REUSEPORT`, which the kernel refuses while anything holds the port. So no
/// mediator ever joins the group of another, alive or dying, however their starts interleave.
pub(crate) fn bind_group(address: SocketAddr, workers: usize) -> Result<Vec<Socket>, StartError> {
    bind_alone(address).and_then(|first| share(first, workers)).map_err(|error| match error.kind() {
        io::ErrorKind::AddrInUse => StartError::PortInUse(address),
        _ => StartError::Listen(address, error),
    })
}

fn bind_alone(address: SocketAddr) -> io::Result<Socket> {
    for _ in 0..BIND_RETRIES {
        match bind(address, false) {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => thread::sleep(BIND_PAUSE),
            result => return result,
        }
    }
    bind(address, false)
}

fn share(first: Socket, workers: usize) -> io::Result<Vec<Socket>> {
    let mut group = vec![first];
    if workers > 1 {
        setsockopt(&group[0], sockopt::ReusePort, &true)?;
        for _ in 1..workers {
            group.push(bind(group[0].address, true)?);
        }
        steer(&group[0], workers)?;
    }
    Ok(group)
}

fn bind(address: SocketAddr, shared: bool) -> io::Result<Socket> {
    let socket = socket2::Socket::new(Domain::for_address(address), Type::DGRAM.nonblocking(), None)?;
    socket.set_reuse_port(shared)?;
    if address.is_ipv6() {
        socket.set_only_v6(true)?;
    }
    match address {
        _ if !address.ip().is_unspecified() => {}
        SocketAddr::V4(_) => setsockopt(&socket, sockopt::Ipv4PacketInfo, &true)?,
        SocketAddr::V6(_) => setsockopt(&socket, sockopt::Ipv6RecvPacketInfo, &true)?,
    }
    enlarge_buffers(&socket)?;
    socket.bind(&address.into())?;
    let udp = UdpSocket::from(socket);
    Ok(Socket { address: udp.local_addr()?, udp })
}

/// Without `CAP_NET_ADMIN` the kernel cuts the sizes to `net.core.rmem_max` and `wmem_max`.
fn enlarge_buffers(socket: &socket2::Socket) -> io::Result<()> {
    setsockopt(socket, sockopt::RcvBufForce, &BUFFER_BYTES)
        .or_else(|_| socket.set_recv_buffer_size(BUFFER_BYTES))?;
    setsockopt(socket, sockopt::SndBufForce, &BUFFER_BYTES)
        .or_else(|_| socket.set_send_buffer_size(BUFFER_BYTES))
}

/// Picks the socket by [`crate::engine::owner`]. A datagram too short to name a shard goes to the first.
fn steer(socket: &Socket, workers: usize) -> io::Result<()> {
    let step = |code: u32, k: usize| libc::sock_filter { code: code as u16, jt: 0, jf: 0, k: k as u32 };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_B | libc::BPF_ABS, SHARD_OFFSET),
        step(libc::BPF_ALU | libc::BPF_MOD | libc::BPF_K, workers),
        step(libc::BPF_RET | libc::BPF_A, 0),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    Ok(setsockopt(socket, sockopt::AttachReusePortCbpf, &program)?)
}
