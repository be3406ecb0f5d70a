//! One dedicated server: its lease, where it was seen, and its rooms.

use std::{collections::BTreeMap, net::SocketAddr, time::Duration};

use muster_shared::{
    Capability, Epoch, Outcome, SessionId, Subject, TenantId, Timestamp,
    control::{Command, PresenceGrant},
    http::{NewRoom, SeatReport, ServerEvent},
    room::{Person, RoomId, RoomInfo},
    ticket::ServerId,
};
use serde::{Deserialize, Serialize};

use super::{
    mailbox::Mailbox,
    seats::{Pass, Seats},
    shelf::Shelf,
};
use crate::{
    fleet::{Fleet, NodeId},
    http::Refusal,
    identity::credential::Claims,
    rooms::{no_room, wish::new_room_id},
};

/// One registration of a server. It is also what its lease says, which is good while the registry has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ServerKey {
    pub(crate) tenant: TenantId,
    pub(crate) id: ServerId,
    pub(crate) epoch: Epoch,
    /// In a fleet, the node and the run of its API whose registry that is.
    pub(in crate::rooms) home: Option<(NodeId, Epoch)>,
}

impl ServerKey {
    /// Who answers for this lease. Once its home has gone that is this node, which does not know it.
    pub(crate) fn node(&self, fleet: &Fleet) -> NodeId {
        self.home.filter(|&(node, epoch)| !fleet.is_gone(node, epoch)).map_or(fleet.me(), |(node, _)| node)
    }
}

impl Claims for ServerKey {
    const PREFIX: &str = "ms1.";
}

#[derive(Clone)]
pub(in crate::rooms) struct ServerRecord {
    pub(in crate::rooms) key: ServerKey,
    pub(in crate::rooms) presence: Capability,
    pub(in crate::rooms) leased_until: Timestamp,
    pub(in crate::rooms) max_rooms: u16,
    /// Any, if empty.
    pub(in crate::rooms) modes: Vec<String>,
}

impl ServerRecord {
    pub(in crate::rooms) fn presence_grant(&self, fresh_for: Duration) -> Command {
        Command::GrantServerPresence(PresenceGrant {
            capability: self.presence.clone(),
            tenant: self.key.tenant,
            session: SessionId::from_bytes(*self.key.id.as_bytes()),
            fresh_for,
            expires_at: self.leased_until,
        })
    }
}

pub(super) struct Server {
    pub(super) record: ServerRecord,
    pub(super) mailbox: Mailbox,
    /// Each with the end of its freshness. IPv4 comes first, since every player can reach it.
    endpoints: [Option<(SocketAddr, Timestamp)>; 2],
    rooms: BTreeMap<RoomId, Seats>,
}

impl Server {
    pub(super) fn new(record: ServerRecord) -> Self {
        Self { record, mailbox: Mailbox::default(), endpoints: [None; 2], rooms: BTreeMap::new() }
    }

    /// Where players are sent, while both the lease and the presence are fresh.
    pub(super) fn endpoint(&self, now: Timestamp) -> Option<SocketAddr> {
        let fresh =
            self.endpoints.iter().flatten().find(|&&(_, until)| now < until.min(self.record.leased_until));
        fresh.map(|&(endpoint, _)| endpoint)
    }

    pub(super) fn seen(&mut self, endpoint: SocketAddr, fresh_until: Timestamp, now: Timestamp) {
        let before = self.endpoint(now);
        self.endpoints[usize::from(endpoint.is_ipv6())] = Some((endpoint, fresh_until));
        if let Some(endpoint) = self.endpoint(now).filter(|&after| Some(after) != before) {
            self.mailbox.push(ServerEvent::Listed { endpoint }, now);
        }
    }

    /// How many more rooms of this mode it takes; any mode will do for `None`.
    pub(super) fn spare_rooms(&self, mode: Option<&String>, now: Timestamp) -> usize {
        let ServerRecord { modes, max_rooms, .. } = &self.record;
        let is_able =
            self.endpoint(now).is_some() && mode.is_none_or(|mode| modes.is_empty() || modes.contains(mode));
        if is_able { usize::from(*max_rooms) - self.rooms.len() } else { 0 }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.rooms.is_empty()
    }

