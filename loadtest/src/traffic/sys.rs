//! The generator's batched system calls.
#![expect(unsafe_code, reason = "the safe wrappers allocate for each call, or cannot segment one message")]

use std::{io, mem, net::UdpSocket, os::fd::AsRawFd, ptr};

use socket2::SockAddr;

/// How many messages one call moves.
pub(super) const BATCH: usize = 32;
/// A coalesced burst fits.
const MESSAGE_BYTES: usize = 1 << 16;

/// A control message that holds one integer.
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
pub(super) fn send_burst(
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
