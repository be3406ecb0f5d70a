//! The UDP sockets: one per worker and lane on each address, with the kernel steering by shard and kind.

use std::{
    io,
    net::{SocketAddr, UdpSocket},
    os::fd::{AsFd, BorrowedFd},
    thread,
    time::Duration,
};

use muster_shared::wire::{Kind, MAGIC, SHARD_OFFSET};
use nix::sys::socket::{getsockopt, setsockopt, sockopt};
use socket2::{Domain, Type};

use super::Lane;
use crate::StartError;

/// Rides out some milliseconds in which a worker is not scheduled. Memory is taken only as it fills.
const BUFFER_BYTES: usize = 4 << 20;
/// A killed process's ring holds its port for some 50 ms more, and longer on a busy machine.
const BIND_RETRIES: u32 = 150;
const BIND_PAUSE: Duration = Duration::from_millis(10);

/// One worker's socket for one lane on one address.
pub(crate) struct Socket {
    udp: UdpSocket,
    /// A socket on the same address that only sends. The kernel then need not tell a waiting receiver of the
    /// room that each send frees, nor share the socket's state with the cores that deliver to it.
    outlet: Option<UdpSocket>,
    address: SocketAddr,
    lane: Lane,
    can_segment: bool,
}

impl Socket {
    pub(crate) const fn address(&self) -> SocketAddr {
        self.address
    }

    /// Arrivals that the kernel dropped before a worker could take them. It counts in 32 bits.
    pub(crate) fn kernel_drops(&self) -> u64 {
        super::sys::meminfo::drops(self.udp.as_fd()).map_or(0, u64::from)
    }

    /// What to send by.
    pub(super) fn outlet(&self) -> BorrowedFd<'_> {
        self.outlet.as_ref().unwrap_or(&self.udp).as_fd()
    }

    pub(super) const fn lane(&self) -> Lane {
        self.lane
    }

    /// Only a wildcard socket pays for packet information.
    pub(super) const fn is_wildcard(&self) -> bool {
        self.address.ip().is_unspecified()
    }

    /// A kernel without `UDP_SEGMENT` would pass over it, and send a run as one datagram.
    pub(super) const fn can_segment(&self) -> bool {
        self.can_segment
    }

    /// Whether a datagram can leave this socket from `local`.
    pub(super) fn serves(&self, local: SocketAddr) -> bool {
        local.port() == self.address.port()
            && local.is_ipv4() == self.address.is_ipv4()
            && (self.is_wildcard() || local.ip() == self.address.ip())
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.udp.as_fd()
    }
}

/// Binds to `address` one socket per worker for the first lane, then as many for the next.
///
/// The first is bound without `SO_REUSEPORT`, which the kernel refuses while anything holds the port. So no
/// mediator ever joins the group of another, alive or dying, however their starts interleave.
pub(crate) fn bind_group(
    address: SocketAddr,
    workers: usize,
    lanes: &[Lane],
) -> Result<Vec<Socket>, StartError> {
    bind_alone(address, lanes[0]).and_then(|first| share(first, workers, lanes)).map_err(|error| match error
        .kind()
    {
        io::ErrorKind::AddrInUse => StartError::PortInUse(address),
        _ => StartError::Listen(address, error),
    })
}

fn bind_alone(address: SocketAddr, lane: Lane) -> io::Result<Socket> {
    for _ in 0..BIND_RETRIES {
        match bind(address, lane, false) {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => thread::sleep(BIND_PAUSE),
            result => return result,
        }
    }
    bind(address, lane, false)
}

fn share(first: Socket, workers: usize, lanes: &[Lane]) -> io::Result<Vec<Socket>> {
    let mut group = vec![first];
    if workers * lanes.len() > 1 {
        setsockopt(&group[0], sockopt::ReusePort, &true)?;
        for index in 1..workers * lanes.len() {
            group.push(bind(group[0].address, lanes[index / workers], true)?);
        }
        let relay_lane = lanes.iter().position(|&lane| lane == Lane::Relay).unwrap_or(0);
        steer(&group[0], workers, relay_lane * workers)?;
        // These join last, so the program never picks them.
        for socket in group.iter_mut().filter(|socket| socket.lane == Lane::Relay) {
            let outlet = bind(socket.address, Lane::Relay, true)?.udp;
            // Broadcasts still reach a wildcard's, and are never read.
            setsockopt(&outlet, sockopt::RcvBuf, &0)?;
            socket.outlet = Some(outlet);
        }
    }
    Ok(group)
}

fn bind(address: SocketAddr, lane: Lane, shared: bool) -> io::Result<Socket> {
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
    // The kernel asks any one socket of the group whether to join a flow's datagrams, so all say yes. Where
    // it cannot, datagrams come singly, which is only slower.
    let _ = setsockopt(&socket, sockopt::UdpGroSegment, &true);
    let can_segment = getsockopt(&socket, sockopt::UdpGsoSegment).is_ok();
    enlarge_buffers(&socket)?;
    socket.bind(&address.into())?;
    let udp = UdpSocket::from(socket);
    Ok(Socket { address: udp.local_addr()?, udp, outlet: None, lane, can_segment })
}

/// Without `CAP_NET_ADMIN` the kernel cuts the sizes to `net.core.rmem_max` and `wmem_max`.
fn enlarge_buffers(socket: &socket2::Socket) -> io::Result<()> {
    setsockopt(socket, sockopt::RcvBufForce, &BUFFER_BYTES)
        .or_else(|_| socket.set_recv_buffer_size(BUFFER_BYTES))?;
    setsockopt(socket, sockopt::SndBufForce, &BUFFER_BYTES)
        .or_else(|_| socket.set_send_buffer_size(BUFFER_BYTES))
}

/// Picks the socket by [`crate::engine::owner`], counting from `first_relay` for a relayed datagram. One too
/// short to name a shard goes to the first socket.
fn steer(socket: &Socket, workers: usize, first_relay: usize) -> io::Result<()> {
    let step = |code: u32, k: usize| libc::sock_filter { code: code as u16, jt: 0, jf: 0, k: k as u32 };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_B | libc::BPF_ABS, SHARD_OFFSET),
        step(libc::BPF_ALU | libc::BPF_MOD | libc::BPF_K, workers),
        step(libc::BPF_MISC | libc::BPF_TAX, 0),
        step(libc::BPF_LD | libc::BPF_B | libc::BPF_ABS, MAGIC.len()),
        libc::sock_filter {
            jt: 2,
            ..step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, Kind::Relay as usize)
        },
        step(libc::BPF_MISC | libc::BPF_TXA, 0),
        step(libc::BPF_RET | libc::BPF_A, 0),
        step(libc::BPF_MISC | libc::BPF_TXA, 0),
        step(libc::BPF_ALU | libc::BPF_ADD | libc::BPF_K, first_relay),
        step(libc::BPF_RET | libc::BPF_A, 0),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    Ok(setsockopt(socket, sockopt::AttachReusePortCbpf, &program)?)
}
