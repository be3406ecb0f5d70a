//! The receive checks that every request passes, and the endpoints that it proves.

use muster_shared::{
    Capability, Role, TenantId, Timestamp,
    wire::{Envelope, NoticeBody, Purpose, Rejected, Request},
};
use serde::{Deserialize, Serialize};

use super::{DropReason, Link, context::Context};

/// Where a request came from, and its sequence.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Endpoint {
    pub(super) link: Link,
    pub(super) sequence: u32,
    /// The address is a gateway's, and says nothing of the peer.
    pub(super) bridged: bool,
}

/// What a capability is good for.
pub(super) struct Scope<'a> {
    pub(super) capability: &'a Capability,
    pub(super) role: Role,
    pub(super) tenant: TenantId,
    pub(super) expires_at: Timestamp,
    /// Whether an endpoint may be replaced. If not, the first one in a family spends the capability.
    pub(super) movable: bool,
}

impl Scope<'_> {
    /// Checks a request against the last one accepted. `None` means that it was answered with a challenge.
    pub(super) fn admit(
        &self,
        recorded: Option<Endpoint>,
        envelope: &Envelope<'_>,
        link: Link,
        cx: &mut Context<'_>,
    ) -> Result<Option<Proven>, DropReason> {
        let request = self.open(envelope, cx.now)?;
        let from = Endpoint { link, sequence: request.sequence, bridged: request.report.is_bridged() };
        if request.purpose == Purpose::Observe {
            self.challenge(from, cx);
            return Ok(None);
        }
        if cx.resources.settings.is_observer(link.local) {
            return Err(DropReason::ObserverOnly);
        }
        let novelty = compare(recorded, from, self.movable)?;
        if novelty == Novelty::NewEndpoint {
            if !cx.resources.cookies.accepts(request.cookie, self.capability.id, link.peer, cx.now) {
                self.challenge(from, cx);
                return Ok(None);
            }
            let is_private = !from.bridged && cx.resources.settings.is_unexpectedly_private(link.peer);
            cx.resources.counters.private_sources += u64::from(is_private);
        }
        Ok(Some(Proven { request, from, novelty }))
    }

    fn open(&self, envelope: &Envelope<'_>, now: Timestamp) -> Result<Request, DropReason> {
        if now >= self.expires_at {
            return Err(DropReason::Expired);
        }
        match Request::open(envelope, &self.capability.secret) {
            Err(Rejected::BadTag) => Err(DropReason::BadTag),
            Err(Rejected::Malformed) => Err(DropReason::Malformed),
            Ok(request) if request.role != self.role => Err(DropReason::WrongRole),
            Ok(request) if request.tenant != self.tenant => Err(DropReason::WrongTenant),
            Ok(request) => Ok(request),
        }
    }

    pub(super) fn challenge(&self, from: Endpoint, cx: &mut Context<'_>) {
        let observed = from.link.peer;
        let cookie = cx.resources.cookies.issue(self.capability.id, observed, cx.now);
        cx.resources.counters.challenges += 1;
        cx.notify(self.capability, from, NoticeBody::Challenge { cookie, observed });
    }
}

/// How a proven request differs from the last one in its family.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Novelty {
    /// Not at all, so it must change nothing.
    Repeat,
    NewSequence,
    NewEndpoint,
}

/// An authentic request from a proven endpoint.
pub(super) struct Proven {
    pub(super) request: Request,
    pub(super) from: Endpoint,
    pub(super) novelty: Novelty,
}

/// One capability's proven endpoints: IPv4, then IPv6.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Endpoints([Option<Endpoint>; 2]);

impl Endpoints {
    pub(super) fn iter(&self) -> impl Iterator<Item = Endpoint> + Clone {
        self.0.iter().flatten().copied()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    /// Checks a request and records its source. `None` means that it was answered with a challenge.
    pub(super) fn admit(
        &mut self,
        scope: &Scope<'_>,
        envelope: &Envelope<'_>,
        link: Link,
        cx: &mut Context<'_>,
    ) -> Result<Option<Proven>, DropReason> {
        let recorded = &mut self.0[usize::from(link.peer.is_ipv6())];
        let proven = scope.admit(*recorded, envelope, link, cx)?;
        if let Some(proven) = proven.as_ref().filter(|proven| proven.novelty != Novelty::Repeat) {
            *recorded = Some(proven.from);
        }
        Ok(proven)
    }
}

fn compare(recorded: Option<Endpoint>, from: Endpoint, movable: bool) -> Result<Novelty, DropReason> {
    use std::cmp::Ordering::{Equal, Greater, Less};

    let Some(recorded) = recorded else { return Ok(Novelty::NewEndpoint) };
    match (from.sequence.cmp(&recorded.sequence), from.link.peer == recorded.link.peer) {
        (Less, _) | (Equal, false) => Err(DropReason::Replay),
        (Equal, true) => Ok(Novelty::Repeat),
        (Greater, true) => Ok(Novelty::NewSequence),
        (Greater, false) if movable => Ok(Novelty::NewEndpoint),
        (Greater, false) => Err(DropReason::Spent),
    }
}
