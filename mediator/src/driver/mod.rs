//! Moving datagrams between the kernel and a worker, a batch at a time.

mod encoding;
mod send_queue;
mod socket;
#[expect(unsafe_code, reason = "this is the system-call layer")]
mod sys;
mod waker;

use std::{io, time::Duration};

pub(crate) use self::{
    send_queue::SendQueue,
    socket::{Socket, bind_group},
    sys::{Mmsg, Uring},
    waker::Waker,
};
use crate::engine::{DropReason, Link};

/// A datagram, still in the buffer that the kernel wrote it to.
pub(crate) type Received<'a> = Result<(Link, &'a [u8]), DropReason>;

/// One worker's way to the kernel.
///
/// A receive buffer is not written again before the next `exchange` has made its sends, so a send may point
/// into one.
pub(crate) trait Driver {
    /// Sends all of `sends` in order, then waits for datagrams, the waker or the timeout. It does not wait
    /// while datagrams are unread. Returns how many sends the kernel refused.
    fn exchange(&mut self, sends: &SendQueue, timeout: Option<Duration>) -> io::Result<u64>;

    /// The oldest unread datagram. This makes no system call.
    fn next_datagram(&mut self) -> Option<Received<'_>>;
}
