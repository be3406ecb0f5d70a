//! Taking page faults before an upgrade's pause, while another process still serves on the same cores.

use std::{hint::black_box, mem::MaybeUninit, thread, time::Duration};

const PAGE_BYTES: usize = 4096;
/// Faulted in at a stretch, which takes a fraction of a millisecond. It is too small for `malloc` to map apart.
const SLICE_BYTES: usize = 24 * PAGE_BYTES;
/// Leaves the core to the serving worker between slices.
const REST: Duration = Duration::from_micros(100);
/// Holds the state of some thousands of matches, in any of its forms. A larger one faults as it grows.
pub(crate) const STATE_BYTES: usize = 6 << 20;

/// Faults in memory that holds zeros.
pub(crate) fn zeros<T: Default>(memory: &mut [T]) {
    // The compiler would otherwise know that the stores change nothing.
    touch(memory, |item| *item = black_box(T::default()));
}

/// Faults in the room for the next `count` items, as far as it is reserved.
pub(crate) fn spare<T>(items: &mut Vec<T>, count: usize) {
    let room = items.spare_capacity_mut();
    let count = count.min(room.len());
    touch(&mut room[..count], |item| *black_box(item) = MaybeUninit::zeroed());
}

/// An empty buffer whose room for `count` items is faulted in.
pub(crate) fn buffer<T>(count: usize) -> Vec<T> {
    let mut buffer = Vec::with_capacity(count);
    spare(&mut buffer, count);
    buffer
}

/// Leaves `bytes` of this thread's heap free and faulted in. The block returned lies above them, and so keeps
/// the allocator from giving them back.
pub(crate) fn heap(bytes: usize) -> Option<Vec<u8>> {
    // glibc maps a large block apart, with fresh pages, unless it has seen a larger one freed.
    drop(black_box(Vec::<u8>::with_capacity(bytes)));

    (0..=bytes / SLICE_BYTES).map(|_| buffer(SLICE_BYTES)).collect::<Vec<_>>().pop()
}

fn touch<T>(memory: &mut [T], mut write: impl FnMut(&mut T)) {
    let items_in = |bytes: usize| (bytes / size_of::<T>()).max(1);
    for slice in memory.chunks_mut(items_in(SLICE_BYTES)) {
        slice.iter_mut().step_by(items_in(PAGE_BYTES)).for_each(&mut write);
        thread::sleep(REST);
    }
}
