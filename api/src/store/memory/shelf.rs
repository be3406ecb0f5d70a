//! One tenant's visible listings, indexed for browsing.
//!
//! Each listing has a slot, and each term a bitmap of slots, so a filter costs a pass over one word for
//! every 64 listings, however its conditions overlap. The order is an index apart from the filter.

use std::{
    collections::{BTreeMap, hash_map},
    ops::Bound::{Excluded, Unbounded},
};

use ahash::AHashMap;
use muster_shared::{SessionId, http::Listing};

use super::slots::{DenseSlots, SparseSlots};
use crate::{
    directory::filter::{Condition, Term, terms},
    store::Browse,
};

/// An id as a number, which sorts as its bytes do and compares faster.
type Rank = u128;

#[derive(Default)]
pub(super) struct Shelf {
    in_order: BTreeMap<Rank, usize>,
    /// By slot. A free slot keeps a stale rank, but is in no bitmap.
    ranks: Vec<Rank>,
    free: Vec<usize>,
    by_term: AHashMap<Term, SparseSlots>,
}

impl Shelf {
    pub(super) fn is_empty(&self) -> bool {
        self.in_order.is_empty()
    }

    pub(super) fn add(&mut self, listing: &Listing) {
        let slot = self.free.pop().unwrap_or(self.ranks.len());
        self.ranks.resize(self.ranks.len().max(slot + 1), 0);
        self.ranks[slot] = rank(listing.id);
        self.in_order.insert(rank(listing.id), slot);
        terms(listing).for_each(|term| self.by_term.entry(term).or_default().insert(slot));
    }

    /// `listing` must have the terms that it was added with.
    pub(super) fn remove(&mut self, listing: &Listing) {
        let Some(slot) = self.in_order.remove(&rank(listing.id)) else { return };
        self.free.push(slot);
        for term in terms(listing) {
            let hash_map::Entry::Occupied(mut slots) = self.by_term.entry(term) else { continue };
            slots.get_mut().remove(slot);
            if slots.get().is_empty() {
                slots.remove();
            }
        }
    }

    /// With M matches among N, walking the order takes about limit × N / M steps, and sorting the matches M.
    /// The cheaper is at most √(limit × N), since ids are random and so the matches lie evenly.
    pub(super) fn page(&self, query: Browse<'_>) -> Vec<SessionId> {
        let matches = query.filter.iter().map(|each| self.meeting(each)).reduce(DenseSlots::intersect);
        let (after, limit) = (query.after.map(rank), query.limit);
        let ranks = match matches {
            None => self.walk(after, limit, |_| true),
            Some(slots) if slots.len().saturating_pow(2) > limit * self.in_order.len() => {
                self.walk(after, limit, |slot| slots.contains(slot))
            }
            Some(slots) => self.sort(after, limit, &slots),
        };
        ranks.into_iter().map(|rank| SessionId::from_bytes(rank.to_be_bytes())).collect()
    }

    fn meeting(&self, condition: &Condition) -> DenseSlots {
        DenseSlots::union(self.ranks.len(), condition.0.iter().filter_map(|term| self.by_term.get(term)))
    }

    fn walk(&self, after: Option<Rank>, limit: usize, matches: impl Fn(usize) -> bool) -> Vec<Rank> {
        let rest = self.in_order.range((after.map_or(Unbounded, Excluded), Unbounded));
        rest.filter(|&(_, &slot)| matches(slot)).map(|(&rank, _)| rank).take(limit).collect()
    }

    fn sort(&self, after: Option<Rank>, limit: usize, slots: &DenseSlots) -> Vec<Rank> {
        // Reading the ranks in a loop of their own lets the cache misses overlap.
        let slots: Vec<_> = slots.iter().collect();
        let mut ranks: Vec<_> = slots.into_iter().map(|slot| self.ranks[slot]).collect();
        ranks.retain(|&rank| Some(rank) > after);
        if ranks.len() > limit {
            ranks.select_nth_unstable(limit);
            ranks.truncate(limit);
        }
        ranks.sort_unstable();
        ranks
    }
}

fn rank(id: SessionId) -> Rank {
    Rank::from_be_bytes(*id.as_bytes())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn listings_that_have_gone_leave_nothing_in_the_index() {
        let mut shelf = Shelf::default();
        for number in 0..200 {
            let listing = json!({
                "id": SessionId::from_bytes([number; 16]), "name": "x", "version": "1", "capacity": 1,
                "players": 0, "attributes": {"own": number},
            });
            let listing = serde_json::from_value(listing).unwrap();
            shelf.add(&listing);
            if number > 0 {
                shelf.remove(&listing);
            }
        }
        assert_eq!((shelf.ranks.len(), shelf.by_term.len()), (2, 2));
    }
}
