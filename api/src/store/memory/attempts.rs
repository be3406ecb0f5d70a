//! Join attempts. One is pending, and counts against the caps, until its peers are introduced, a report
//! decides it or it expires; its status is remembered for longer.

use std::{
    collections::{VecDeque, hash_map},
    time::Duration,
};

use ahash::AHashMap;
use muster_shared::{
    AttemptId, Outcome, Path, Role, Subject, TenantId, Timestamp,
    http::{HostEvent, JoinStatus, Offer, OutcomeReport},
};

use super::{
    Result,
    directory::{Directory, Entry},
};
use crate::{
    Config,
    store::{NewAttempt, Observation, STATUS_KEPT, SessionKey, Settled, StoreError},
};

/// An attempt is swept this long after its expiry, so that the mediator's account of it has arrived.
const SWEEP_DELAY: Duration = Duration::from_secs(1);
/// Most attempts stop being pending within a round trip or two.
const RETRY_AFTER: Duration = Duration::from_secs(1);

struct Attempt {
    session: SessionKey,
    subject: Subject,
    expires_at: Timestamp,
    offer_event: Option<u64>,
    pending: bool,
    introduced: bool,
    swept: bool,
    client_reported: bool,
    reported: Option<Outcome>,
    expiry_cause: Option<Outcome>,
    path: Option<Path>,
}

impl Attempt {
    fn new(NewAttempt { session, subject, expires_at, .. }: NewAttempt) -> Self {
        Self {
            session,
            subject,
            expires_at,
            offer_event: None,
            pending: true,
            introduced: false,
            swept: false,
            client_reported: false,
            reported: None,
            expiry_cause: None,
            path: None,
        }
    }

    fn outcome(&self, now: Timestamp) -> Option<Outcome> {
        let silence = if self.introduced { Outcome::TimedOut } else { Outcome::HostUnreachable };
        self.reported.or(self.expiry_cause).or((self.expires_at <= now).then_some(silence))
    }

    /// Returns whether the report decided the outcome. A client's word that it connected does not.
    fn take_report(&mut self, from: Role, report: OutcomeReport) -> bool {
        let repeated = from == Role::Client && std::mem::replace(&mut self.client_reported, true);
        if repeated {
            return false;
        }
        let connected = report.outcome == Outcome::Connected;
        if connected {
            self.path = self.path.or(report.path);
        }
        let decides = self.reported.is_none() && (from == Role::Host || !connected);
        if decides {
            self.reported = Some(report.outcome);
        }
        decides
    }
}

pub(super) struct Attempts {
    max_attempts: usize,
    pending_per_session: usize,
    pending_per_player: usize,
    records: AHashMap<AttemptId, Attempt>,
    pending: PendingByPlayer,
    /// Attempts all live equally long, so arrival order is expiry order.
    to_sweep: VecDeque<(Timestamp, AttemptId)>,
    to_forget: VecDeque<(Timestamp, AttemptId)>,
}

