//! The `recvmmsg` and `sendmmsg` driver, for where io_uring is denied.

use std::{
    io,
    ops::Range,
    os::fd::{AsFd, AsRawFd},
    ptr,
    sync::Arc,
    time::Duration,
};

use nix::errno::Errno;

use super::{
    BUFFER_BYTES, is_permanent,
    messages::{Messages, blank_header},
};
use crate::{
    driver::{
        Driver, Lane, Received, SendQueue, Socket, Waker,
        arrival::Arrival,
        encoding::{CONTROL_BYTES, NAME_BYTES},
    },
    engine::Link,
};

/// Datagrams per socket and call. Larger batches save next to nothing.
const BATCH: usize = 64;

/// What one header points to, the payload aside.
struct Slot {
    name: [u8; NAME_BYTES],
    control: [u8; CONTROL_BYTES],
    vector: libc::iovec,
}

impl Slot {
    const EMPTY: Self =
        Self { name: [0; _], control: [0; _], vector: libc::iovec { iov_base: ptr::null_mut(), iov_len: 0 } };

    fn describe(&mut self, header: &mut libc::msghdr, buffer: &mut [u8]) {
        self.vector = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        header.msg_name = self.name.as_mut_ptr().cast();
        header.msg_namelen = NAME_BYTES as _;
        header.msg_control = self.control.as_mut_ptr().cast();
        header.msg_controllen = CONTROL_BYTES as _;
        header.msg_iov = &raw mut self.vector;
        header.msg_iovlen = 1;
    }
}

/// One socket's last batch.
struct Batch {
    slots: Box<[Slot]>,
    headers: Box<[libc::mmsghdr]>,
    /// A buffer per slot, end to end.
    buffers: Box<[u8]>,
    unread: Range<usize>,
    /// What is left of the first unread buffer, once it has been begun.
    begun: Option<Arrival>,
    /// How many headers, from the first, must be written before the kernel is given them again.
    stale: usize,
}

impl Batch {
    fn new(size: usize) -> Self {
        Self {
            slots: (0..size).map(|_| Slot::EMPTY).collect(),
            headers: vec![blank_header(); size].into(),
            buffers: vec![0; size * BUFFER_BYTES].into(),
            unread: 0..0,
            begun: None,
            stale: size,
        }
    }

    fn receive(&mut self, socket: &Socket) -> io::Result<()> {
        let buffers = self.buffers.chunks_mut(BUFFER_BYTES).take(self.stale);
        for ((slot, header), buffer) in self.slots.iter_mut().zip(&mut self.headers).zip(buffers) {
            slot.describe(&mut header.msg_hdr, buffer);
        }
        let (file, size) = (socket.as_fd().as_raw_fd(), self.headers.len() as u32);
        // SAFETY: each header points to its own slot and buffer, boxed and not borrowed, with true lengths.
        let result = unsafe { libc::recvmmsg(file, self.headers.as_mut_ptr(), size, 0, ptr::null_mut()) };
        self.stale = match Errno::result(result) {
            Ok(count) => count as usize,
            Err(errno) if is_permanent(errno as i32) => return Err(errno.into()),
            Err(_) => 0,
        };
        self.unread = 0..self.stale;
        Ok(())
    }

    fn next(&mut self, socket: &Socket) -> Option<Received<'_>> {
        let index = self.unread.clone().next()?;
        let arrival = self.begun.get_or_insert_with(|| {
            let (slot, libc::mmsghdr { msg_hdr, msg_len }) = (&self.slots[index], &self.headers[index]);
            let control = &slot.control[..msg_hdr.msg_controllen as _];
            let start = index * BUFFER_BYTES;
            Arrival::new(socket, &slot.name, control, msg_hdr.msg_flags, start..start + *msg_len as usize)
        });
        let next = arrival.advance();
        if arrival.is_read() {
            (self.begun, self.unread.start) = (None, index + 1);
        }
        Some(next.map(|(link, place)| (link, &self.buffers[place])))
    }

    fn is_behind(&self) -> bool {
        !self.unread.is_empty() || self.unread.end == self.headers.len()
    }
}

