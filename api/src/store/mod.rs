//! Where sessions and attempts live.
//!
//! Each operation of [`Store`] is one atomic step of the domain, may wait and may fail, so that a store
//! shared between machines can fill it too. Time comes from the caller.

mod memory;
mod records;

use std::{sync::Arc, time::Duration};

use muster_shared::{
    AttemptId, Outcome, Role, SessionId, TenantId, Timestamp,
    http::{HostEvent, JoinStatus, Listing, Offer, OutcomeReport, Update},
};

pub(crate) use self::{memory::MemoryStore, records::*};
use crate::{directory::code::Code, directory::filter::Condition, directory::listing::ListingError};

/// How long after its expiry an attempt's status can still be read.
pub(crate) const STATUS_KEPT: Duration = Duration::from_secs(300);

/// Why a store did not do as asked. The text is for the API's caller.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum StoreError {
    #[error("there is no such session; its host may have left")]
    NoSession,
    #[error("there is no such attempt, or it is no longer remembered")]
    NoAttempt,
    #[error("no match has this code; a code is 8 letters and digits, without 0, O, 1, I and L")]
    NoCode,
    #[error("no free join code was found; try again")]
    CodeTaken,
    #[error(transparent)]
    Listing(#[from] ListingError),
    #[error("the match runs version {0:?}; `version` must equal it")]
    Incompatible(String),
    #[error("the host has not been heard from at the mediator lately")]
    HostAbsent,
    #[error("all {0} seats of the match are taken")]
    NoSeat(u16),
    #[error("this session's newest event is {0}; resume from that or earlier, or from 0 for a new session")]
    EventAhead(u64),
    #[error("the limit api.{setting} is reached; try again later")]
    Limited { setting: &'static str, retry_after: Duration },
    #[error("the service is at its limit api.{0}; try again later")]
    Full(&'static str),
}

/// What every operation returns.
pub(crate) trait Answer<T>: Future<Output = Result<T, StoreError>> + Send {}

impl<T, F: Future<Output = Result<T, StoreError>> + Send> Answer<T> for F {}

/// A session whose lease has run out does not exist for any operation, whether or not it was swept yet.
pub(crate) trait Store {
    /// Adds a session, unless its code is taken in its tenant.
    fn register(&self, session: Session) -> impl Answer<()>;

    fn session(&self, key: SessionKey, now: Timestamp) -> impl Answer<Session>;

    /// Looks up what was typed as a code (`None` if it is no code at all). A miss counts against each
    /// guesser, and a guesser at the limit is refused whatever the code.
    fn guess(
        &self,
        tenant: TenantId,
        code: Option<Code>,
        by: &[Guesser],
        now: Timestamp,
    ) -> impl Answer<Session>;

    fn renew(&self, key: SessionKey, until: Timestamp, now: Timestamp) -> impl Answer<Session>;

    fn update(&self, key: SessionKey, update: Update, now: Timestamp) -> impl Answer<Arc<Listing>>;

    fn remove(&self, key: SessionKey, now: Timestamp) -> impl Answer<Session>;

    /// Notes a presence report, and queues [`HostEvent::Listed`] if the presence was not fresh before.
    fn presence_seen(&self, key: SessionKey, fresh_until: Timestamp, now: Timestamp) -> impl Answer<()>;

    /// Visible listings, in the order of their ids.
    fn browse(&self, query: Browse<'_>, now: Timestamp) -> impl Answer<Vec<Arc<Listing>>>;

    /// Every session, for telling a mediator of them.
    fn sessions(&self, now: Timestamp) -> impl Answer<Vec<Session>>;

    fn session_count(&self) -> impl Answer<usize>;

    /// How many attempts are remembered, pending or not.
    fn attempt_count(&self) -> impl Answer<usize>;

    /// Records an attempt, if its session can be joined with `version` and no cap is reached.
    fn begin_attempt(&self, attempt: NewAttempt, version: &str, now: Timestamp) -> impl Answer<()>;

    /// Forgets an attempt that the mediator did not open.
    fn abandon_attempt(&self, id: AttemptId) -> impl Answer<()>;

    /// Queues the host's half of an attempt. It stays queued while the attempt is pending.
    fn offer(&self, offer: Box<Offer>, now: Timestamp) -> impl Answer<()>;

    /// Notes what the mediator saw of an attempt.
    fn observe(&self, id: AttemptId, seen: Observation) -> impl Answer<()>;

    /// Takes a peer's report. Returns `None` if it decided nothing.
    fn report(&self, id: AttemptId, from: Role, report: OutcomeReport) -> impl Answer<Option<Settled>>;

    fn status(&self, tenant: TenantId, id: AttemptId, now: Timestamp) -> impl Answer<JoinStatus>;

    /// The queued events numbered above `after`, oldest first.
    fn events(&self, key: SessionKey, after: u64, now: Timestamp) -> impl Answer<Vec<(u64, HostEvent)>>;

    /// Waits until an event numbered above `after` is queued, or the session ends. It may return early.
    fn await_event(&self, key: SessionKey, after: u64, now: Timestamp) -> impl Answer<()>;

    /// Drops what has run out. Returns the outcomes of the attempts that expired with no report.
    fn expire(&self, now: Timestamp) -> impl Answer<Vec<Outcome>>;
}

/// Which listings a page is to hold.
#[derive(Clone, Copy)]
pub(crate) struct Browse<'a> {
    pub(crate) tenant: TenantId,
    /// Every one must hold.
    pub(crate) filter: &'a [Condition],
    pub(crate) after: Option<SessionId>,
    pub(crate) limit: usize,
}
