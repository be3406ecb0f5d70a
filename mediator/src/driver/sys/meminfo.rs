//! What the kernel counts for a socket.

use std::os::fd::{AsRawFd, BorrowedFd};

/// How many arrivals the kernel has dropped at a socket, nearly always because its buffer was full.
pub(in crate::driver) fn drops(socket: BorrowedFd<'_>) -> Option<u32> {
    let mut values = [0_u32; libc::SK_MEMINFO_DROPS as usize + 1];
    let mut length = size_of_val(&values) as libc::socklen_t;
    // SAFETY: the kernel writes at most `length` bytes, which is the size of `values`.
    let result = unsafe {
        libc::getsockopt(
            socket.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_MEMINFO,
            values.as_mut_ptr().cast(),
            &mut length,
        )
    };
    (result == 0).then_some(values[libc::SK_MEMINFO_DROPS as usize])
}
