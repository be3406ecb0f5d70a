//! Which attempts are open. Each stays until it expires, spent or not, so that nothing can revive it.

use std::collections::HashMap;

use ahash::RandomState;
use muster_shared::{
    AttemptId, CapabilityId, Outcome, Role,
    control::{AttemptGrant, Event},
    wire::Envelope,
};

use super::{
    DropReason, Link, StateError,
    context::{Context, Timer},
    meeting::Meeting,
    pool::{Place, Pool},
    presence::Presences,
};

/// The indexes shrink once they are this many times too large.
const SPARSE: usize = 8;

/// One shard's attempts.
pub(super) struct Introductions {
    attempts: HashMap<AttemptId, Place, RandomState>,
    capabilities: HashMap<CapabilityId, (Place, Role), RandomState>,
}

impl Introductions {
    pub(super) fn new(hasher: &RandomState) -> Self {
        Self {
            attempts: HashMap::with_hasher(hasher.clone()),
            capabilities: HashMap::with_hasher(hasher.clone()),
        }
    }

    pub(super) fn open(
        &mut self,
        grant: AttemptGrant,
        presences: &Presences,
        meetings: &mut Pool<Meeting>,
        cx: &mut Context<'_>,
    ) {
        let attempt = grant.attempt;
        match self.try_open(grant, presences, meetings, cx) {
            Ok(()) => cx.out.emit(Event::AttemptOpened(attempt)),
            Err(outcome) => {
                cx.resources.counters.attempts_refused += 1;
                cx.out.emit(Event::AttemptRefused { attempt, outcome });
            }
        }
    }

    pub(super) fn end(
        &mut self,
        attempt: AttemptId,
        outcome: Outcome,
        meetings: &mut Pool<Meeting>,
        cx: &mut Context<'_>,
    ) {
        if let Some(&place) = self.attempts.get(&attempt) {
            meetings[place].end(outcome, cx);
        }
    }

    pub(super) fn expire(&mut self, attempt: AttemptId, meetings: &mut Pool<Meeting>, cx: &mut Context<'_>) {
        let Some(place) = self.attempts.remove(&attempt) else { return };
        for &role in Role::ALL {
            self.capabilities.remove(&meetings[place].capability(role).id);
        }
        cx.resources.counters.attempts -= 1;
        meetings[place].report_expiry(cx);
        meetings.remove(place);
        if self.attempts.capacity() > SPARSE * self.attempts.len().max(SPARSE) {
            self.attempts.shrink_to_fit();
            self.capabilities.shrink_to_fit();
        }
    }

    pub(super) fn punch(
        &mut self,
        envelope: &Envelope<'_>,
        link: Link,
        presences: &Presences,
        meetings: &mut Pool<Meeting>,
        cx: &mut Context<'_>,
    ) -> Result<(), DropReason> {
        let &(place, role) =
            self.capabilities.get(&envelope.capability()).ok_or(DropReason::UnknownCapability)?;
        meetings[place].punch(role, envelope, link, presences, cx)
    }

    pub(super) fn restore(
        &mut self,
        meeting: Meeting,
        meetings: &mut Pool<Meeting>,
        cx: &mut Context<'_>,
    ) -> Result<(), StateError> {
        let AttemptGrant { attempt, host, client, .. } = meeting.grant();
        let is_taken = [host.id, client.id].iter().any(|id| self.capabilities.contains_key(id));
        if is_taken || self.attempts.contains_key(attempt) {
            return Err(StateError::Malformed);
        }
        self.insert(meeting, meetings, cx);
        Ok(())
    }

    fn try_open(
        &mut self,
        grant: AttemptGrant,
        presences: &Presences,
        meetings: &mut Pool<Meeting>,
        cx: &mut Context<'_>,
    ) -> Result<(), Outcome> {
        require(grant.epoch == cx.resources.settings.epoch, Outcome::Unavailable)?;
        require(cx.now < grant.expires_at, Outcome::TimedOut)?;
        if self.attempts.contains_key(&grant.attempt) {
            return Ok(());
        }
        let in_shard = |id: &CapabilityId| id.shard() == grant.attempt.shard();
        require(
            [grant.presence, grant.host.id, grant.client.id].iter().all(in_shard),
            Outcome::InvalidRequest,
        )?;
        let presence = presences.fresh(grant.presence, cx.now).ok_or(Outcome::HostUnreachable)?;
        require(presence.tenant == grant.tenant, Outcome::Forbidden)?;
        let unused = |id| !self.capabilities.contains_key(&id) && !presences.contains(id);
        let distinct = grant.host.id != grant.client.id;
        require(distinct && unused(grant.host.id) && unused(grant.client.id), Outcome::InvalidRequest)?;
        require(cx.resources.counters.attempts < cx.resources.settings.max_attempts, Outcome::Overloaded)?;
        let meeting = Meeting::new(grant, presence.session, cx.now);
        meeting.refusal(cx).map_or(Ok(()), Err)?;
        self.insert(meeting, meetings, cx);
        Ok(())
    }

    fn insert(&mut self, meeting: Meeting, meetings: &mut Pool<Meeting>, cx: &mut Context<'_>) {
        let grant = meeting.grant();
        cx.resources.counters.attempts += 1;
        cx.resources.timers.insert(grant.expires_at, Timer::Attempt(grant.attempt), cx.now);
        let (attempt, host, client) = (grant.attempt, grant.host.id, grant.client.id);
        let place = meetings.insert(meeting);
        self.capabilities.extend([(host, (place, Role::Host)), (client, (place, Role::Client))]);
        self.attempts.insert(attempt, place);
    }
}

fn require(condition: bool, otherwise: Outcome) -> Result<(), Outcome> {
    condition.then_some(()).ok_or(otherwise)
}
