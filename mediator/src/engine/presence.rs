//! Which hosts have lately proved where they are.

use std::collections::HashMap;

use ahash::RandomState;
use muster_shared::{
    CapabilityId, Role, Shard, Timestamp,
    control::{Event, PresenceGrant},
    ticket::ServerId,
    wire::{Envelope, NoticeBody},
};
use serde::{Deserialize, Serialize};

use super::{
    DropReason, Link, StateError,
    context::{Context, Timer},
    endpoints::{Endpoints, Novelty, Scope},
};

/// Only a dedicated server's endpoint is told to the API.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Holder {
    Host,
    Server,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Presence {
    grant: PresenceGrant,
    holder: Holder,
    /// Whether the latest report came over IPv6.
    last_was_ipv6: bool,
    endpoints: Endpoints,
    fresh_until: Timestamp,
    /// When its one live timer is due. A renewal leaves the timer be, and a timer for another time is stale.
    #[serde(skip)]
    timer_at: Timestamp,
}

impl Presence {
    pub(super) const fn shard(&self) -> Shard {
        self.grant.capability.id.shard()
    }

    fn is_fresh(&self, now: Timestamp) -> bool {
        now < self.fresh_until.min(self.grant.expires_at)
    }

    fn seen(&self) -> Event {
        let (PresenceGrant { tenant, session, .. }, fresh_until) = (&self.grant, self.fresh_until);
        let latest = || {
            self.endpoints.iter().map(|from| from.link.peer).find(|peer| peer.is_ipv6() == self.last_was_ipv6)
        };
        match matches!(self.holder, Holder::Server).then(latest).flatten() {
            Some(endpoint) => {
                let server = ServerId::from_bytes(*session.as_bytes());
                Event::ServerSeen { tenant: *tenant, server, endpoint, fresh_until }
            }
            None => Event::PresenceSeen { tenant: *tenant, session: *session, fresh_until },
        }
    }

    fn renew(&mut self, expires_at: Timestamp, cx: &mut Context<'_>) {
        self.grant.expires_at = expires_at;
        if expires_at < self.timer_at {
            self.set_timer(cx);
        }
        if self.is_fresh(cx.now) {
            cx.out.emit(self.seen());
        }
    }

    fn set_timer(&mut self, cx: &mut Context<'_>) {
        self.timer_at = self.grant.expires_at;
        cx.resources.timers.insert(self.timer_at, Timer::Presence(self.grant.capability.id), cx.now);
    }
}

/// One shard's presences.
pub(super) struct Presences(HashMap<CapabilityId, Presence, RandomState>);

impl Presences {
    pub(super) fn new(hasher: &RandomState) -> Self {
        Self(HashMap::with_hasher(hasher.clone()))
    }

    /// The grant of a presence that is fresh.
    pub(super) fn fresh(&self, id: CapabilityId, now: Timestamp) -> Option<&PresenceGrant> {
        self.0.get(&id).filter(|presence| presence.is_fresh(now)).map(|presence| &presence.grant)
    }

    pub(super) fn contains(&self, id: CapabilityId) -> bool {
        self.0.contains_key(&id)
    }

    pub(super) fn grant(&mut self, grant: PresenceGrant, holder: Holder, cx: &mut Context<'_>) {
        let id = grant.capability.id;
        match self.0.get_mut(&id) {
            Some(known) if cx.now < known.grant.expires_at => return known.renew(grant.expires_at, cx),
            Some(_) => self.forget(id, cx),
            None => {}
        }
        if cx.resources.counters.presences >= cx.resources.settings.max_sessions {
            cx.resources.counters.presences_refused += 1;
            return;
        }
        let never = Timestamp::default();
        let mut presence = Presence {
            grant,
            holder,
            last_was_ipv6: false,
            endpoints: Endpoints::default(),
            fresh_until: never,
            timer_at: never,
        };
        presence.set_timer(cx);
        self.0.insert(id, presence);
        cx.resources.counters.presences += 1;
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Presence> {
        self.0.values()
    }

    pub(super) fn restore(&mut self, mut presence: Presence, cx: &mut Context<'_>) -> Result<(), StateError> {
        presence.set_timer(cx);
        cx.resources.counters.presences += 1;
        self.0.insert(presence.grant.capability.id, presence).map_or(Ok(()), |_| Err(StateError::Malformed))
    }

    pub(super) fn forget(&mut self, id: CapabilityId, cx: &mut Context<'_>) {
        if self.0.remove(&id).is_some() {
            cx.resources.counters.presences -= 1;
        }
    }

    pub(super) fn expire(&mut self, id: CapabilityId, timer_at: Timestamp, cx: &mut Context<'_>) {
        match self.0.get_mut(&id).filter(|presence| presence.timer_at == timer_at) {
            Some(renewed) if cx.now < renewed.grant.expires_at => renewed.set_timer(cx),
            Some(_) => self.forget(id, cx),
            None => {}
        }
    }

    pub(super) fn report(
        &mut self,
        envelope: &Envelope<'_>,
        link: Link,
        cx: &mut Context<'_>,
    ) -> Result<(), DropReason> {
        let presence = self.0.get_mut(&envelope.capability()).ok_or(DropReason::UnknownCapability)?;
        let PresenceGrant { ref capability, tenant, expires_at, fresh_for, .. } = presence.grant;
        let scope = Scope { capability, role: Role::Host, tenant, expires_at, movable: true };
        let Some(proven) = presence.endpoints.admit(&scope, envelope, link, cx)? else { return Ok(()) };
        cx.notify(capability, proven.from, NoticeBody::Present { observed: link.peer });
        if proven.novelty != Novelty::Repeat {
            presence.fresh_until = cx.now + fresh_for;
            presence.last_was_ipv6 = link.peer.is_ipv6();
            cx.out.emit(presence.seen());
        }
        Ok(())
    }
}
