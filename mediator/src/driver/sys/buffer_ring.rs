//! The receive buffers that io_uring picks from.

use std::{io, ptr, slice};

use io_uring::{IoUring, types::BufRingEntry};

use super::BUFFER_BYTES;

/// Zeroed memory that starts on a page.
struct Region {
    start: *mut u8,
    bytes: usize,
}

impl Region {
    fn new(bytes: usize) -> io::Result<Self> {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: an anonymous mapping at an address of the kernel's choice overlaps nothing.
        match unsafe { libc::mmap(ptr::null_mut(), bytes, access, flags, -1, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Self { start: start.cast(), bytes }),
        }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made, and no borrow of it outlives `self`.
        unsafe { libc::munmap(self.start.cast(), self.bytes) };
    }
}

/// The kernel writes to a buffer only inside `io_uring_enter` on the owning thread (the ring defers its task
/// work), so never while one is borrowed from here.
pub(super) struct BufferRing {
    entries: Region,
    buffers: Region,
    mask: u16,
    tail: u16,
}

impl BufferRing {
    /// Gives `ring` `count` buffers as `group`.
    ///
    /// # Safety
    /// `ring` must defer its task work, and must not be entered once the result is dropped.
    pub(super) unsafe fn register(ring: &IoUring, group: u16, count: u16) -> io::Result<Self> {
        let slots = count.next_power_of_two();
        let entries = Region::new(usize::from(slots) * size_of::<BufRingEntry>())?;
        let buffers = Region::new(usize::from(count) * BUFFER_BYTES)?;
        // SAFETY: the region is page-aligned and holds `slots` entries, and the caller vouches for its life.
        unsafe { ring.submitter().register_buf_ring_with_flags(entries.start as u64, slots, group, 0)? };
        let mut this = Self { entries, buffers, mask: slots - 1, tail: 0 };
        for id in 0..count {
            // SAFETY: `start_of` checks that the buffer lies in the region, and the kernel has not been given
            // it. The write takes the page fault that would otherwise hold up the buffer's first datagram.
            unsafe { this.start_of(id).cast_mut().write_volatile(0) };
            this.give_back(id);
        }
        Ok(this)
    }

    /// The first `length` bytes of a buffer.
    pub(super) fn get(&self, id: u16, length: usize) -> &[u8] {
        // SAFETY: `start_of` checks that a whole buffer lies there, and the kernel is not writing to it.
        unsafe { slice::from_raw_parts(self.start_of(id), length.min(BUFFER_BYTES)) }
    }

    /// Queues a buffer for the kernel, which sees it only after `publish`.
    pub(super) fn give_back(&mut self, id: u16) {
        let slot = usize::from(self.tail & self.mask);
        // SAFETY: the mask keeps the slot within the region, and the kernel reads none beyond the tail.
        let entry = unsafe { &mut *self.entries.start.cast::<BufRingEntry>().add(slot) };
        entry.set_addr(self.start_of(id) as u64);
        entry.set_len(BUFFER_BYTES as u32);
        entry.set_bid(id);
        self.tail = self.tail.wrapping_add(1);
    }

    pub(super) fn publish(&mut self) {
        // SAFETY: this is the ring's first entry, and every entry before the tail has been written.
        unsafe { BufRingEntry::publish_tail(self.entries.start.cast(), self.tail) };
    }

    fn start_of(&self, id: u16) -> *const u8 {
        let offset = usize::from(id) * BUFFER_BYTES;
        assert!(offset < self.buffers.bytes, "the kernel names only buffers that it was given");
        self.buffers.start.wrapping_add(offset)
    }
}
