//! The embedded store. One lock covers all tables, which makes each operation atomic; nothing slow, such
//! as signing or encoding a page, happens under it, and a long search lets go of it between steps.

mod admissions;
mod attempt;
mod attempts;
mod departed;
mod directory;
mod entry;
mod fleet;
mod guesses;
mod holdings;
mod hosting;
mod joining;
mod mailbox;
mod moving;
mod orders;
mod outbox;
mod pending;
mod reservations;
mod search;
#[cfg(test)]
mod search_tests;
#[cfg(test)]
mod seat_tests;
mod shelf;
mod shelves;
mod slots;
#[cfg(test)]
pub(crate) mod tests;

use std::{collections::BTreeMap, sync::Arc};

use muster_shared::{
    AttemptId, Outcome, SessionId, Subject, TenantId, Timestamp,
    http::{HostEvent, JoinStatus, Listing, Offer, OutcomeReport, Update},
};
use parking_lot::Mutex;

use self::{
    attempts::Attempts, directory::Directory, guesses::Guesses, pending::Pending, reservations::Reservations,
};
use super::{
    Access, Begun, Browse, Census, Claim, Departure, Ended, Expired, NewAttempt, Observation, Party, Quota,
    Session, SessionKey, Store, StoreError, Target,
};

type Result<T> = std::result::Result<T, StoreError>;

#[derive(Default)]
pub(crate) struct MemoryStore(Mutex<Tables>);

#[derive(Default)]
struct Tables {
    directory: Directory,
    attempts: Attempts,
    pending: Pending,
    reservations: Reservations,
    guesses: Guesses,
}

impl Store for MemoryStore {
    async fn register(&self, session: Session, quota: Quota, now: Timestamp) -> Result<()> {
        self.0.lock().register(session, quota, now)
    }

    async fn session(&self, access: Access, now: Timestamp) -> Result<Session> {
        Ok(self.0.lock().directory.reach(access, now)?.session.clone())
    }

    async fn renew(&self, access: Access, until: Timestamp, now: Timestamp) -> Result<Session> {
        self.0.lock().directory.renew(access, until, now)
    }

    async fn update(
        &self,
        access: Access,
        update: Update,
        revision: Option<u64>,
        now: Timestamp,
    ) -> Result<Arc<Listing>> {
        self.0.lock().directory.update(access, update, revision, now)
    }

    async fn remove(
        &self,
        access: Access,
        revision: Option<u64>,
        farewell: Option<Outcome>,
        now: Timestamp,
    ) -> Result<Departure> {
        self.0.lock().remove(access, revision, farewell, now)
    }

    async fn step_down(&self, access: Access, now: Timestamp) -> Result<()> {
        self.0.lock().directory.step_down(access, now)
    }

    async fn take_over(&self, claim: Claim, now: Timestamp) -> Result<(Departure, Session)> {
        self.0.lock().take_over(claim, now)
    }

    async fn ban(&self, access: Access, subject: Subject, now: Timestamp) -> Result<Vec<Ended>> {
        self.0.lock().ban(access, subject, now)
    }

    async fn revoke(&self, tenant: TenantId, subject: Subject, now: Timestamp) -> Result<Vec<Ended>> {
        Ok(self.0.lock().revoke(tenant, subject, now))
    }

    async fn unban(&self, access: Access, subject: Subject, now: Timestamp) -> Result<()> {
        self.0.lock().directory.reach(access, now)?.bans.remove(&subject);
        Ok(())
    }

    async fn bans(&self, access: Access, now: Timestamp) -> Result<Vec<Subject>> {
        Ok(self.0.lock().directory.reach(access, now)?.bans.iter().copied().collect())
    }

    async fn presence_seen(&self, key: SessionKey, fresh_until: Timestamp, now: Timestamp) -> Result<()> {
        self.0.lock().directory.presence_seen(key, fresh_until, now)
    }

    async fn browse(&self, query: Browse<'_>, now: Timestamp) -> Result<Vec<Arc<Listing>>> {
        Ok(self.page(query, now).await)
    }

    async fn sessions(&self, now: Timestamp) -> Result<Vec<Session>> {
        Ok(self.0.lock().directory.swept(now).all())
    }

    async fn sessions_of(
        &self,
        tenant: TenantId,
        after: Option<SessionId>,
        limit: usize,
        now: Timestamp,
    ) -> Result<Vec<Session>> {
        let directory = &mut self.0.lock().directory;
        let ids: Vec<_> = directory.swept(now).holdings.ids(tenant, after).take(limit).collect();
        Ok(ids.into_iter().map(|id| directory.get(SessionKey { tenant, id }).session.clone()).collect())
    }

    async fn hosted_by(&self, tenant: TenantId, subject: Subject, now: Timestamp) -> Result<Vec<Access>> {
        Ok(self.0.lock().directory.swept(now).holdings.leases(tenant, subject).to_vec())
    }

    async fn census(&self, now: Timestamp) -> Result<BTreeMap<TenantId, Census>> {
        Ok(self.0.lock().directory.swept(now).holdings.census())
    }

    async fn attempt_count(&self) -> Result<usize> {
        Ok(self.0.lock().attempts.len())
    }

    async fn begin_attempt(&self, new: NewAttempt<'_>, now: Timestamp) -> Result<Begun> {
        match new.target {
            Target::Session(id) => {
                self.0.lock().begin(&new, SessionKey { tenant: new.tenant, id }, None, now)
            }
            Target::Code(code, guessers) => self.0.lock().begin_by_code(&new, code, guessers, now),
            Target::Reservation(id) => self.0.lock().begin_reserved(&new, id, now),
            Target::Match(filters) => self.quick_join(&new, filters, now).await,
        }
    }

    async fn abandon_attempt(&self, id: AttemptId) -> Result<()> {
        self.0.lock().abandon(id);
        Ok(())
    }

    async fn offer(&self, offer: Box<Offer>, now: Timestamp) -> Result<()> {
        self.0.lock().offer(offer, now)
    }

    async fn observe(&self, id: AttemptId, seen: Observation) -> Result<()> {
        self.0.lock().observe(id, seen)
    }

    async fn report(
        &self,
        id: AttemptId,
        from: Party,
        report: OutcomeReport,
        now: Timestamp,
    ) -> Result<Option<Ended>> {
        self.0.lock().report(id, from, report, now)
    }

    async fn status(&self, id: AttemptId, asker: Party, now: Timestamp) -> Result<JoinStatus> {
        Ok(self.0.lock().own_attempt(id, asker, now)?.status(id, now))
    }

    async fn events(&self, access: Access, after: u64, now: Timestamp) -> Result<Vec<(u64, HostEvent)>> {
        self.0.lock().directory.reach(access, now)?.mailbox.read(after, now)
    }

    async fn await_event(&self, access: Access, after: u64, now: Timestamp) -> Result<()> {
        let arrival = self.0.lock().directory.reach(access, now)?.mailbox.arrival(after, now);
        if let Some(arrival) = arrival {
            arrival.await;
        }
        Ok(())
    }

    async fn expire(&self, now: Timestamp) -> Result<Expired> {
        let tables = &mut *self.0.lock();
        tables.guesses.expire(now);
        Ok(Expired { sessions: tables.directory.take_lapsed(now), attempts: tables.expire_attempts(now) })
    }
}
