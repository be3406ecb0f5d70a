//! The newest so many records, by id and in order.

use std::collections::VecDeque;

use ahash::AHashMap;
use muster_shared::AttemptId;

pub(super) struct Ring<T> {
    capacity: usize,
    records: VecDeque<(AttemptId, T)>,
    /// How many records have been dropped, and so the place of the oldest.
    dropped: u64,
    places: AHashMap<AttemptId, u64>,
}

impl<T> Ring<T> {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity, records: VecDeque::new(), dropped: 0, places: AHashMap::new() }
    }

    pub(super) fn resize(&mut self, capacity: usize) {
        self.capacity = capacity;
        self.shrink_to(capacity);
        self.records.shrink_to(capacity);
    }

    pub(super) fn push(&mut self, id: AttemptId, record: T) {
        self.shrink_to(self.capacity - 1);
        self.places.insert(id, self.dropped + self.records.len() as u64);
        self.records.push_back((id, record));
    }

    pub(super) fn get_mut(&mut self, id: AttemptId) -> Option<&mut T> {
        let index = self.places.get(&id)? - self.dropped;
        self.records.get_mut(index as usize).map(|(_, record)| record)
    }

    /// From the newest record that is `old_enough` back to the oldest.
    pub(super) fn backwards(&self, old_enough: impl Fn(&T) -> bool) -> impl Iterator<Item = &(AttemptId, T)> {
        self.records.range(..self.records.partition_point(|(_, record)| old_enough(record))).rev()
    }

    fn shrink_to(&mut self, length: usize) {
        while self.records.len() > length
            && let Some((id, _)) = self.records.pop_front()
        {
            self.places.remove(&id);
            self.dropped += 1;
        }
    }
}
