//! The receive buffers that io_uring picks from.

use std::{io, slice};

use io_uring::{IoUring, types::BufRingEntry};

pub(crate) const GROUP: u16 = 0;
pub(crate) const COUNT: u16 = 256;
/// Holds the largest offloaded batch and its headers. The odd cache lines keep buffers out of one cache set.
const BUFFER_BYTES: usize = (64 << 10) + 3 * 64;

#[repr(C, align(4096))]
struct Entries([BufRingEntry; COUNT as usize]);

/// Its memory is never freed, so the kernel may hold it for as long as it likes.
pub(crate) struct BufferRing {
    entries: *mut BufRingEntry,
    buffers: *mut u8,
    tail: u16,
}

impl BufferRing {
    pub(crate) fn register(ring: &IoUring) -> io::Result<Self> {
        let entries: *mut BufRingEntry = Box::into_raw(Box::<Entries>::new_zeroed()).cast();
        let buffers = vec![0; usize::from(COUNT) * BUFFER_BYTES].leak().as_mut_ptr();
        // SAFETY: the entries start on a page, number `COUNT`, and are never freed.
        unsafe { ring.submitter().register_buf_ring_with_flags(entries as u64, COUNT, GROUP, 0)? };
        let mut this = Self { entries, buffers, tail: 0 };
        (0..COUNT).for_each(|id| this.give_back(id));
        Ok(this)
    }

    /// The first `length` bytes of a buffer that the kernel has handed over.
    pub(crate) fn get(&self, id: u16, length: usize) -> &[u8] {
        // SAFETY: a whole buffer lies there, and the kernel regains it only by `publish`, which ends this borrow.
        unsafe { slice::from_raw_parts(self.start_of(id), length.min(BUFFER_BYTES)) }
    }

    /// Queues a buffer for the kernel, which sees it only after `publish`.
    pub(crate) fn give_back(&mut self, id: u16) {
        // SAFETY: the slot is one of the entries, and the kernel reads none beyond the tail.
        let entry = unsafe { &mut *self.entries.add(usize::from(self.tail % COUNT)) };
        entry.set_addr(self.start_of(id) as u64);
        entry.set_len(BUFFER_BYTES as u32);
        entry.set_bid(id);
        self.tail = self.tail.wrapping_add(1);
    }

    pub(crate) fn publish(&mut self) {
        // SAFETY: this is the ring's first entry, and every entry before the tail has been written.
        unsafe { BufRingEntry::publish_tail(self.entries, self.tail) };
    }

    fn start_of(&self, id: u16) -> *const u8 {
        self.buffers.wrapping_add(usize::from(id % COUNT) * BUFFER_BYTES)
    }
}
