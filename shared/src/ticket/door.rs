//! What a dedicated server embeds to admit players.

use std::collections::{BTreeMap, BTreeSet};

use super::{RoomClaims, ServerId, TicketError, TicketId, TicketKey};
use crate::{
    Epoch, Subject, TenantId, Timestamp,
    http::{PublishedKey, SeatReport, ServerEvent, ServerRegistration},
    limits::ATTEMPT_RANGE,
    room::RoomId,
};

/// Verifies join tickets offline, spends each once, and never seats more than a room holds.
///
/// Keep one for the life of a registration: a second would not know what the first has spent.
#[derive(Debug)]
pub struct Door {
    identity: (TenantId, ServerId, Epoch),
    keys: Vec<TicketKey>,
    /// By expiry, after which a ticket is refused without being remembered.
    spent: BTreeSet<(Timestamp, TicketId)>,
    /// Never runs backwards, or a forgotten ticket would be good again.
    now: Timestamp,
    seated: BTreeMap<RoomId, BTreeSet<Subject>>,
}

impl Door {
    /// The door of the server that has just registered.
    pub fn new(registration: &ServerRegistration) -> Self {
        let mut door = Self {
            identity: (registration.tenant_id, registration.id, registration.epoch),
            keys: Vec::new(),
            spent: BTreeSet::new(),
            now: registration.renewal.now_ms,
            seated: BTreeMap::new(),
        };
        door.trust(&registration.renewal.keys);
        door
    }

    /// Accepts these keys from now on, as each renewal lists them.
    pub fn trust(&mut self, keys: &[PublishedKey]) {
        self.keys = keys.iter().map(|key| key.public_key).collect();
    }

    /// Spends a ticket and seats its player. `now` is the service's time. If the player is seated already, the
    /// new connection replaces the old.
    pub fn admit(&mut self, ticket: &str, now: Timestamp) -> Result<RoomClaims, TicketError> {
        let claims = RoomClaims::authentic(ticket, &self.keys)?;
        if (claims.tenant, claims.audience, claims.epoch) != self.identity {
            return Err(TicketError::WrongHost);
        }
        self.advance(now);
        if self.now >= claims.expires_at {
            return Err(TicketError::Expired);
        }
        if !self.spent.insert((claims.expires_at, claims.id)) {
            return Err(TicketError::Spent);
        }
        let seated = self.seated.entry(claims.room).or_default();
        if !seated.contains(&claims.subject) && seated.len() >= claims.capacity.into() {
            return Err(TicketError::Full);
        }
        seated.insert(claims.subject);
        Ok(claims)
    }

    /// Frees a player's seat.
    pub fn leave(&mut self, room: RoomId, subject: Subject) {
        if self.seated.get_mut(&room).is_some_and(|seated| seated.remove(&subject) && seated.is_empty()) {
            self.seated.remove(&room);
        }
    }

    /// Takes note of an event. Disconnecting the players that it concerns is the server's part.
    pub fn follow(&mut self, event: &ServerEvent) {
        match *event {
            ServerEvent::Void { ticket, expires_at_ms } => {
                // No ticket was issued earlier than this, so a door that nobody comes to forgets too.
                let longest = ATTEMPT_RANGE.end().as_millis() as u64;
                self.advance(Timestamp(expires_at_ms.0.saturating_sub(longest)));
                self.spent.insert((expires_at_ms, ticket));
            }
            ServerEvent::Expel { room, subject, .. } => self.leave(room, subject),
            ServerEvent::RoomClosed { room } => drop(self.seated.remove(&room)),
            _ => {}
        }
    }

    /// What to tell the API after a room's seats have changed.
    pub fn report(&self, room: RoomId) -> SeatReport {
        SeatReport { seated: self.seated.get(&room).into_iter().flatten().copied().collect(), open: None }
    }

    fn advance(&mut self, now: Timestamp) {
        self.now = self.now.max(now);
        while self.spent.first().is_some_and(|&(expires_at, _)| expires_at <= self.now) {
            self.spent.pop_first();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn void_tickets_are_forgotten_although_nobody_arrives() {
        let identity = (TenantId::of("demo/dev"), ServerId::GATEWAY, Epoch::from_bytes(Default::default()));
        let (keys, spent, now, seated) = Default::default();
        let mut door = Door { identity, keys, spent, now, seated };
        for second in 1..=1000 {
            let ticket = TicketId::from_bytes([0; 16]);
            door.follow(&ServerEvent::Void { ticket, expires_at_ms: Timestamp(second * 1000) });
        }
        assert_eq!(door.spent.len() as u64, ATTEMPT_RANGE.end().as_secs());
    }
}
