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
        encoding::{CONTROL_BYTES, NAME_BYTES},
    },
    engine::Link,
};

/// Datagrams per socket and call. Larger batches save next to nothing.
const BATCH: usize = 64;

/// Where one datagram is received.
struct Slot {
    name: [u8; NAME_BYTES],
    control: [u8; CONTROL_BYTES],
    payload: [u8; BUFFER_BYTES],
    vector: libc::iovec,
}

impl Slot {
    const EMPTY: Self = Self {
        name: [0; _],
        control: [0; _],
        payload: [0; _],
        vector: libc::iovec { iov_base: ptr::null_mut(), iov_len: BUFFER_BYTES },
    };

    fn describe(&mut self, header: &mut libc::msghdr, control_bytes: usize) {
        self.vector.iov_base = self.payload.as_mut_ptr().cast();
        header.msg_name = self.name.as_mut_ptr().cast();
        header.msg_namelen = NAME_BYTES as _;
        header.msg_control = self.control.as_mut_ptr().cast();
        header.msg_controllen = control_bytes as _;
        header.msg_iov = &raw mut self.vector;
        header.msg_iovlen = 1;
    }
}

/// One socket's last batch.
struct Batch {
    slots: Box<[Slot]>,
    headers: Box<[libc::mmsghdr]>,
    unread: Range<usize>,
    /// How many headers, from the first, must be written before the kernel is given them again.
    stale: usize,
}

impl Batch {
    fn new(size: usize) -> Self {
        let slots = (0..size).map(|_| Slot::EMPTY).collect();
        Self { slots, headers: vec![blank_header(); size].into(), unread: 0..0, stale: size }
    }

    fn receive(&mut self, socket: &Socket) -> io::Result<()> {
        for (slot, header) in self.slots.iter_mut().zip(&mut self.headers).take(self.stale) {
            slot.describe(&mut header.msg_hdr, socket.control_bytes());
        }
        let (file, size) = (socket.as_fd().as_raw_fd(), self.headers.len() as u32);
        // SAFETY: each header points into its own slot, which is boxed and not borrowed, with true lengths.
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
        let index = self.unread.next()?;
        let (slot, libc::mmsghdr { msg_hdr, msg_len }) = (&self.slots[index], &self.headers[index]);
        let control = &slot.control[..msg_hdr.msg_controllen as _];
        Some(socket.decode(&slot.name, control, msg_hdr.msg_flags, &slot.payload[..*msg_len as usize]))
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

    fn send(&mut self, sends: &SendQueue) -> u64 {
        let mut refused = self.messages.complete(sends, &self.sockets);
        let mut done = 0;
        while done < self.messages.len() {
            let (socket, run) = self.messages.run(done);
            let file = self.sockets[socket].as_fd().as_raw_fd();
            // SAFETY: the headers point into `messages`, `sends` and the slots, unchanged since `complete`.
            let sent = unsafe { libc::sendmmsg(file, run.as_mut_ptr(), run.len() as u32, 0) };
            // An error belongs to the first datagram alone, so the rest are still tried.
            refused += u64::from(sent < 1);
            done += sent.max(1) as usize;
        }
        self.messages.clear();
        refused
    }

    fn poll(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        let timeout_ms = timeout.map_or(-1, |time| time.as_millis().try_into().unwrap_or(i32::MAX));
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
    fn exchange(&mut self, sends: &SendQueue, timeout: Option<Duration>) -> io::Result<u64> {
        let refused = self.send(sends);
        // No socket is read again before all are drained, so each gets a batch in every round.
        if self.batches.iter().all(|batch| batch.unread.is_empty()) {
            self.poll(timeout)?;
            for ((batch, socket), polled) in self.batches.iter_mut().zip(&*self.sockets).zip(&self.polled) {
                if polled.revents != 0 {
                    batch.receive(socket)?;
                }
            }
            if self.polled[self.sockets.len()].revents != 0 {
                self.waker.clear();
            }
        }
        Ok(refused)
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
}
