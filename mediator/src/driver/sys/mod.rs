//! The system calls that take raw pointers. All of the crate's unsafe code is here.

mod buffer_ring;
mod messages;
mod mmsg;
mod uring;

pub(crate) use self::{mmsg::Mmsg, uring::Uring};

/// Holds the largest datagram with the kernel's header, the source and the control messages.
const BUFFER_BYTES: usize = 2048;

/// Whether a receive that failed with `errno` would always fail. Any other error concerns one datagram or
/// one peer, and must not stop a worker.
const fn is_permanent(errno: i32) -> bool {
    matches!(errno, libc::EBADF | libc::EFAULT | libc::EINVAL | libc::ENOTSOCK | libc::EOPNOTSUPP)
}
