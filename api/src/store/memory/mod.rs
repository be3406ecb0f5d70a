//! The embedded store. One lock covers all tables, which makes each operation atomic; nothing slow, such
//! as signing or encoding a page, happens under it.

mod attempts;
#[cfg(test)]
mod browse_tests;
mod directory;
mod guesses;
mod mailbox;
mod shelf;
mod slots;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use muster_shared::{
    AttemptId, Outcome, Role, TenantId, Timestamp,
    http::{HostEvent, JoinStatus, Listing, Offer, OutcomeReport, Update},
};
use parking_lot::Mutex;

use self::{attempts::Attempts, directory::Directory, guesses::Guesses};
use super::{Browse, Guesser, NewAttempt, Observation, Session, SessionKey, Settled, Store, StoreError};
use crate::{Config, directory::code::Code};

type Result<T> = std::result::Result<T, StoreError>;

pub(crate) struct MemoryStore(Mutex<Tables>);

struct Tables {
    directory: Directory,
    attempts: Attempts,
    guesses: Guesses,
}

impl MemoryStore {
    pub(crate) fn new(config: &Config) -> Self {
        Self(Mutex::new(Tables {
            directory: Directory::new(config.max_sessions),
            attempts: Attempts::new(config),
            guesses: Guesses::new(config.code_guesses_per_minute),
        }))
    }
}

impl Store for MemoryStore {
    async fn register(&self, session: Session) -> Result<()> {
        self.0.lock().directory.insert(session)
    }

    async fn session(&self, key: SessionKey, now: Timestamp) -> Result<Session> {
        Ok(self.0.lock().directory.leased(key, now)?.session.clone())
    }

    async fn guess(
        &self,
        tenant: TenantId,
        code: Option<Code>,
        by: &[Guesser],
        now: Timestamp,
    ) -> Result<Session> {
        let Tables { directory, guesses, .. } = &mut *self.0.lock();
        guesses.check(tenant, by, now)?;
        code.and_then(|code| directory.by_code(tenant, code, now)).ok_or_else(|| {
            guesses.count_miss(tenant, by, now);
            StoreError::NoCode
        })
    }

    async fn renew(&self, key: SessionKey, until: Timestamp, now: Timestamp) -> Result<Session> {
        self.0.lock().directory.renew(key, until, now)
    }

    async fn update(&self, key: SessionKey, update: Update, now: Timestamp) -> Result<Arc<Listing>> {
        self.0.lock().directory.update(key, update, now)
    }

    async fn remove(&self, key: SessionKey, now: Timestamp) -> Result<Session> {
        let directory = &mut self.0.lock().directory;
        directory.leased(key, now)?;
        directory.remove(key).ok_or(StoreError::NoSession)
    }

    async fn presence_seen(&self, key: SessionKey, fresh_until: Timestamp, now: Timestamp) -> Result<()> {
        self.0.lock().directory.presence_seen(key, fresh_until, now)
    }

    async fn browse(&self, query: Browse<'_>, now: Timestamp) -> Result<Vec<Arc<Listing>>> {
        Ok(self.0.lock().directory.browse(query, now))
    }

    async fn sessions(&self, now: Timestamp) -> Result<Vec<Session>> {
        Ok(self.0.lock().directory.all(now))
    }

    async fn session_count(&self) -> Result<usize> {
        Ok(self.0.lock().directory.len())
    }

    async fn attempt_count(&self) -> Result<usize> {
        Ok(self.0.lock().attempts.len())
    }

    async fn begin_attempt(&self, attempt: NewAttempt, version: &str, now: Timestamp) -> Result<()> {
        let Tables { directory, attempts, .. } = &mut *self.0.lock();
        let entry = directory.leased(attempt.session, now)?;
        entry.check_joinable(version, now)?;
        attempts.begin(attempt, entry)
    }

    async fn abandon_attempt(&self, id: AttemptId) -> Result<()> {
        let Tables { directory, attempts, .. } = &mut *self.0.lock();
        attempts.abandon(id, directory);
        Ok(())
    }

    async fn offer(&self, offer: Box<Offer>, now: Timestamp) -> Result<()> {
        let Tables { directory, attempts, .. } = &mut *self.0.lock();
        attempts.offer(offer, directory, now)
    }

    async fn observe(&self, id: AttemptId, seen: Observation) -> Result<()> {
        let Tables { directory, attempts, .. } = &mut *self.0.lock();
        attempts.observe(id, seen, directory)
    }

    async fn report(&self, id: AttemptId, from: Role, report: OutcomeReport) -> Result<Option<Settled>> {
        let Tables { directory, attempts, .. } = &mut *self.0.lock();
        attempts.report(id, from, report, directory)
    }

    async fn status(&self, tenant: TenantId, id: AttemptId, now: Timestamp) -> Result<JoinStatus> {
        self.0.lock().attempts.status(tenant, id, now)
    }

    async fn events(&self, key: SessionKey, after: u64, now: Timestamp) -> Result<Vec<(u64, HostEvent)>> {
        self.0.lock().directory.leased(key, now)?.mailbox.read(after, now)
    }

    async fn await_event(&self, key: SessionKey, after: u64, now: Timestamp) -> Result<()> {
        let arrival = self.0.lock().directory.leased(key, now)?.mailbox.arrival(after, now);
        if let Some(arrival) = arrival {
            arrival.await;
        }
        Ok(())
    }

    async fn expire(&self, now: Timestamp) -> Result<Vec<Outcome>> {
        let Tables { directory, attempts, guesses } = &mut *self.0.lock();
        directory.expire(now);
        guesses.expire(now);
        Ok(attempts.expire(now, directory))
    }
}
