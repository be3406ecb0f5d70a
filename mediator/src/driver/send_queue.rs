//! The datagrams that one batch sends.

use std::ops::Range;

use muster_shared::limits::PROBED_DATAGRAM_BYTES;

use crate::engine::{Link, MAX_SENDS_PER_INPUT};

/// Datagrams in the order of sending, packed end to end in memory that is reserved once.
pub(crate) struct SendQueue {
    entries: Vec<(Link, Range<usize>)>,
    bytes: Vec<u8>,
}

impl SendQueue {
    pub(crate) const CAPACITY: usize = 256;

    pub(crate) fn new() -> Self {
        let bytes = Vec::with_capacity(Self::CAPACITY * PROBED_DATAGRAM_BYTES);
        Self { entries: Vec::with_capacity(Self::CAPACITY), bytes }
    }

    /// Whether all that one more input could send fits.
    pub(crate) const fn has_room(&self) -> bool {
        self.len() + MAX_SENDS_PER_INPUT <= Self::CAPACITY
    }

    pub(crate) const fn len(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn push(&mut self, link: Link, datagram: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(datagram);
        self.entries.push((link, start..self.bytes.len()));
    }

    pub(crate) fn clear(&mut self) {
        self.entries.clear();
        self.bytes.clear();
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&Link, &[u8])> {
        self.entries.iter().map(|(link, range)| (link, &self.bytes[range.clone()]))
    }
}
