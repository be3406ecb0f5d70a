//! A host's ledger: which tickets are good, which are spent, and how many seats are taken.

use std::collections::{HashMap, VecDeque};

use muster_shared::{
    AttemptId, Outcome, PeerKey, Timestamp,
    http::{Meeting, PublishedKey, Registration},
    limits::SESSION_PEERS,
    ticket::{Audience, Claims, TicketError},
    wire::Proof,
};

pub(super) struct Gate {
    audience: Option<Audience>,
    /// Each attempt that was offered and has not expired, and whether its ticket is spent. A ticket for an
    /// attempt that is not here admits nobody, so forgetting one can never revive it.
    spent: HashMap<AttemptId, bool>,
    expiries: VecDeque<(Timestamp, AttemptId)>,
    pub(super) capacity: u16,
    seated: u16,
}

impl Default for Gate {
    fn default() -> Self {
        let (spent, expiries) = Default::default();
        Self { audience: None, spent, expiries, capacity: SESSION_PEERS, seated: 0 }
    }
}

impl Gate {
    pub(super) fn open(&mut self, registration: &Registration, host_key: PeerKey) {
        self.audience = Some(Audience {
            tenant: registration.tenant_id,
            session: registration.id,
            epoch: registration.epoch,
            host_key: host_key.digest(),
            keys: Vec::new(),
        });
    }

    pub(super) fn trust(&mut self, keys: &[PublishedKey]) {
        if let Some(audience) = &mut self.audience {
            audience.keys = keys.iter().map(|key| key.public_key).collect();
        }
    }

    /// Says whether the attempt is new and still running.
    pub(super) fn note_offer(&mut self, meeting: &Meeting, now: Timestamp) -> bool {
        while let Some((_, attempt)) = self.expiries.pop_front_if(|(expiry, _)| *expiry <= now) {
            self.spent.remove(&attempt);
        }
        if self.audience.is_none()
            || meeting.expires_at_ms <= now
            || self.spent.contains_key(&meeting.attempt)
        {
            return false;
        }
        self.spent.insert(meeting.attempt, false);
        self.expiries.push_back((meeting.expires_at_ms, meeting.attempt));
        true
    }

    pub(super) fn verify(&self, ticket: &[u8], now: Timestamp) -> Result<Claims, TicketError> {
        let claims = self.audience.as_ref().ok_or(TicketError::WrongHost)?.verify(ticket, now)?;
        match self.spent.get(&claims.attempt) {
            Some(false) => Ok(claims),
            Some(true) => Err(TicketError::Spent),
            None => Err(TicketError::WrongHost),
        }
    }

    pub(super) fn verify_shown(&self, shown: &[u8], now: Timestamp) -> Result<(Claims, Proof), TicketError> {
        let (ticket, proof) = shown.split_last_chunk().ok_or(TicketError::Malformed)?;
        Ok((self.verify(ticket, now)?, Proof::from_bytes(*proof)))
    }

    pub(super) fn spend(&mut self, claims: &Claims) {
        self.spent.insert(claims.attempt, true);
    }

    /// The game's verdict, unless it admits to a match that is full.
    pub(super) fn limit(&self, verdict: Outcome) -> Outcome {
        if verdict == Outcome::Connected && self.is_full() { Outcome::Full } else { verdict }
    }

    pub(super) fn is_full(&self) -> bool {
        self.seated >= self.capacity
    }

    pub(super) fn take_seat(&mut self) {
        self.seated += 1;
    }

    pub(super) fn free_seat(&mut self) {
        self.seated = self.seated.saturating_sub(1);
    }
}
