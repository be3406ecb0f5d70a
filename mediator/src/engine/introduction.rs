//! Which attempts are open. Each stays until it expires, spent or not, so that nothing can revive it.

use std::collections::HashMap;

use ahash::RandomState;
use muster_shared::{
    AttemptId, CapabilityId, Outcome, Role,
    control::{AttemptGrant, Event},
    wire::Envelope,
};

use super::{
    DropReason, Link,
    context::{Context, Timer},
    meeting::Meeting,
    presence::Presences,
};

/// One shard's attempts.
pub(super) struct Introductions {
    meetings: HashMap<AttemptId, Meeting, RandomState>,
    capabilities: HashMap<CapabilityId, (AttemptId, Role), RandomState>,
}

impl Introductions {
    pub(super) fn new(hasher: &RandomState) -> Self {
        Self {
            meetings: HashMap::with_hasher(hasher.clone()),
            capabilities: HashMap::with_hasher(hasher.clone()),
        }
    }

    pub(super) fn open(&mut self, grant: AttemptGrant, presences: &Presences, cx: &mut Context<'_>) {
        let attempt = grant.attempt;
        match self.try_open(grant, presences, cx) {
            Ok(()) => cx.out.emit(Event::AttemptOpened(attempt)),
            Err(outcome) => {
                cx.resources.counters.attempts_refused += 1;
                cx.out.emit(Event::AttemptRefused { attempt, outcome });
            }
        }
    }

    pub(super) fn end(&mut self, attempt: AttemptId, outcome: Outcome, cx: &mut Context<'_>) {
        if let Some(meeting) = self.meetings.get_mut(&attempt) {
            meeting.end(outcome, cx);
        }
    }

    pub(super) fn expire(&mut self, attempt: AttemptId, cx: &mut Context<'_>) {
        let Some(meeting) = self.meetings.remove(&attempt) else { return };
        for &role in Role::ALL {
            self.capabilities.remove(&meeting.capability(role).id);
        }
        cx.resources.counters.attempts -= 1;
        meeting.report_expiry(cx);
    }

    pub(super) fn punch(
        &mut self,
        envelope: &Envelope<'_>,
        link: Link,
        presences: &Presences,
        cx: &mut Context<'_>,
    ) -> Result<(), DropReason> {
        let (attempt, role) =
            self.capabilities.get(&envelope.capability()).ok_or(DropReason::UnknownCapability)?;
        let meeting = self.meetings.get_mut(attempt).ok_or(DropReason::UnknownCapability)?;
        meeting.punch(*role, envelope, link, presences, cx)
    }

    fn try_open(
        &mut self,
        grant: AttemptGrant,
        presences: &Presences,
        cx: &mut Context<'_>,
    ) -> Result<(), Outcome> {
        require(grant.epoch == cx.resources.settings.epoch, Outcome::Unavailable)?;
        require(cx.now < grant.expires_at, Outcome::TimedOut)?;
        if self.meetings.contains_key(&grant.attempt) {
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
        self.insert(grant, cx);
        Ok(())
    }

    fn insert(&mut self, grant: AttemptGrant, cx: &mut Context<'_>) {
        cx.resources.counters.attempts += 1;
        cx.resources.timers.insert(grant.expires_at, Timer::Attempt(grant.attempt), cx.now);
        self.capabilities.insert(grant.host.id, (grant.attempt, Role::Host));
        self.capabilities.insert(grant.client.id, (grant.attempt, Role::Client));
        self.meetings.insert(grant.attempt, Meeting::new(grant));
    }
}

fn require(condition: bool, otherwise: Outcome) -> Result<(), Outcome> {
    condition.then_some(()).ok_or(otherwise)
}
