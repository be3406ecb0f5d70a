//! The generator's batched system calls.
#![expect(unsafe_code, reason = "the safe wrappers allocate for each call, or cannot segment one message")]

use std::{
    io, mem,
    net::{Ipv4Addr, SocketAddr, UdpSocket},
    ops::Range,
    os::fd::AsRawFd,
    ptr,
    time::{Duration, SystemTime},
};

use muster_shared::limits::PROBED_DATAGRAM_BYTES;
use nix::sys::socket::{setsockopt, sockopt};
use socket2::SockAddr;

/// How many messages one call moves.
pub(super) const BATCH: usize = 32;
/// A coalesced burst fits.
const MESSAGE_BYTES: usize = 1 << 16;

/// A control message that holds one value.
#[repr(C)]
struct Control<T> {
    header: libc::cmsghdr,
    value: T,
}

impl<T> Control<T> {
    fn new(kind: libc::c_int, value: T) -> Self {
        // SAFETY: a `cmsghdr` is integers, for which zero is valid.
        let mut header: libc::cmsghdr = unsafe { mem::zeroed() };
        header.cmsg_len = (size_of::<libc::cmsghdr>() + size_of::<T>()) as _;
        (header.cmsg_level, header.cmsg_type) = (libc::SOL_UDP, kind);
        Self { header, value }
    }

    fn attach(&mut self, message: &mut libc::mmsghdr) {
        message.msg_hdr.msg_control = ptr::from_mut(self).cast();
        message.msg_hdr.msg_controllen = size_of::<Self>() as _;
    }
}

fn message(vector: &mut libc::iovec, to: Option<&SockAddr>) -> libc::mmsghdr {
    // SAFETY: an `mmsghdr` is integers and raw pointers, for which zero is valid.
    let mut message: libc::mmsghdr = unsafe { mem::zeroed() };
    (message.msg_hdr.msg_iov, message.msg_hdr.msg_iovlen) = (vector, 1);
    if let Some(to) = to {
        (message.msg_hdr.msg_name, message.msg_hdr.msg_namelen) = (to.as_ptr().cast_mut().cast(), to.len());
    }
    message
}

fn vector(bytes: &[u8]) -> libc::iovec {
    libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() }
}

