//! Where sessions and attempts live.
//!
//! Each operation of [`Store`] is one atomic step of the domain, in this process's memory. In a fleet that is
//! the authority for the sessions whose home this node is, and a search also finds copies of the other nodes'
//! listings. Time and limits come from the caller.

mod error;
mod joining;
mod memory;
mod moving;
mod records;
mod replication;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use muster_shared::{
    AttemptId, Outcome, SessionId, Subject, TenantId, Timestamp,
    http::{HostEvent, JoinStatus, Listing, Offer, OutcomeReport, Update},
};

#[cfg(test)]
pub(crate) use self::memory::tests;
pub(crate) use self::{
    error::StoreError, joining::*, memory::MemoryStore, moving::*, records::*, replication::*,
};

/// How long after its expiry an attempt's status can still be read.
pub(crate) const STATUS_KEPT: Duration = Duration::from_secs(300);
/// How long a lease that was taken away is told why, rather than that it is unknown. No lease is longer.
pub(crate) const FAREWELL_KEPT: Duration = Duration::from_secs(3600);
/// Claims to a session that come this close together are taken to be racing.
const CONTEST: Duration = Duration::from_secs(5);

/// What every operation returns.
pub(crate) trait Answer<T>: Future<Output = Result<T, StoreError>> + Send {}

impl<T, F: Future<Output = Result<T, StoreError>> + Send> Answer<T> for F {}

/// A session whose lease has run out does not exist for any operation, whether or not it was swept yet.
/// An operation that is given a host's epoch fails unless that is still the session's.
pub(crate) trait Store {
    /// Adds a session, unless its id or code is taken in its tenant or a quota is reached. For [`FAREWELL_KEPT`]
    /// the code of a session that was taken away counts as taken, and so does that of one which changed hosts,
    /// except to its last host's key.
    fn register(&self, session: Session, quota: Quota, now: Timestamp) -> impl Answer<()>;

    fn session(&self, access: Access, now: Timestamp) -> impl Answer<Session>;

    fn renew(&self, access: Access, until: Timestamp, now: Timestamp) -> impl Answer<Session>;

    /// With `revision`, only if that is the listing's.
    fn update(
        &self,
        access: Access,
        update: Update,
        revision: Option<u64>,
        now: Timestamp,
    ) -> impl Answer<Arc<Listing>>;

    /// With `farewell`, the undecided attempts end with that outcome, and the lease is told it from now on.
    fn remove(
        &self,
        access: Access,
        revision: Option<u64>,
        farewell: Option<Outcome>,
        now: Timestamp,
    ) -> impl Answer<Departure>;

    /// Hides the listing until it has a new host, and lets the successors claim it.
    fn step_down(&self, access: Access, now: Timestamp) -> impl Answer<()>;

    /// Gives a session a new host. Returns the old host's departure, and the session as it now is.
    fn take_over(&self, claim: Claim, now: Timestamp) -> impl Answer<(Departure, Session)>;

    /// Bans a player, frees the seats that they reserved, and returns the attempts that this ended. Unless the
    /// ban is the host's own, it queues [`HostEvent::Expel`].
    fn ban(&self, access: Access, subject: Subject, now: Timestamp) -> impl Answer<Vec<Ended>>;

    /// Ends a player's attempts and reservations throughout the tenant, and returns the attempts. Queues
    /// [`HostEvent::Expel`] for each host that may have the player.
    fn revoke(&self, tenant: TenantId, subject: Subject, now: Timestamp) -> impl Answer<Vec<Ended>>;

    fn unban(&self, access: Access, subject: Subject, now: Timestamp) -> impl Answer<()>;

    /// In ascending order.
    fn bans(&self, access: Access, now: Timestamp) -> impl Answer<Vec<Subject>>;

    /// Notes a presence report, and queues [`HostEvent::Listed`] if the presence was not fresh before.
    fn presence_seen(&self, key: SessionKey, fresh_until: Timestamp, now: Timestamp) -> impl Answer<()>;

    /// Public listings with a fresh presence, each once. Not atomic: each is as it was at some moment of the
    /// search.
    fn browse(&self, query: Browse<'_>, now: Timestamp) -> impl Answer<Vec<Arc<Listing>>>;

    /// Every session, for telling a mediator of them.
    fn sessions(&self, now: Timestamp) -> impl Answer<Vec<Session>>;

    /// A tenant's sessions, hidden ones too, in the order of their ids.
    fn sessions_of(
        &self,
        tenant: TenantId,
        after: Option<SessionId>,
        limit: usize,
        now: Timestamp,
    ) -> impl Answer<Vec<Session>>;

    /// The leases that a player holds.
    fn hosted_by(&self, tenant: TenantId, subject: Subject, now: Timestamp) -> impl Answer<Vec<Access>>;

    /// The tenants that have sessions.
    fn census(&self, now: Timestamp) -> impl Answer<BTreeMap<TenantId, Census>>;

    /// How many attempts are remembered, pending or not.
    fn attempt_count(&self) -> impl Answer<usize>;

    /// Finds the target, checks that it can be joined, takes the seats and records the attempt.
    fn begin_attempt(&self, attempt: NewAttempt<'_>, now: Timestamp) -> impl Answer<Begun>;

    /// Forgets an attempt that was never offered, with the reservation that it made.
    fn abandon_attempt(&self, id: AttemptId) -> impl Answer<()>;

    /// Queues the host's half of an attempt, unless a ban, a closure or a new host came in between. It stays
    /// queued while the attempt is pending. Only an attempt that was offered is ever returned as [`Ended`].
    fn offer(&self, offer: Box<Offer>, now: Timestamp) -> impl Answer<()>;

    /// Notes what the mediator saw of an attempt.
    fn observe(&self, id: AttemptId, seen: Observation) -> impl Answer<()>;

    /// Takes a peer's report. Returns `None` if it decided nothing.
    fn report(
        &self,
        id: AttemptId,
        from: Party,
        report: OutcomeReport,
        now: Timestamp,
    ) -> impl Answer<Option<Ended>>;

    fn status(&self, id: AttemptId, asker: Party, now: Timestamp) -> impl Answer<JoinStatus>;

    /// The queued events numbered above `after`, oldest first. Each host's are numbered from 1.
    fn events(&self, access: Access, after: u64, now: Timestamp) -> impl Answer<Vec<(u64, HostEvent)>>;

    /// Waits until an event numbered above `after` is queued, or the lease ends. It may return early.
    fn await_event(&self, access: Access, after: u64, now: Timestamp) -> impl Answer<()>;

    /// Drops what has run out. Each lapsed session and unreported attempt is returned to one caller, once.
    fn expire(&self, now: Timestamp) -> impl Answer<Expired>;
}
