//! One registration's rooms and seats.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use muster_shared::{
    Subject, Timestamp,
    http::{self, Renewal, SeatReport, ServerRegistration},
    room::RoomId,
    ticket::{Door, TicketError},
};

use super::{Admitted, ServerEvent};

/// Longer than any ticket lives.
const CLOSED_MEMORY: Duration = Duration::from_secs(600);

pub(super) struct Tenure {
    door: Door,
    /// The service's time, and when it was told.
    clock: (Timestamp, Instant),
    /// Each with whether it is open, if the game has said.
    rooms: BTreeMap<RoomId, Option<bool>>,
    /// A closed room's tickets must not bring it back.
    closed: BTreeMap<RoomId, Instant>,
    /// The API no longer says which tickets are void, so none is good.
    pub(super) lapsed: bool,
}

impl Tenure {
    pub(super) fn new(at: Instant, registration: &ServerRegistration) -> Self {
        let (door, clock) = (Door::new(registration), (registration.renewal.now_ms, at));
        Self { door, clock, rooms: BTreeMap::new(), closed: BTreeMap::new(), lapsed: false }
    }

    pub(super) fn renewed(&mut self, at: Instant, renewal: &Renewal) {
        self.door.trust(&renewal.keys);
        self.clock = (renewal.now_ms, at);
    }

    pub(super) fn admit(&mut self, now: Instant, ticket: &str) -> Result<Admitted, TicketError> {
        if self.lapsed {
            return Err(TicketError::WrongHost);
        }
        let claims = self.door.admit(ticket, self.clock.0 + now.saturating_duration_since(self.clock.1))?;
        if self.closed.contains_key(&claims.room) {
            self.leave(claims.room, claims.subject);
            return Err(TicketError::Expired);
        }
        self.rooms.entry(claims.room).or_default();
        Ok(Admitted { room: claims.room, subject: claims.subject })
    }

    pub(super) fn leave(&mut self, room: RoomId, subject: Subject) {
        self.door.leave(room, subject);
    }

    pub(super) fn set_open(&mut self, room: RoomId, open: bool) {
        self.rooms.entry(room).and_modify(|state| *state = Some(open));
    }

    /// Says whether there was such a room.
    pub(super) fn close(&mut self, now: Instant, room: RoomId) -> bool {
        self.door.follow(&http::ServerEvent::RoomClosed { room });
        self.closed.retain(|_, at| now.saturating_duration_since(*at) < CLOSED_MEMORY);
        self.closed.insert(room, now);
        self.rooms.remove(&room).is_some()
    }

    pub(super) fn report(&self, room: RoomId) -> Option<SeatReport> {
        self.rooms.get(&room).map(|open| SeatReport { open: *open, ..self.door.report(room) })
    }

    pub(super) fn empty_rooms(&self) -> Vec<RoomId> {
        self.rooms.keys().copied().filter(|room| self.door.report(*room).seated.is_empty()).collect()
    }

    pub(super) fn has_rooms(&self) -> bool {
        !self.rooms.is_empty()
    }

    /// Takes note of what the API said, and returns what the game is to hear of it.
    pub(super) fn follow(&mut self, now: Instant, event: http::ServerEvent) -> Option<ServerEvent> {
        self.door.follow(&event);
        Some(match event {
            http::ServerEvent::Listed { endpoint } => ServerEvent::Listed { endpoint },
            http::ServerEvent::RoomOpened { room } if !self.closed.contains_key(&room.id) => {
                self.rooms.entry(room.id).or_default();
                ServerEvent::RoomOpened(room)
            }
            http::ServerEvent::Expect { room, person, .. } => {
                ServerEvent::Expected { room, subject: person.subject, user_id: person.user_id }
            }
            http::ServerEvent::Expel { room, subject, outcome } => {
                ServerEvent::Expelled { room, subject, outcome }
            }
            http::ServerEvent::RoomClosed { room } if self.close(now, room) => ServerEvent::RoomClosed(room),
            _ => return None,
        })
    }
}
