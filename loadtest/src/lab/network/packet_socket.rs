//! The system calls that open an `AF_PACKET` socket.

#![expect(unsafe_code, reason = "no safe wrapper has these options or builds this address")]

use std::{io, os::fd::AsRawFd};

use nix::{errno::Errno, libc, net::if_::if_nametoindex};
use socket2::{Domain, Socket, Type};

/// Each frame is preceded by a `virtio_net_hdr`. It says what is left to do of the checksum and the
/// segmentation, which veth leaves to hardware that is not there, so a copied frame stays valid.
pub(super) const OFFLOAD_HEADER_BYTES: usize = 10;
const BUFFER_BYTES: usize = 4 << 20;

/// Reads and writes whole frames on `device`, without blocking.
pub(super) fn open(device: &str) -> io::Result<Socket> {
    // With no protocol yet, it hears nothing of other devices before it is bound.
    let socket = Socket::new(Domain::PACKET, Type::RAW.nonblocking(), None)?;
    socket.set_recv_buffer_size(BUFFER_BYTES)?;
    let (descriptor, on) = (socket.as_raw_fd(), libc::c_int::from(true));
    let (level, name, length) = (libc::SOL_PACKET, libc::PACKET_VNET_HDR, size_of_val(&on) as _);
    // SAFETY: the pointer and the length are those of `on`, which outlives the call.
    Errno::result(unsafe { libc::setsockopt(descriptor, level, name, (&raw const on).cast(), length) })?;
    let address = libc::sockaddr_ll {
        sll_family: libc::AF_PACKET as u16,
        sll_protocol: (libc::ETH_P_ALL as u16).to_be(),
        sll_ifindex: if_nametoindex(device)?.cast_signed(),
        sll_hatype: 0,
        sll_pkttype: 0,
        sll_halen: 0,
        sll_addr: [0; 8],
    };
    // SAFETY: the pointer and the length are those of `address`, which outlives the call.
    Errno::result(unsafe {
        libc::bind(descriptor, (&raw const address).cast(), size_of_val(&address) as _)
    })?;
    Ok(socket)
}
