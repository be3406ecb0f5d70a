//! The registry's operations on dedicated servers and their rooms.

use std::{net::SocketAddr, time::Duration};

use muster_shared::{
    Outcome, Subject, TenantId, Timestamp,
    control::Command,
    http::{NewRoom, RoomTerms, SeatReport, ServerEvent},
    room::{Person, RoomId, RoomInfo},
    ticket::ServerId,
};
use tokio::sync::futures::OwnedNotified;

use super::{
    Estate, Pass, Registry, ServerKey, ServerRecord,
    server::Server,
    shelf::{Room, Shelf},
};
use crate::{
    http::{Refusal, feed::Batch},
    rooms::{
        Wish, no_room, no_server, not_seated,
        wish::{fits, room_for},
    },
};

impl Registry {
    pub(in crate::rooms) fn register(&self, record: ServerRecord, most: usize) -> Result<(), Refusal> {
        let mut tenants = self.tenants.lock();
        if tenants.values().map(|estate| estate.servers.len()).sum::<usize>() >= most {
            let detail = "the service is at its limit `api.lobby.max_servers`; try again later";
            return Err(Refusal::new(Outcome::Overloaded, detail));
        }
        tenants.entry(record.key.tenant).or_default().servers.insert(record.key.id, Server::new(record));
        Ok(())
    }

    /// A server whose lease has run out does not exist, whether or not it was swept yet.
    fn leased<T>(
        &self,
        key: ServerKey,
        now: Timestamp,
        act: impl FnOnce(&mut Server, &mut Shelf) -> T,
    ) -> Result<T, Refusal> {
        self.of(key.tenant, |Estate { servers, shelf, .. }| {
            let server = servers
                .get_mut(&key.id)
                .filter(|server| server.record.key == key && now < server.record.leased_until);
            server.map(|server| act(server, shelf)).ok_or_else(Refusal::bad_credential)
        })
    }

    pub(crate) fn check_lease(&self, key: ServerKey, now: Timestamp) -> Result<(), Refusal> {
        self.leased(key, now, |_, _| ())
    }

    pub(in crate::rooms) fn renew(
        &self,
        key: ServerKey,
        until: Timestamp,
        now: Timestamp,
    ) -> Result<ServerRecord, Refusal> {
        self.leased(key, now, |server, _| {
            server.record.leased_until = until;
            server.record.clone()
        })
    }

    pub(in crate::rooms) fn deregister(
        &self,
        key: ServerKey,
        now: Timestamp,
    ) -> Result<ServerRecord, Refusal> {
        self.of(key.tenant, |Estate { servers, shelf, .. }| {
            let mut server = servers.remove(&key.id).ok_or_else(Refusal::bad_credential)?;
            server.close(shelf, None, now);
            Ok(server.record)
        })
    }

    /// Ends the registrations that have no room, and returns them.
    pub(in crate::rooms) fn dismiss_idle(&self) -> Vec<ServerRecord> {
        let mut tenants = self.tenants.lock();
        let idle = tenants
            .values_mut()
            .flat_map(|estate| estate.servers.extract_if(.., |_, server| server.is_idle()));
        idle.map(|(_, server)| server.record).collect()
    }

    /// How many more rooms of this mode a tenant's servers take; any mode will do for `None`.
    pub(in crate::rooms) fn spare_rooms(
        &self,
        tenant: TenantId,
        mode: Option<&String>,
        now: Timestamp,
    ) -> usize {
        self.of(tenant, |estate| estate.servers.values().map(|server| server.spare_rooms(mode, now)).sum())
    }

    /// What a mediator that has just connected must be told.
    pub(crate) fn presence_grants(&self, fresh_for: Duration) -> Vec<Command> {
        let tenants = self.tenants.lock();
        let servers = tenants.values().flat_map(|estate| estate.servers.values());
        servers.map(|server| server.record.presence_grant(fresh_for)).collect()
    }

    pub(crate) fn server_seen(
        &self,
        tenant: TenantId,
        id: ServerId,
        at: SocketAddr,
        fresh_until: Timestamp,
        now: Timestamp,
    ) {
        self.of(tenant, |estate| estate.servers.get_mut(&id).map(|server| server.seen(at, fresh_until, now)));
    }

