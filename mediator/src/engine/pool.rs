//! Large entries that come and go in waves, packed so that a wave's memory goes back when it has passed.

use std::{
    cmp::Reverse,
    collections::BinaryHeap,
    ops::{Index, IndexMut},
};

/// Below this many entries, memory is not worth giving back.
const KEPT: usize = 4096;

/// Names an entry from its insertion to its removal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place(u32);

/// The lowest free place is always taken, so the top empties.
pub(super) struct Pool<T> {
    entries: Vec<Option<T>>,
    /// May also hold places that were cut off the top.
    free: BinaryHeap<Reverse<Place>>,
}

impl<T> Pool<T> {
    pub(super) const fn new() -> Self {
        Self { entries: Vec::new(), free: BinaryHeap::new() }
    }

    pub(super) fn warm(&mut self, count: usize) {
        self.entries.reserve(count);
        crate::warmth::spare(&mut self.entries, count);
    }

    pub(super) fn insert(&mut self, value: T) -> Place {
        if let Some(Reverse(place)) = self.free.pop()
            && let Some(entry) = self.entries.get_mut(place.0 as usize)
        {
            *entry = Some(value);
            return place;
        }
        self.free.clear();
        self.entries.push(Some(value));
        Place(self.entries.len() as u32 - 1)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().flatten()
    }

    pub(super) fn remove(&mut self, place: Place) {
        self.entries[place.0 as usize] = None;
        self.free.push(Reverse(place));
        self.entries.truncate(self.entries.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        let needed = self.entries.len().max(KEPT);
        if self.entries.capacity() > 2 * needed {
            self.entries.shrink_to(needed + needed / 4);
        }
    }
}

impl<T> Index<Place> for Pool<T> {
    type Output = T;

    fn index(&self, place: Place) -> &T {
        self.entries[place.0 as usize].as_ref().expect("a place is forgotten with its entry")
    }
}

impl<T> IndexMut<Place> for Pool<T> {
    fn index_mut(&mut self, place: Place) -> &mut T {
        self.entries[place.0 as usize].as_mut().expect("a place is forgotten with its entry")
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    #[test]
    fn a_wave_leaves_no_memory_behind_though_entries_keep_coming() {
        let mut pool = Pool::new();
        let mut live: VecDeque<_> = (0..50_000).map(|value| (pool.insert(value), value)).collect();
        for value in 50_000..120_000 {
            let (place, oldest) = live.pop_front().unwrap();
            assert_eq!(pool[place], oldest);
            pool.remove(place);
            if value % 50 == 0 || live.len() < 1000 {
                live.push_back((pool.insert(value), value));
            }
        }
        assert!(pool.entries.capacity() <= 2 * KEPT);
    }
}