    /// A seat must be held in it next, which shelves it.
    pub(super) fn open(&mut self, room: NewRoom, now: Timestamp) -> RoomId {
        let id = new_room_id();
        let seats = self.rooms.entry(id).or_insert(Seats::new(id, room));
        self.mailbox.push(ServerEvent::RoomOpened { room: seats.info() }, now);
        id
    }

    pub(super) fn admits(&self, room: RoomId, subject: Subject) -> bool {
        self.rooms.get(&room).is_some_and(|seats| seats.admits(subject).is_ok())
    }

    pub(super) fn hold(
        &mut self,
        shelf: &mut Shelf,
        room: RoomId,
        person: Person,
        pass: Pass,
        now: Timestamp,
    ) -> Result<RoomInfo, Outcome> {
        let seats = self.rooms.get_mut(&room).ok_or(Outcome::NotFound)?;
        if let Some(replaced) = seats.hold(person.subject, pass)? {
            self.mailbox.push(replaced.voided(), now);
        }
        self.mailbox
            .push(ServerEvent::Expect { room, person, ticket: pass.id, expires_at_ms: pass.expires_at }, now);
        let info = seats.info();
        self.settle(shelf, room, now);
        Ok(info)
    }

    pub(super) fn report(
        &mut self,
        shelf: &mut Shelf,
        room: RoomId,
        report: SeatReport,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        let reported = self.rooms.get_mut(&room).ok_or_else(no_room)?.report(report);
        reported.map_err(|seats| {
            Refusal::invalid(format!("`seated` names more players than the room's {seats} seats"))
        })?;
        self.settle(shelf, room, now);
        Ok(())
    }

    pub(super) fn expel(&mut self, shelf: &mut Shelf, subject: Subject, now: Timestamp) {
        let mut changed = Vec::new();
        for (&room, seats) in self.rooms.iter_mut().filter(|(_, seats)| seats.knows(subject)) {
            if let Some(pass) = seats.remove(subject) {
                self.mailbox.push(pass.voided(), now);
            }
            self.mailbox.push(ServerEvent::Expel { room, subject, outcome: Outcome::Revoked }, now);
            changed.push(room);
        }
        changed.into_iter().for_each(|room| self.settle(shelf, room, now));
    }

    /// Closes one room if it is this server's, or all of its rooms.
    pub(super) fn close(&mut self, shelf: &mut Shelf, only: Option<RoomId>, now: Timestamp) {
        let range = only.map_or(RoomId(0)..=RoomId(u64::MAX), |room| room..=room);
        for (room, seats) in self.rooms.extract_if(range, |_, _| true) {
            shelf.remove(room);
            for pass in seats.into_passes().filter(|pass| now < pass.expires_at) {
                self.mailbox.push(pass.voided(), now);
            }
            self.mailbox.push(ServerEvent::RoomClosed { room }, now);
        }
    }

    /// Returns whether the lease still runs.
    pub(super) fn expire(&mut self, shelf: &mut Shelf, now: Timestamp) -> bool {
        if self.record.leased_until <= now {
            self.close(shelf, None, now);
            return false;
        }
        self.mailbox.expire(now);
        let changed: Vec<_> =
            self.rooms.iter_mut().filter_map(|(&room, seats)| seats.expire(now).then_some(room)).collect();
        changed.into_iter().for_each(|room| self.settle(shelf, room, now));
        true
    }

    /// Follows each change to a room's seats.
    fn settle(&mut self, shelf: &mut Shelf, room: RoomId, now: Timestamp) {
        match self.rooms.get(&room).filter(|seats| !seats.is_empty()) {
            Some(seats) => shelf.put(seats.info(), Some(self.record.key.id)),
            None => self.close(shelf, Some(room), now),
        }
    }
}
