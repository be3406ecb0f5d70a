//! The changes that end a session's attempts: a ban, a revocation, a closure and a new host.

use std::collections::BTreeSet;

use muster_shared::{Outcome, Subject, TenantId, Timestamp, limits::SESSION_BANS};

use super::{Result, Tables, entry::Entry};
use crate::store::{Access, Claim, Departure, Ended, Quota, Session, SessionKey, StoreError};

impl Tables {
    /// A match that is listed again under its id starts with no seats reserved.
    pub(super) fn register(&mut self, session: Session, quota: Quota, now: Timestamp) -> Result<()> {
        let key = session.host.session;
        if self.directory.swept(now).reach(key.into(), now).is_ok() {
            return Err(StoreError::CodeTaken);
        }
        let parties: Vec<_> = self.reservations.within(key).collect();
        parties.into_iter().for_each(|id| self.cancel_reservation(id));
        self.directory.insert(session, quota)
    }

    pub(super) fn ban(&mut self, access: Access, subject: Subject, now: Timestamp) -> Result<Vec<Ended>> {
        let Entry { bans, mailbox, .. } = self.directory.reach(access, now)?;
        if bans.len() >= SESSION_BANS && !bans.contains(&subject) {
            return Err(StoreError::TooManyBans);
        }
        bans.insert(subject);
        if access.epoch.is_none() {
            mailbox.expel(subject, Outcome::Banned);
        }
        self.cancel_parties(subject, |session| session == access.session);
        Ok(self.end_undecided(access.session, Some(subject), Outcome::Banned, now))
    }

    /// A caller can name any subject, so another tenant's player must be left alone.
    pub(super) fn revoke(&mut self, tenant: TenantId, subject: Subject, now: Timestamp) -> Vec<Ended> {
        self.cancel_parties(subject, |session| session.tenant == tenant);
        let asked =
            self.attempts.of(subject).map(|attempt| attempt.session).filter(|key| key.tenant == tenant);
        let sessions: BTreeSet<_> = asked.chain(self.directory.admissions.of(tenant, subject)).collect();
        let mut ended = Vec::new();
        for key in sessions {
            let Ok(entry) = self.directory.reach(key.into(), now) else { continue };
            entry.mailbox.expel(subject, Outcome::Revoked);
            ended.extend(self.end_undecided(key, Some(subject), Outcome::Revoked, now));
        }
        ended
    }

    fn cancel_parties(&mut self, leader: Subject, within: impl Fn(SessionKey) -> bool) {
        let parties: Vec<_> = self.reservations.led_by(leader).filter(|&(_, key)| within(key)).collect();
        parties.into_iter().for_each(|(id, _)| self.cancel_reservation(id));
    }

    pub(super) fn remove(
        &mut self,
        access: Access,
        revision: Option<u64>,
        farewell: Option<Outcome>,
        now: Timestamp,
    ) -> Result<Departure> {
        self.directory.reach(access, now)?.check_revision(revision)?;
        let attempts = farewell.map(|outcome| self.end_undecided(access.session, None, outcome, now));
        let session = self.directory.remove(access.session, farewell, now).ok_or(StoreError::NoSession)?;
        Ok(Departure { session, attempts: attempts.unwrap_or_default() })
    }

    pub(super) fn take_over(&mut self, claim: Claim, now: Timestamp) -> Result<(Departure, Session)> {
        let key = claim.host.session;
        self.directory.swept(now).reach(key.into(), now)?.check_claim(&claim, now)?;
        self.directory.holdings.check_player(&claim.host, claim.sessions_per_player)?;
        let attempts = self.end_undecided(key, None, Outcome::Replaced, now);
        let old = self.directory.take(key).ok_or(StoreError::NoSession)?;
        let departure = Departure { session: old.session.clone(), attempts };
        let new = old.succeeded(claim, now);
        let session = new.session.clone();
        self.directory.put(new);
        Ok((departure, session))
    }

    /// Ends the attempts of one player, or of all.
    pub(super) fn end_undecided(
        &mut self,
        key: SessionKey,
        of: Option<Subject>,
        outcome: Outcome,
        now: Timestamp,
    ) -> Vec<Ended> {
        let mut ended = Vec::new();
        for id in self.directory.get(key).undecided.clone() {
            let Ok(attempt) = self.attempts.get(id) else { continue };
            if of.is_none_or(|subject| subject == attempt.subject) {
                attempt.decided = Some(outcome);
                ended.extend(attempt.ended(id, now));
                self.release(id);
            }
        }
        ended
    }
}