pub(crate) struct Mmsg {
    sockets: Arc<[Socket]>,
    waker: Arc<Waker>,
    batches: Box<[Batch]>,
    /// The sockets, then the waker.
    polled: Box<[libc::pollfd]>,
    messages: Messages,
}

impl Mmsg {
    pub(crate) fn new(sockets: Arc<[Socket]>, waker: Arc<Waker>, buffers: usize) -> Self {
        let files = sockets.iter().map(Socket::as_fd).chain([waker.as_fd()]);
        let polled = files
            .map(|file| libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLIN, revents: 0 })
            .collect();
        let batches = sockets.iter().map(|_| Batch::new(buffers.min(BATCH))).collect();
        Self { sockets, waker, batches, polled, messages: Messages::new() }
    }

    fn poll(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        let timeout_ms =
            timeout.map_or(-1, |time| time.as_micros().div_ceil(1000).try_into().unwrap_or(i32::MAX));
        // SAFETY: the pointer and the length are those of one slice.
        match Errno::result(unsafe {
            libc::poll(self.polled.as_mut_ptr(), self.polled.len() as _, timeout_ms)
        }) {
            Ok(_) | Err(Errno::EINTR | Errno::ENOMEM) => Ok(()),
            Err(errno) => Err(errno.into()),
        }
    }
}

impl Driver for Mmsg {
    fn receive(&mut self, timeout: Option<Duration>) -> io::Result<usize> {
        // No socket is read again before its lane is drained, so each gets a batch in every round. The other
        // lane does not wait for that: a coalesced batch can take many turns.
        let busy = Lane::ALL.map(|lane| {
            self.batches
                .iter()
                .zip(&*self.sockets)
                .any(|(batch, socket)| socket.lane() == lane && !batch.unread.is_empty())
        });
        self.poll(if busy.contains(&true) { Some(Duration::ZERO) } else { timeout })?;
        let mut arrivals = 0;
        for ((batch, socket), polled) in self.batches.iter_mut().zip(&*self.sockets).zip(&self.polled) {
            if !busy[socket.lane() as usize] {
                batch.unread = 0..0;
                if polled.revents != 0 {
                    batch.receive(socket)?;
                }
                arrivals += batch.unread.len();
            }
        }
        if self.polled[self.sockets.len()].revents != 0 {
            self.waker.clear();
        }
        Ok(arrivals)
    }

    #[inline]
    fn next_datagram(&mut self, lane: Lane) -> Option<Received<'_>> {
        let mut own = self.batches.iter_mut().zip(&*self.sockets).filter(|(_, socket)| socket.lane() == lane);
        let received = own.find_map(|(batch, socket)| batch.next(socket))?;
        self.messages.offer(&received);
        Some(received)
    }

    #[inline]
    fn forward(&mut self, to: Link) {
        self.messages.forward(&to, &self.sockets);
    }

    fn send(&mut self, sends: &SendQueue) -> io::Result<u64> {
        self.messages.complete(sends, &self.sockets);
        let mut done = 0;
        while done < self.messages.len() {
            let (socket, headers) = self.messages.stretch(done);
            let file = self.sockets[socket].outlet().as_raw_fd();
            // SAFETY: the headers point into `messages`, `sends` and the buffers, unchanged since `complete`.
            let sent = unsafe { libc::sendmmsg(file, headers.as_mut_ptr(), headers.len() as u32, 0) };
            // An error belongs to the first message alone, so the rest are still tried.
            if sent < 1 {
                self.messages.refuse(done, Errno::last_raw(), &self.sockets);
            }
            done += sent.max(1) as usize;
        }
        Ok(self.messages.finish())
    }

    fn is_behind(&self) -> bool {
        self.batches.iter().any(Batch::is_behind)
    }

    fn pause(&mut self) -> io::Result<()> {
        Ok(())
    }
}
