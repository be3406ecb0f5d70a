//! Where rooms and dedicated servers live.
//!
//! Each operation is one atomic step on plain data, and time comes from the caller. The gateway's rooms are
//! a copy of what it has reported; those of dedicated servers are kept here alone.

mod gateway;
mod hosting;
mod mailbox;
mod seats;
mod server;
mod shelf;

use std::collections::BTreeMap;

use ahash::AHashMap;
use muster_shared::{
    Subject, TenantId, Timestamp,
    http::{ListedRoom, RoomFilter, RoomTerms},
    room::{RoomId, RoomInfo},
    ticket::ServerId,
};
use parking_lot::Mutex;
use tokio::sync::Notify;

pub(crate) use self::server::ServerKey;
pub(super) use self::{gateway::Choice, seats::Pass, server::ServerRecord};
use self::{
    server::Server,
    shelf::{Room, Shelf},
};
use super::wish::fits;

#[derive(Default)]
pub(crate) struct Registry {
    tenants: Mutex<AHashMap<TenantId, Estate>>,
    /// Rings whenever a hold that matchmaking asked for has ended.
    answered: Notify,
}

/// All of one tenant's.
#[derive(Default)]
struct Estate {
    shelf: Shelf,
    servers: BTreeMap<ServerId, Server>,
    /// The room of each player's latest ticket, until that ends.
    latest: AHashMap<Subject, (RoomId, Timestamp)>,
    tickets: u64,
}

/// What one tenant has.
#[derive(Clone, Copy, Default)]
pub(crate) struct RoomCensus {
    pub(crate) rooms: u64,
    pub(crate) players: u64,
    pub(crate) servers: u64,
    /// Issued since the API started.
    pub(crate) tickets: u64,
}

impl Registry {
    fn of<T>(&self, tenant: TenantId, act: impl FnOnce(&mut Estate) -> T) -> T {
        act(self.tenants.lock().entry(tenant).or_default())
    }

    /// `None` if there is no such room.
    pub(crate) fn is_dedicated(&self, tenant: TenantId, room: RoomId) -> Option<bool> {
        self.of(tenant, |estate| estate.shelf.get(room).map(|room| room.server.is_some()))
    }

    /// In the order of their ids. With `present_at`, the rooms of servers that are absent then are left out.
    pub(crate) fn search(
        &self,
        tenant: TenantId,
        filter: &RoomFilter,
        after: Option<RoomId>,
        limit: usize,
        present_at: Option<Timestamp>,
    ) -> Vec<ListedRoom> {
        self.of(tenant, |estate| {
            let shown = |room: &&Room| {
                passes(filter, &room.info, room.server.is_some())
                    && present_at.is_none_or(|now| estate.reaches(room, now))
            };
            estate.shelf.after(after).filter(shown).take(limit).map(Room::listed).collect()
        })
    }

    /// One room, and whether players can reach it.
    pub(in crate::rooms) fn room(
        &self,
        tenant: TenantId,
        id: RoomId,
        now: Timestamp,
    ) -> Option<(ListedRoom, bool)> {
        self.of(tenant, |estate| estate.shelf.get(id).map(|room| (room.listed(), estate.reaches(room, now))))
    }

    pub(in crate::rooms) fn named(&self, tenant: TenantId, dedicated: bool, name: &str) -> Option<RoomId> {
        self.of(tenant, |estate| estate.shelf.named(dedicated, name))
    }

    /// Shows `look` every room, with whether it is a dedicated server's and whether players can reach it.
    pub(in crate::rooms) fn survey(
        &self,
        now: Timestamp,
        mut look: impl FnMut(TenantId, &RoomInfo, bool, bool),
    ) {
        for (&tenant, estate) in self.tenants.lock().iter() {
            for room in estate.shelf.after(None) {
                look(tenant, &room.info, room.server.is_some(), estate.reaches(room, now));
            }
        }
    }

    pub(in crate::rooms) fn note_ticket(
        &self,
        tenant: TenantId,
        subject: Subject,
        room: RoomId,
        until: Timestamp,
    ) {
        self.of(tenant, |estate| {
            estate.latest.insert(subject, (room, until));
            estate.tickets += 1;
        });
    }

    pub(crate) fn census(&self) -> BTreeMap<TenantId, RoomCensus> {
        self.tenants.lock().iter().map(|(&tenant, estate)| (tenant, estate.census())).collect()
    }

    /// Forgets lapsed leases, unused seats and old events.
    pub(in crate::rooms) fn expire(&self, now: Timestamp) {
        for Estate { shelf, servers, latest, .. } in self.tenants.lock().values_mut() {
            latest.retain(|_, &mut (_, until)| now < until);
            servers.retain(|_, server| server.expire(shelf, now));
        }
    }
}

impl Estate {
    fn reaches(&self, room: &Room, now: Timestamp) -> bool {
        room.server
            .is_none_or(|id| self.servers.get(&id).is_some_and(|server| server.endpoint(now).is_some()))
    }

    /// Matchmaking tries this first, so that asking again renews a seat rather than takes a second.
    fn latest_room(&self, subject: Subject, terms: &RoomTerms, dedicated: bool) -> Option<&Room> {
        let room = self.shelf.get(self.latest.get(&subject)?.0)?;
        (room.server.is_some() == dedicated && fits(terms, &room.info.label)).then_some(room)
    }

    fn census(&self) -> RoomCensus {
        let add = |(rooms, players), room: &Room| (rooms + 1, players + u64::from(room.info.players));
        let (rooms, players) = self.shelf.after(None).fold((0, 0), add);
        RoomCensus { rooms, players, servers: self.servers.len() as u64, tickets: self.tickets }
    }
}

pub(super) fn passes(filter: &RoomFilter, room: &RoomInfo, is_dedicated: bool) -> bool {
    let RoomInfo { name, label, free, .. } = room;
    [(&filter.name, name), (&filter.mode, &label.mode), (&filter.map, &label.map)]
        .iter()
        .all(|(wanted, text)| wanted.as_ref().is_none_or(|wanted| wanted == *text))
        && filter.free.is_none_or(|least| least <= *free)
        && filter.open.is_none_or(|open| open == label.open)
        && filter.dedicated.is_none_or(|dedicated| dedicated == is_dedicated)
}