/// Sends `bytes` as datagrams of `size`, in one trip through the stack.
pub(crate) fn send_burst(
    socket: &UdpSocket,
    to: Option<&SockAddr>,
    bytes: &[u8],
    size: usize,
) -> io::Result<()> {
    let (mut vector, mut segment) = (vector(bytes), Control::new(libc::UDP_SEGMENT, size as u16));
    let mut message = message(&mut vector, to);
    if bytes.len() > size {
        segment.attach(&mut message);
    }
    // SAFETY: the message points only at `bytes`, `to`, `vector` and `segment`, which outlive the call.
    let sent = unsafe { libc::sendmsg(socket.as_raw_fd(), &message.msg_hdr, 0) };
    if sent < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Sends up to [`BATCH`] datagrams of `size` from `bytes`, each by itself. Returns how many the kernel took.
pub(super) fn send_each(socket: &UdpSocket, to: Option<&SockAddr>, bytes: &[u8], size: usize) -> usize {
    let mut datagrams = bytes.chunks(size);
    let count = datagrams.len().min(BATCH);
    let mut vectors: [_; BATCH] = std::array::from_fn(|_| vector(datagrams.next().unwrap_or_default()));
    let mut messages = vectors.each_mut().map(|vector| message(vector, to));
    // SAFETY: there are `count` messages, and they point only at `bytes`, `to` and `vectors`.
    let sent = unsafe { libc::sendmmsg(socket.as_raw_fd(), messages.as_mut_ptr(), count as _, 0) };
    sent.try_into().unwrap_or(0)
}

/// Buffers to receive into.
pub(super) struct Inbox(Vec<u8>);

impl Inbox {
    pub(super) fn new() -> Self {
        Self(vec![0; BATCH * MESSAGE_BYTES])
    }

    /// Takes up to [`BATCH`] messages, and returns how many with their datagrams.
    pub(super) fn receive(&mut self, socket: &UdpSocket) -> io::Result<(usize, impl Iterator<Item = &[u8]>)> {
        let base = self.0.as_mut_ptr();
        let mut vectors: [_; BATCH] = std::array::from_fn(|index| libc::iovec {
            iov_base: base.wrapping_add(index * MESSAGE_BYTES).cast(),
            iov_len: MESSAGE_BYTES,
        });
        let mut sizes: [Control<libc::c_int>; BATCH] = std::array::from_fn(|_| Control::new(0, 0));
        let mut messages = vectors.each_mut().map(|vector| message(vector, None));
        sizes.iter_mut().zip(&mut messages).for_each(|(size, message)| size.attach(message));
        // SAFETY: each message points at its own part of the buffer and its own control, with their lengths.
        let count = unsafe {
            libc::recvmmsg(socket.as_raw_fd(), messages.as_mut_ptr(), BATCH as _, 0, ptr::null_mut())
        };
        let count = usize::try_from(count).map_err(|_| io::Error::last_os_error())?;
        let datagrams =
            self.0.chunks(MESSAGE_BYTES).take(count).enumerate().flat_map(move |(index, buffer)| {
                let Control { header, value } = &sizes[index];
                let size = if header.cmsg_type == libc::UDP_GRO { *value as usize } else { MESSAGE_BYTES };
                buffer[..messages[index].msg_len as usize].chunks(size.max(1))
            });
        Ok((count, datagrams))
    }
}

/// A game's socket seldom holds more than one datagram.
const FEW: usize = 4;

/// Reads IPv4 sockets, with the time at which the kernel delivered each datagram.
pub(crate) struct Stamped {
    buffers: Box<[[u8; PROBED_DATAGRAM_BYTES + 1]; FEW]>,
    arrivals: [(SocketAddr, usize, SystemTime); FEW],
    /// The part of the last batch that has not been handed out.
    unread: Range<usize>,
}

impl Stamped {
    pub(crate) fn new() -> Self {
        let nothing = ((Ipv4Addr::UNSPECIFIED, 0).into(), 0, SystemTime::UNIX_EPOCH);
        Self { buffers: Box::new([[0; _]; FEW]), arrivals: [nothing; FEW], unread: 0..0 }
    }

    pub(crate) fn prepare(socket: &UdpSocket) -> io::Result<()> {
        socket.set_nonblocking(true)?;
        Ok(setsockopt(socket, sockopt::ReceiveTimestampns, &true)?)
    }

    /// Call it until it gives `None` before turning to another socket.
    pub(crate) fn next(&mut self, socket: &UdpSocket) -> Option<(SocketAddr, &[u8], SystemTime)> {
        // A batch that was not full has emptied the socket.
        if self.unread.is_empty() && matches!(self.unread.end, 0 | FEW) {
            self.unread = 0..self.receive(socket);
        }
        let Some(index) = self.unread.next() else {
            self.unread = 0..0;
            return None;
        };
        let (from, length, at) = self.arrivals[index];
        Some((from, &self.buffers[index][..length], at))
    }

    fn receive(&mut self, socket: &UdpSocket) -> usize {
        let mut vectors = self
            .buffers
            .each_mut()
            .map(|buffer| libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() });
        // SAFETY: these are integers and raw pointers, for which zero is valid.
        let (mut sources, mut stamps): ([libc::sockaddr_in; FEW], [Control<libc::timespec>; FEW]) =
            unsafe { mem::zeroed() };
        let mut messages = vectors.each_mut().map(|vector| message(vector, None));
        for ((message, source), stamp) in messages.iter_mut().zip(&mut sources).zip(&mut stamps) {
            (message.msg_hdr.msg_namelen, message.msg_hdr.msg_name) =
                (size_of_val(source) as _, ptr::from_mut(source).cast());
            stamp.attach(message);
        }
        // SAFETY: each message points at its own buffer, source and control, with their lengths.
        let count = unsafe {
            libc::recvmmsg(socket.as_raw_fd(), messages.as_mut_ptr(), FEW as _, 0, ptr::null_mut())
        };
        let count = usize::try_from(count).unwrap_or(0);
        for (index, arrival) in self.arrivals.iter_mut().enumerate().take(count) {
            let (source, Control { header, value }) = (&sources[index], &stamps[index]);
            let from = (Ipv4Addr::from(u32::from_be(source.sin_addr.s_addr)), u16::from_be(source.sin_port));
            let at = match header.cmsg_type {
                libc::SCM_TIMESTAMPNS => {
                    SystemTime::UNIX_EPOCH + Duration::new(value.tv_sec as u64, value.tv_nsec as u32)
                }
                _ => SystemTime::now(),
            };
            *arrival = (from.into(), messages[index].msg_len as usize, at);
        }
        count
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_datagram_bears_the_time_of_its_arrival_and_not_of_its_reading() {
        let (socket, mut inbox) = (UdpSocket::bind("127.0.0.1:0").unwrap(), Stamped::new());
        let address = socket.local_addr().unwrap();
        Stamped::prepare(&socket).unwrap();
        // The kernel begins to stamp a little after the first socket has asked.
        muster_load::service::until("arrivals are stamped", || {
            let before = SystemTime::now();
            (0..9).for_each(|number| drop(socket.send_to(&[number], address)));
            let (after, mut read) = (SystemTime::now(), Vec::new());
            while let Some((from, datagram, at)) = inbox.next(&socket) {
                read.push((from, datagram.to_vec(), (before..=after).contains(&at)));
            }
            anyhow::ensure!(
                read.iter().cloned().eq((0..9).map(|number| (address, vec![number], true))),
                "{read:?}"
            );
            Ok(())
        })
        .unwrap();
    }
}
