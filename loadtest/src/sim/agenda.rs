//! What is going to happen, in order. Things that fall on the same moment keep the order they were added in.

use std::{collections::BTreeMap, time::Duration};

pub(super) struct Agenda<T> {
    entries: BTreeMap<(Duration, u64), T>,
    added: u64,
}

impl<T> Agenda<T> {
    pub(super) fn new() -> Self {
        Self { entries: BTreeMap::new(), added: 0 }
    }

    pub(super) fn add(&mut self, at: Duration, entry: T) {
        self.added += 1;
        self.entries.insert((at, self.added), entry);
    }

    pub(super) fn next_deadline(&self) -> Option<Duration> {
        self.entries.first_key_value().map(|((at, _), _)| *at)
    }

    pub(super) fn pop_due(&mut self, now: Duration) -> Option<T> {
        self.entries.first_entry().filter(|entry| entry.key().0 <= now).map(|entry| entry.remove())
    }
}

impl<T> Default for Agenda<T> {
    fn default() -> Self {
        Self::new()
    }
}
