//! The io_uring driver: one system call sends a batch and waits for the next.

use std::{
    collections::VecDeque,
    io,
    os::fd::{AsFd, AsRawFd},
    sync::Arc,
    time::Duration,
};

use io_uring::{
    IoUring, cqueue, opcode, squeue,
    types::{CancelBuilder, Fixed, RecvMsgOut, SubmitArgs, Timespec},
};

use super::{
    buffer_ring::BufferRing,
    is_permanent,
    messages::{Messages, blank_header},
};
use crate::{
    driver::{Driver, Lane, Received, SendQueue, Socket, Waker, encoding::NAME_BYTES},
    engine::{DropReason, Link},
};

/// Marks a send. Any other request is marked with its registered file: a socket, or after them the waker.
const SEND: u64 = u64::MAX;

/// A buffer that holds a datagram.
struct Filled {
    socket: usize,
    buffer: u16,
    length: usize,
}

pub(crate) struct Uring {
    ring: IoUring,
    /// Indexed by lane, which is also the buffer group.
    buffers: [BufferRing; 2],
    sockets: Arc<[Socket]>,
    /// Per socket, how the kernel lays out each buffer.
    layouts: Box<[libc::msghdr]>,
    messages: Messages,
    /// Indexed by lane.
    unread: [VecDeque<Filled>; 2],
    /// The registered files that have no multishot request.
    unarmed: VecDeque<usize>,
    refused: u64,
}

impl Uring {
    /// Sets up a ring for the calling thread and runs it once, which shows whether io_uring works here.
    pub(crate) fn new(sockets: Arc<[Socket]>, waker: &Waker, buffers: usize) -> io::Result<Self> {
        let (ring, buffers, count) = largest_ring(buffers)?;
        let files = sockets.iter().map(Socket::as_fd).chain([waker.as_fd()]);
        let files: Vec<_> = files.map(|file| file.as_raw_fd()).collect();
        ring.submitter().register_files(&files)?;
        let mut this = Self {
            ring,
            buffers,
            layouts: sockets.iter().map(layout).collect(),
            sockets,
            messages: Messages::new(),
            unread: Lane::ALL.map(|_| VecDeque::with_capacity(count)),
            unarmed: (0..files.len()).collect(),
            refused: 0,
        };
        this.wait(Some(Duration::ZERO))?;
        Ok(this)
    }

    /// With `MSG_DONTWAIT` a send is done or refused while it is being submitted. That keeps sends in order,
    /// frees their memory at once, and lets those that succeed go without a completion.
    fn queue_sends(&mut self) -> io::Result<()> {
        for index in 0..self.messages.len() {
            let (socket, header) = self.messages.get(index);
            let send = opcode::SendMsg::new(Fixed(socket as u32), header).flags(libc::MSG_DONTWAIT as u32);
            // SAFETY: `exchange` keeps the messages and their queue unchanged until all are submitted. A
            // receive buffer is written only after the submissions, of which the sends come first.
            unsafe { self.queue(&send.build().flags(squeue::Flags::SKIP_SUCCESS).user_data(SEND))? };
        }
        Ok(())
    }

    fn wait(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        // Buffers go back first, or a receive that ended for want of them would end again.
        self.buffers.iter_mut().for_each(BufferRing::publish);
        self.arm()?;
        self.enter(if self.unread.iter().all(VecDeque::is_empty) { timeout } else { Some(Duration::ZERO) })?;
        self.submit_rest()
    }

    fn arm(&mut self) -> io::Result<()> {
        // Newest first, so that sockets take turns at being first to scarce buffers.
        while let Some(file) = self.unarmed.pop_back() {
            let request = match self.layouts.get(file) {
                Some(layout) => {
                    opcode::RecvMsgMulti::new(Fixed(file as u32), layout, self.sockets[file].lane() as u16)
                        .build()
                }
                // A multishot poll completes on every write, so the waker never needs clearing.
                None => opcode::PollAdd::new(Fixed(file as u32), libc::POLLIN as u32).multi(true).build(),
            };
            // SAFETY: the layouts never move or change, and `drop` cancels the request before they go.
            unsafe { self.queue(&request.user_data(file as u64))? };
        }
        Ok(())
    }

    /// # Safety
    /// What `request` points to must stay valid for as long as the kernel uses it.
    unsafe fn queue(&mut self, request: &squeue::Entry) -> io::Result<()> {
        // SAFETY: the caller vouches for the request.
        while unsafe { self.ring.submission().push(request) }.is_err() {
            self.submit_rest()?;
        }
        Ok(())
    }

    fn submit_rest(&mut self) -> io::Result<()> {
        while !self.ring.submission().is_empty() {
            tolerate(self.ring.submit())?;
            self.reap()?;
        }
        Ok(())
    }

    /// Deferred receives run only when a completion is asked for, so one is even when there is no time to wait.
    fn enter(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        tolerate(match timeout.map(Timespec::from) {
            Some(timeout) => self.ring.submitter().submit_with_args(1, &SubmitArgs::new().timespec(&timeout)),
            None => self.ring.submit_and_wait(1),
        })?;
        self.reap()
    }

