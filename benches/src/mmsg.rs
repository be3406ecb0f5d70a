//! One `recvmmsg` and one `sendmmsg` for each batch.

use std::{convert::Infallible, io, os::fd::AsRawFd, ptr, slice};

use crate::socket::{self, DATAGRAM_BYTES, Socket};

const BATCH: usize = 128;
/// One byte more than is carried, so that a datagram that was cut short is seen to be too long.
const BUFFER_BYTES: usize = DATAGRAM_BYTES + 1;

pub(crate) fn serve(socket: &Socket, ready: impl FnOnce()) -> io::Result<Infallible> {
    let mut buffers = vec![[0_u8; BUFFER_BYTES]; BATCH];
    let whole =
        |buffer: &mut [u8; _]| libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: BUFFER_BYTES };
    let vectors: Vec<_> = buffers.iter_mut().map(whole).collect();
    let mut received: Vec<_> = vectors.iter().map(|vector| message(None, vector)).collect();
    let (mut parts, mut sends) = (Vec::with_capacity(BATCH), Vec::with_capacity(BATCH));
    ready();
    loop {
        // SAFETY: each header points to its own vector and buffer, which live as long as this function.
        let count = unsafe { receive(socket, &mut received)? };
        parts.clear();
        parts.extend(received[..count].iter().zip(&vectors).filter_map(|(message, vector)| {
            // SAFETY: the kernel wrote this many bytes there, and writes no more until the next receive.
            let datagram = unsafe { slice::from_raw_parts(vector.iov_base.cast(), message.msg_len as usize) };
            Some((socket::loopback(socket.destination(datagram)?), socket::vector(datagram)))
        }));
        sends.clear();
        sends.extend(parts.iter().map(|(name, vector)| message(Some(name), vector)));
        // SAFETY: the headers point into `parts` and the buffers, which stay as they are meanwhile.
        unsafe { send(socket, &mut sends) };
    }
}

fn message(name: Option<&libc::sockaddr_in>, vector: &libc::iovec) -> libc::mmsghdr {
    libc::mmsghdr { msg_hdr: socket::header(name, slice::from_ref(vector)), msg_len: 0 }
}

/// # Safety
/// What `messages` point to must be valid for writes.
unsafe fn receive(socket: &Socket, messages: &mut [libc::mmsghdr]) -> io::Result<usize> {
    let (file, start, count) = (socket.udp.as_raw_fd(), messages.as_mut_ptr(), messages.len() as _);
    // SAFETY: the caller vouches for the messages.
    let result = unsafe { libc::recvmmsg(file, start, count, libc::MSG_WAITFORONE as _, ptr::null_mut()) };
    usize::try_from(result).or_else(|_| match io::Error::last_os_error() {
        error if error.kind() == io::ErrorKind::Interrupted => Ok(0),
        error => Err(error),
    })
}

/// A datagram that the kernel refuses is skipped.
///
/// # Safety
/// What `messages` point to must be valid for reads.
unsafe fn send(socket: &Socket, mut messages: &mut [libc::mmsghdr]) {
    while !messages.is_empty() {
        // SAFETY: the caller vouches for the messages.
        let sent =
            unsafe { libc::sendmmsg(socket.udp.as_raw_fd(), messages.as_mut_ptr(), messages.len() as _, 0) };
        messages = &mut messages[sent.max(1) as usize..];
    }
}