    pub(in crate::rooms) fn events(
        &self,
        key: ServerKey,
        after: u64,
        now: Timestamp,
    ) -> Result<Batch<ServerEvent>, Refusal> {
        self.leased(key, now, |server, _| server.mailbox.read(after))?
    }

    /// `None` if there is one already.
    pub(in crate::rooms) fn next_event(
        &self,
        key: ServerKey,
        after: u64,
        now: Timestamp,
    ) -> Result<Option<OwnedNotified>, Refusal> {
        self.leased(key, now, |server, _| server.mailbox.arrival(after))
    }

    pub(in crate::rooms) fn report(
        &self,
        key: ServerKey,
        room: RoomId,
        report: SeatReport,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        self.leased(key, now, |server, shelf| server.report(shelf, room, report, now))?
    }

    /// Finds or opens the room and holds a seat in it. Returns its server, where that is, and the room.
    pub(in crate::rooms) fn seat(
        &self,
        tenant: TenantId,
        wish: &Wish,
        person: Person,
        pass: Pass,
        now: Timestamp,
    ) -> Result<(ServerKey, SocketAddr, RoomInfo), Refusal> {
        self.of(tenant, |estate| {
            let (server, room) = estate.room_for(wish, person.subject, now)?;
            let server = estate.servers.get_mut(&server).ok_or_else(no_room)?;
            let endpoint = server.endpoint(now).ok_or_else(|| not_seated(Outcome::HostUnreachable))?;
            let room = server.hold(&mut estate.shelf, room, person, pass, now).map_err(not_seated)?;
            Ok((server.record.key, endpoint, room))
        })
    }

    pub(in crate::rooms) fn expel(&self, tenant: TenantId, subject: Subject, now: Timestamp) {
        self.of(tenant, |Estate { servers, shelf, .. }| {
            servers.values_mut().for_each(|server| server.expel(shelf, subject, now));
        });
    }

    /// Closes one room of a tenant's servers, or all.
    pub(crate) fn close_dedicated(&self, tenant: TenantId, only: Option<RoomId>, now: Timestamp) {
        self.of(tenant, |Estate { servers, shelf, .. }| {
            servers.values_mut().for_each(|server| server.close(shelf, only, now));
        });
    }
}

impl Estate {
    fn room_for(
        &mut self,
        wish: &Wish,
        subject: Subject,
        now: Timestamp,
    ) -> Result<(ServerId, RoomId), Refusal> {
        let place = |room: Option<&Room>| room.and_then(|room| Some((room.server?, room.info.id)));
        match wish {
            Wish::Room(id) => place(self.shelf.get(*id)).ok_or_else(no_room),
            Wish::Create { room, .. } => {
                let found = place(self.shelf.named(true, &room.name).and_then(|id| self.shelf.get(id)));
                found.map_or_else(|| self.open(room.clone(), Some(&room.label.mode), now), Ok)
            }
            Wish::Match { terms, .. } => {
                let found = place(self.fullest(terms, subject, now));
                found.map_or_else(|| self.open(room_for(terms), terms.mode.as_ref(), now), Ok)
            }
        }
    }

    fn fullest(&self, terms: &RoomTerms, subject: Subject, now: Timestamp) -> Option<&Room> {
        let vacant = self.shelf.vacant(true).filter(|room| fits(terms, &room.info.label));
        self.latest_room(subject, terms, true).into_iter().chain(vacant).find(|room| {
            let server = room.server.and_then(|id| self.servers.get(&id));
            server
                .is_some_and(|server| server.endpoint(now).is_some() && server.admits(room.info.id, subject))
        })
    }

    /// On the server with the most rooms to spare. Without `mode`, the room takes that server's first.
    fn open(
        &mut self,
        mut room: NewRoom,
        mode: Option<&String>,
        now: Timestamp,
    ) -> Result<(ServerId, RoomId), Refusal> {
        let able = self.servers.values_mut().filter(|server| server.spare_rooms(mode, now) > 0);
        let server = able.max_by_key(|server| server.spare_rooms(mode, now)).ok_or_else(no_server)?;
        room.label.mode = mode.or(server.record.modes.first()).cloned().unwrap_or_default();
        Ok((server.record.key.id, server.open(room, now)))
    }
}