    fn reap(&mut self) -> io::Result<()> {
        for completion in self.ring.completion() {
            let (result, flags) = (completion.result(), completion.flags());
            if completion.user_data() == SEND {
                self.refused += u64::from(result < 0);
                continue;
            }
            let file = completion.user_data() as usize;
            if let Some(buffer) = cqueue::buffer_select(flags) {
                self.unread[self.sockets[file].lane() as usize].push_back(Filled {
                    socket: file,
                    buffer,
                    length: result.max(0) as usize,
                });
            }
            if !cqueue::more(flags) {
                if is_permanent(-result) {
                    return Err(io::Error::from_raw_os_error(-result));
                }
                self.unarmed.push_back(file);
            }
        }
        Ok(())
    }
}

impl Driver for Uring {
    fn exchange(&mut self, sends: &SendQueue, timeout: Option<Duration>) -> io::Result<u64> {
        self.refused = self.messages.complete(sends, &self.sockets);
        self.queue_sends()?;
        self.wait(timeout)?;
        self.messages.clear();
        Ok(self.refused)
    }

    #[inline]
    fn next_datagram(&mut self, lane: Lane) -> Option<Received<'_>> {
        let Filled { socket, buffer, length } = self.unread[lane as usize].pop_front()?;
        self.buffers[lane as usize].give_back(buffer);
        let filled = self.buffers[lane as usize].get(buffer, length);
        let received = decode(filled, &self.sockets[socket], &self.layouts[socket]);
        self.messages.offer(&received);
        Some(received)
    }

    #[inline]
    fn forward(&mut self, to: Link) {
        self.messages.forward(&to, &self.sockets);
    }
}

#[inline]
fn decode<'a>(filled: &'a [u8], socket: &Socket, layout: &libc::msghdr) -> Received<'a> {
    let message = RecvMsgOut::parse(filled, layout).map_err(|()| DropReason::Malformed)?;
    // The payload ends the buffer, and is taken from there so that it outlives `message`.
    let payload = &filled[filled.len() - message.payload_data().len()..];
    socket.decode(message.name_data(), message.control_data(), message.flags() as i32, payload)
}

impl Drop for Uring {
    /// The kernel takes a closed ring apart later, so what it holds is released now, which frees the port sooner.
    fn drop(&mut self) {
        let submitter = self.ring.submitter();
        let _ = submitter.register_sync_cancel(Some(Timespec::new().sec(1)), CancelBuilder::any());
        let _ = Lane::ALL.map(|lane| submitter.unregister_buf_ring(lane as u16));
        let _ = submitter.unregister_files();
    }
}

/// Rings count against the user's locked memory, so they shrink until they fit.
fn largest_ring(wanted: usize) -> io::Result<(IoUring, [BufferRing; 2], usize)> {
    const FEWEST_SUBMISSIONS: usize = 8;
    let (mut submissions, mut count) = (SendQueue::CAPACITY, wanted);
    loop {
        match new_ring(submissions, count) {
            Err(error) if error.raw_os_error() == Some(libc::ENOMEM) && submissions > FEWEST_SUBMISSIONS => {
                (submissions, count) = (submissions / 2, count.div_ceil(2));
            }
            Err(error) => return Err(error),
            Ok((ring, buffers)) => {
                if count < wanted {
                    tracing::warn!(
                        "locked memory allows {count} of {wanted} receive buffers; raise `ulimit -l`"
                    );
                }
                return Ok((ring, buffers, count));
            }
        }
    }
}

fn new_ring(submissions: usize, count: usize) -> io::Result<(IoUring, [BufferRing; 2])> {
    // Every buffer and every submission may complete at once, beside wake-ups and ended requests.
    let completions = Lane::ALL.len() * count + 2 * submissions;
    let ring = IoUring::builder()
        .setup_single_issuer()
        .setup_defer_taskrun()
        .setup_submit_all()
        .setup_cqsize(completions as u32)
        .build(submissions as u32)?;
    // SAFETY: the ring defers its task work, and it and its buffers are kept and dropped together.
    let [relay, requests] =
        Lane::ALL.map(|lane| unsafe { BufferRing::register(&ring, lane as u16, count as u16) });
    Ok((ring, [relay?, requests?]))
}

fn layout(socket: &Socket) -> libc::msghdr {
    let mut layout = blank_header().msg_hdr;
    layout.msg_namelen = NAME_BYTES as _;
    layout.msg_controllen = socket.control_bytes() as _;
    layout
}

/// A timeout, a signal and a passing shortage only cut a call short.
fn tolerate(result: io::Result<usize>) -> io::Result<()> {
    result.map(drop).or_else(|error| match error.raw_os_error() {
        Some(libc::ETIME | libc::EINTR | libc::EBUSY | libc::EAGAIN) => Ok(()),
        _ => Err(error),
    })
}