impl Attempts {
    pub(super) fn new(config: &Config) -> Self {
        Self {
            max_attempts: config.max_attempts,
            pending_per_session: config.pending_joins_per_session,
            pending_per_player: config.pending_joins_per_player,
            records: AHashMap::new(),
            pending: PendingByPlayer::default(),
            to_sweep: VecDeque::new(),
            to_forget: VecDeque::new(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.records.len()
    }

    pub(super) fn begin(&mut self, new: NewAttempt, session: &mut Entry) -> Result<()> {
        let limited = |setting| Err(StoreError::Limited { setting, retry_after: RETRY_AFTER });
        if session.pending_attempts >= self.pending_per_session {
            return limited("pending_joins_per_session");
        }
        if self.pending.0.get(&new.subject).is_some_and(|&count| count >= self.pending_per_player) {
            return limited("pending_joins_per_player");
        }
        if self.to_sweep.len() + self.to_forget.len() >= self.max_attempts {
            let (_, oldest) = self.to_forget.pop_front().ok_or(StoreError::Full("max_attempts"))?;
            self.records.remove(&oldest);
        }
        session.pending_attempts += 1;
        *self.pending.0.entry(new.subject).or_default() += 1;
        self.to_sweep.push_back((new.expires_at, new.id));
        self.records.insert(new.id, Attempt::new(new));
        Ok(())
    }

    pub(super) fn abandon(&mut self, id: AttemptId, directory: &mut Directory) {
        if let Some(mut attempt) = self.records.remove(&id) {
            self.pending.release(&mut attempt, directory);
        }
    }

    pub(super) fn offer(
        &mut self,
        offer: Box<Offer>,
        directory: &mut Directory,
        now: Timestamp,
    ) -> Result<()> {
        let attempt = self.records.get_mut(&offer.meeting.attempt).filter(|attempt| attempt.pending);
        let attempt = attempt.ok_or(StoreError::NoAttempt)?;
        let mailbox = &mut directory.leased(attempt.session, now)?.mailbox;
        attempt.offer_event = Some(mailbox.push(HostEvent::Attempt(offer)));
        Ok(())
    }

    pub(super) fn observe(
        &mut self,
        id: AttemptId,
        seen: Observation,
        directory: &mut Directory,
    ) -> Result<()> {
        let attempt = self.records.get_mut(&id).ok_or(StoreError::NoAttempt)?;
        match seen {
            Observation::Introduced => attempt.introduced = true,
            Observation::Expired(cause) => attempt.expiry_cause = Some(cause),
        }
        self.pending.release(attempt, directory);
        Ok(())
    }

    pub(super) fn report(
        &mut self,
        id: AttemptId,
        from: Role,
        report: OutcomeReport,
        directory: &mut Directory,
    ) -> Result<Option<Settled>> {
        let attempt = self.records.get_mut(&id).ok_or(StoreError::NoAttempt)?;
        if !attempt.take_report(from, report) {
            return Ok(None);
        }
        self.pending.release(attempt, directory);
        Ok(Some(Settled { introduced: attempt.introduced, late: attempt.swept }))
    }

    pub(super) fn status(&self, tenant: TenantId, id: AttemptId, now: Timestamp) -> Result<JoinStatus> {
        let attempt = self.records.get(&id).filter(|attempt| attempt.session.tenant == tenant);
        let attempt = attempt.ok_or(StoreError::NoAttempt)?;
        let outcome = attempt.outcome(now);
        let path = attempt.path.filter(|_| outcome == Some(Outcome::Connected));
        Ok(JoinStatus {
            attempt: id,
            session: attempt.session.id,
            introduced: attempt.introduced,
            outcome,
            path,
        })
    }

    pub(super) fn expire(&mut self, now: Timestamp, directory: &mut Directory) -> Vec<Outcome> {
        let mut unreported = Vec::new();
        while let Some((expired_at, id)) = self.to_sweep.pop_front_if(|(at, _)| *at + SWEEP_DELAY <= now) {
            let Some(attempt) = self.records.get_mut(&id) else { continue };
            attempt.swept = true;
            self.pending.release(attempt, directory);
            unreported.extend(attempt.outcome(now).filter(|_| attempt.reported.is_none()));
            self.to_forget.push_back((expired_at, id));
        }
        while let Some((_, id)) = self.to_forget.pop_front_if(|(at, _)| *at + STATUS_KEPT <= now) {
            self.records.remove(&id);
        }
        unreported
    }
}

/// Subjects differ between tenants, so they need no tenant beside them.
#[derive(Default)]
struct PendingByPlayer(AHashMap<Subject, usize>);

impl PendingByPlayer {
    /// Frees the attempt's place under both caps and withdraws its offer, once.
    fn release(&mut self, attempt: &mut Attempt, directory: &mut Directory) {
        if !std::mem::take(&mut attempt.pending) {
            return;
        }
        if let hash_map::Entry::Occupied(mut count) = self.0.entry(attempt.subject) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
        if let Some(session) = directory.entry(attempt.session) {
            session.pending_attempts -= 1;
            if let Some(number) = attempt.offer_event {
                session.mailbox.withdraw(number);
            }
        }
    }
}
