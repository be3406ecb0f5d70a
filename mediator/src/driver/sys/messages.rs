//! A batch of sends in the kernel's form.

use std::{mem, os::fd::AsRawFd, slice};

use muster_shared::{limits::PROBED_DATAGRAM_BYTES, wire::RelayHeader};

use crate::{
    driver::{
        Lane, Received, SendQueue, Socket,
        encoding::{self, Control, Name},
        runs::Runs,
    },
    engine::Link,
};

/// A turn of forwards from each lane.
const FORWARDS: usize = Lane::ALL.len() * Lane::TURN;

/// What one `msghdr` points to.
struct Parts {
    socket: usize,
    name: Name,
    control: Control,
    payload: libc::iovec,
}

impl Parts {
    #[inline]
    fn new(link: &Link, socket: usize, sockets: &[Socket], payload: libc::iovec) -> Self {
        let mut control = Control::new();
        if sockets[socket].is_wildcard() {
            encoding::write_local_ip(link.local.ip(), &mut control);
        }
        Self { socket, name: encoding::write_name(link.peer), control, payload }
    }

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

/// A datagram that is not the first of its run.
struct Follower {
    run: usize,
    offset: usize,
    payload: libc::iovec,
}

/// One message per run of forwards, then one per queued datagram. The headers are valid from `complete` until
/// `finish`, if the queue stays as it is.
pub(super) struct Messages {
    runs: Runs,
    parts: Vec<Parts>,
    headers: Vec<libc::mmsghdr>,
    followers: Vec<Follower>,
    /// The runs of several datagrams, end to end. A copy here costs less than the kernel's walk of a vector.
    gathered: Box<[u8]>,
    /// What `forward` sends: part of a receive buffer.
    offered: libc::iovec,
    refused: u64,
}

impl Messages {
    pub(super) fn new() -> Self {
        Self {
            runs: Runs::with_capacity(FORWARDS),
            parts: Vec::with_capacity(FORWARDS + SendQueue::CAPACITY),
            headers: Vec::with_capacity(FORWARDS + SendQueue::CAPACITY),
            followers: Vec::with_capacity(FORWARDS),
            gathered: vec![0; FORWARDS * PROBED_DATAGRAM_BYTES].into(),
            offered: vector(&[]),
            refused: 0,
        }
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
        let Some(socket) = self.choose_socket(to, Lane::Relay, sockets) else { return };
        match self.runs.add(to, self.offered.iov_len, sockets[socket].can_segment()) {
            (_, 0) => self.parts.push(Parts::new(to, socket, sockets, self.offered)),
            (run, offset) => self.followers.push(Follower { run, offset, payload: self.offered }),
        }
    }

    /// Adds `sends` and writes the headers.
    pub(super) fn complete(&mut self, sends: &SendQueue, sockets: &[Socket]) {
        if !self.followers.is_empty() {
            self.gather();
        }
        for (link, bytes) in sends.iter() {
            if let Some(socket) = self.choose_socket(link, Lane::Requests, sockets) {
                self.parts.push(Parts::new(link, socket, sockets, vector(bytes)));
            }
        }
        self.headers.extend(self.parts.iter_mut().map(Parts::header));
    }

    /// Takes the kernel's refusal of a message. If it was the offload that it refused, the datagrams go singly.
    #[cold]
    pub(super) fn refuse(&mut self, index: usize, errno: i32, sockets: &[Socket]) {
        match self.runs.all().get(index) {
            Some(run) if run.count > 1 && matches!(errno, libc::EIO | libc::EINVAL | libc::EMSGSIZE) => {
                let (link, segment_bytes) = (run.link, run.segment_bytes);
                self.runs.pause(link.peer);
                self.resend(index, &link, segment_bytes, sockets);
            }
            run => self.refused += run.map_or(1, |run| run.count as u64),
        }
    }

    /// Ends the batch, and returns how many of its datagrams were not sent.
    pub(super) fn finish(&mut self) -> u64 {
        self.runs.clear();
        self.parts.clear();
        self.headers.clear();
        self.offered = vector(&[]);
        mem::take(&mut self.refused)
    }

    pub(super) const fn len(&self) -> usize {
        self.headers.len()
    }

    /// Whether a message would overtake the resending of an earlier one.
    pub(super) fn waits(&self, index: usize) -> bool {
        self.runs.all().get(index).is_some_and(|run| run.waits)
    }

    /// One message's socket, header and payload.
    pub(super) fn get(&self, index: usize) -> (usize, &libc::msghdr, libc::iovec) {
        (self.parts[index].socket, &self.headers[index].msg_hdr, self.parts[index].payload)
    }

    /// The messages from `start` on that leave by one socket, and that socket.
    pub(super) fn stretch(&mut self, start: usize) -> (usize, &mut [libc::mmsghdr]) {
        let socket = self.parts[start].socket;
        let length = self.parts[start..].iter().take_while(|parts| parts.socket == socket).count();
        (socket, &mut self.headers[start..start + length])
    }

    #[inline]
    fn choose_socket(&mut self, link: &Link, lane: Lane, sockets: &[Socket]) -> Option<usize> {
        let socket = sockets.iter().position(|socket| socket.lane() == lane && socket.serves(link.local));
        self.refused += u64::from(socket.is_none());
        socket
    }

    fn gather(&mut self) {
        let mut room = &mut self.gathered[..];
        for (run, parts) in self.runs.all().iter().zip(&mut self.parts).filter(|(run, _)| run.count > 1) {
            let own = room.split_off_mut(..run.bytes).expect("there is room for a turn of each lane");
            // SAFETY: this was offered, so its receive buffer is unchanged.
            own[..run.segment_bytes].copy_from_slice(unsafe { bytes_of(&parts.payload) });
            parts.payload = libc::iovec { iov_base: own.as_mut_ptr().cast(), iov_len: own.len() };
            encoding::write_segment_bytes(run.segment_bytes as u16, &mut parts.control);
        }
        for Follower { run, offset, payload } in self.followers.drain(..) {
            // SAFETY: the source was offered, and lies within the length of its run, whose place was set above.
            unsafe {
                let place = self.parts[run].payload.iov_base.byte_add(offset);
                place.copy_from_nonoverlapping(payload.iov_base, payload.iov_len);
            }
        }
    }

    fn resend(&mut self, index: usize, link: &Link, segment_bytes: usize, sockets: &[Socket]) {
        let Parts { socket, payload, .. } = self.parts[index];
        // SAFETY: a run of several lies in `gathered`, which only `complete` writes.
        for datagram in unsafe { bytes_of(&payload) }.chunks(segment_bytes) {
            let mut single = Parts::new(link, socket, sockets, vector(datagram));
            let header = single.header().msg_hdr;
            // SAFETY: the header points into `single` and `gathered`, which outlive the call.
            let sent = unsafe { libc::sendmsg(sockets[socket].outlet().as_raw_fd(), &raw const header, 0) };
            self.refused += u64::from(sent < 0);
        }
    }
}

const fn vector(bytes: &[u8]) -> libc::iovec {
    libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() }
}

/// # Safety
/// What `vector` points to must be alive, and not written while the result is used.
const unsafe fn bytes_of(vector: &libc::iovec) -> &[u8] {
    // SAFETY: the caller vouches for it.
    unsafe { slice::from_raw_parts(vector.iov_base.cast(), vector.iov_len) }
}

pub(super) const fn blank_header() -> libc::mmsghdr {
    // SAFETY: the struct holds only integers and raw pointers, for which zero is a valid value.
    unsafe { mem::zeroed() }
}
