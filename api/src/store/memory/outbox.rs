//! Which of its own listings a fleet's node shows, and which have changed since it last told the others.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound::{Excluded, Unbounded},
    sync::Arc,
};

use muster_shared::http::Listing;
use tokio::sync::Notify;

use crate::store::{Change, Changes, Counts, SessionKey};

#[derive(Clone, Copy)]
enum Extent {
    Counts,
    Whole,
}

#[derive(Default)]
pub(super) struct Outbox {
    shown: BTreeSet<SessionKey>,
    /// However often a listing changes, it waits here once.
    changed: BTreeMap<SessionKey, Extent>,
    published: u64,
    pub(super) filled: Arc<Notify>,
}

impl Outbox {
    pub(super) fn show(&mut self, key: SessionKey) {
        self.shown.insert(key);
        self.changed.insert(key, Extent::Whole);
        self.filled.notify_one();
    }

    pub(super) fn hide(&mut self, key: SessionKey) {
        self.shown.remove(&key);
        self.changed.insert(key, Extent::Whole);
        self.filled.notify_one();
    }

    pub(super) fn recount(&mut self, key: SessionKey) {
        self.changed.entry(key).or_insert(Extent::Counts);
        self.filled.notify_one();
    }

    pub(super) fn shows(&self, key: SessionKey) -> bool {
        self.shown.contains(&key)
    }

    pub(super) fn take<'a>(&mut self, most: usize, read: impl Fn(SessionKey) -> &'a Arc<Listing>) -> Changes {
        let tell = |(key, extent)| match extent {
            _ if !self.shown.contains(&key) => (key, Change::Hidden),
            Extent::Counts => (key, Change::Counted(Counts::of(read(key)))),
            Extent::Whole => (key, Change::Shown(read(key).clone())),
        };
        let listings: Vec<_> = std::iter::from_fn(|| self.changed.pop_first()).take(most).map(tell).collect();
        let after = self.published;
        self.published += listings.len() as u64;
        Changes { after, listings }
    }

    pub(super) fn page<'a>(
        &self,
        after: Option<SessionKey>,
        most: usize,
        read: impl Fn(SessionKey) -> &'a Arc<Listing>,
    ) -> Changes {
        let keys = self.shown.range((after.map_or(Unbounded, Excluded), Unbounded)).take(most);
        let listings = keys.map(|&key| (key, Change::Shown(read(key).clone()))).collect();
        Changes { after: self.published, listings }
    }
}
