//! A batch of sends in the kernel's form.

use std::mem;

use muster_shared::wire::RelayHeader;

use crate::{
    driver::{
        Lane, Received, SendQueue, Socket,
        encoding::{self, Control, Name},
    },
    engine::Link,
};

/// What one `msghdr` points to.
struct Parts {
    socket: usize,
    name: Name,
    control: Control,
    payload: libc::iovec,
}

impl Parts {
    fn header(&mut self) -> libc::mmsghdr {
        let mut header = blank_header();
        header.msg_hdr.msg_name = self.name.as_mut_ptr().cast();
        header.msg_hdr.msg_namelen = self.name.len() as _;
        header.msg_hdr.msg_control = self.control.as_mut_ptr().cast();
        header.msg_hdr.msg_controllen = self.control.len() as _;
        header.msg_hdr.msg_iov = &raw mut self.payload;
        header.msg_hdr.msg_iovlen = 1;
        header
    }
}

/// Its headers are valid from `complete` until it, or the queue that it was completed with, changes.
pub(super) struct Messages {
    parts: Vec<Parts>,
    headers: Vec<libc::mmsghdr>,
    /// What `forward` sends: part of a receive buffer.
    offered: libc::iovec,
    unsendable: u64,
}

impl Messages {
    /// A turn of forwards from each lane, and a full queue.
    const CAPACITY: usize = Lane::ALL.len() * Lane::TURN + SendQueue::CAPACITY;

    pub(super) fn new() -> Self {
        let (parts, headers) = (Vec::with_capacity(Self::CAPACITY), Vec::with_capacity(Self::CAPACITY));
        Self { parts, headers, offered: vector(&[]), unsendable: 0 }
    }

    /// Notes where a datagram lies. Its buffer must stay as it is until this batch is sent.
    #[inline]
    pub(super) fn offer(&mut self, received: &Received<'_>) {
        let payload = received.as_ref().ok().and_then(|(_, datagram)| datagram.get(RelayHeader::BYTES..));
        self.offered = vector(payload.unwrap_or_default());
    }

    /// Adds the datagram last offered. It leaves by the relay's socket, whose send buffer is its own.
    #[inline]
    pub(super) fn forward(&mut self, to: &Link, sockets: &[Socket]) {
        self.push(to, Lane::Relay, self.offered, sockets);
    }

    /// Adds `sends` and writes the headers. Returns how many datagrams no socket can send.
    pub(super) fn complete(&mut self, sends: &SendQueue, sockets: &[Socket]) -> u64 {
        sends.iter().for_each(|(link, bytes)| self.push(link, Lane::Requests, vector(bytes), sockets));
        self.headers.extend(self.parts.iter_mut().map(Parts::header));
        self.unsendable
    }

    pub(super) fn clear(&mut self) {
        self.parts.clear();
        self.headers.clear();
        (self.offered, self.unsendable) = (vector(&[]), 0);
    }

    #[inline]
    fn push(&mut self, link: &Link, lane: Lane, payload: libc::iovec, sockets: &[Socket]) {
        let Some(socket) =
            sockets.iter().position(|socket| socket.lane() == lane && socket.serves(link.local))
        else {
            self.unsendable += 1;
            return;
        };
        let mut control = Control::new();
        if sockets[socket].is_wildcard() {
            encoding::write_local_ip(link.local.ip(), &mut control);
        }
        self.parts.push(Parts { socket, name: encoding::write_name(link.peer), control, payload });
    }

    pub(super) const fn len(&self) -> usize {
        self.headers.len()
    }

    /// One message's socket and header.
    pub(super) fn get(&self, index: usize) -> (usize, &libc::msghdr) {
        (self.parts[index].socket, &self.headers[index].msg_hdr)
    }

    /// The messages from `start` on that leave by one socket, and that socket.
    pub(super) fn run(&mut self, start: usize) -> (usize, &mut [libc::mmsghdr]) {
        let socket = self.parts[start].socket;
        let length = self.parts[start..].iter().take_while(|parts| parts.socket == socket).count();
        (socket, &mut self.headers[start..start + length])
    }
}

const fn vector(bytes: &[u8]) -> libc::iovec {
    libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() }
}

pub(super) const fn blank_header() -> libc::mmsghdr {
    // SAFETY: the struct holds only integers and raw pointers, for which zero is a valid value.
    unsafe { mem::zeroed() }
}
