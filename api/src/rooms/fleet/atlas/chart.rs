//! One tenant's rooms on every node, with the indexes that find them by name and by vacancy.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
};

use ahash::AHashMap;
use muster_shared::{Subject, Timestamp, room::RoomId};

use super::Sighting;
use crate::fleet::NodeId;

pub(super) struct Entry {
    pub(super) room: Sighting,
    pub(super) node: NodeId,
    /// The latest of its node's tellings that had it.
    pub(super) telling: u64,
    /// Seats that this node's matchmaker has asked for, and has had no answer on.
    pub(super) asked: u16,
}

/// Each index begins with whether the room is a dedicated server's.
#[derive(Default)]
pub(super) struct Chart {
    rooms: BTreeMap<RoomId, Entry>,
    /// After a partition a name may have two rooms. Every node then sends newcomers to the first.
    names: BTreeSet<(bool, String, RoomId)>,
    vacant: BTreeSet<(bool, u16, RoomId)>,
    /// The room that this node's matchmaker last gave each player, until that ticket ends.
    pub(super) latest: AHashMap<Subject, (RoomId, Timestamp)>,
}

impl Chart {
    pub(super) fn put(&mut self, room: Sighting, node: NodeId, telling: u64) {
        let Sighting { info, dedicated, present } = &room;
        let asked = self.remove(info.id).map_or(0, |old| old.asked);
        if !info.name.is_empty() {
            self.names.insert((*dedicated, info.name.clone(), info.id));
        }
        if *present && info.label.open && info.free > 0 {
            self.vacant.insert((*dedicated, info.free, info.id));
        }
        self.rooms.insert(info.id, Entry { room, node, telling, asked });
    }

    pub(super) fn remove(&mut self, id: RoomId) -> Option<Entry> {
        let entry = self.rooms.remove(&id)?;
        let Sighting { info, dedicated, .. } = &entry.room;
        self.vacant.remove(&(*dedicated, info.free, id));
        self.names.remove(&(*dedicated, info.name.clone(), id));
        Some(entry)
    }

    pub(super) fn remove_if(&mut self, is_gone: impl Fn(&Entry) -> bool) {
        let gone: Vec<_> = self.rooms.iter().filter(|(_, entry)| is_gone(entry)).map(|(&id, _)| id).collect();
        gone.into_iter().for_each(|id| drop(self.remove(id)));
    }

    pub(super) fn get(&self, id: RoomId) -> Option<&Entry> {
        self.rooms.get(&id)
    }

    pub(super) fn count_asked(&mut self, id: RoomId, change: i16) {
        if let Some(entry) = self.rooms.get_mut(&id) {
            entry.asked = entry.asked.saturating_add_signed(change);
        }
    }

    pub(super) fn named(&self, dedicated: bool, name: &str) -> impl Iterator<Item = &Entry> {
        let key = |id| (dedicated, name.to_owned(), RoomId(id));
        self.names.range(key(0)..=key(u64::MAX)).filter_map(|(.., id)| self.rooms.get(id))
    }

    /// The open rooms that have a free seat, those with the fewest first.
    pub(super) fn vacant(&self, dedicated: bool) -> impl Iterator<Item = &Entry> {
        let keys = self.vacant.range((dedicated, 0, RoomId(0))..=(dedicated, u16::MAX, RoomId(u64::MAX)));
        keys.filter_map(|(.., id)| self.rooms.get(id))
    }

    /// In the order of their ids.
    pub(super) fn after(&self, id: Option<RoomId>) -> impl Iterator<Item = &Entry> {
        let from = id.map_or(Bound::Unbounded, Bound::Excluded);
        self.rooms.range((from, Bound::Unbounded)).map(|(_, entry)| entry)
    }
}
