//! One attempt: two peers turn up, are introduced, and are given the go signal.

use muster_shared::{
    Capability, Outcome, Role, SessionId, Timestamp,
    control::{Arrival, AttemptGrant, Event},
    wire::{Envelope, Introduction, NoticeBody, PeerView, Report, Stage},
};
use serde::{Deserialize, Serialize};

use super::{
    DropReason, Link,
    context::Context,
    endpoints::{Endpoint, Endpoints, Novelty, Proven, Scope},
    presence::Presences,
    relay::{Origin, Pair, Passes},
    view,
};

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Phase {
    Waiting,
    Introduced,
    /// Both turned up after the presence had gone stale.
    HostGone,
    /// The API ended it, or a cut did.
    Ended(Outcome),
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Side {
    endpoints: Endpoints,
    #[serde(with = "super::state::report")]
    report: Report,
    /// The first endpoint proved, where a route starts.
    first: Option<Endpoint>,
    arrival: Arrival,
}

impl Side {
    /// Notes an authentic datagram. A source that is not proven may be forged, so a proven one replaces it.
    fn hear(&mut self, from: Link, is_proven: bool, now: Timestamp) {
        let arrival = &mut self.arrival;
        if arrival.heard_at.is_none() || (is_proven && arrival.proven_at.is_none()) {
            arrival.heard_at.get_or_insert(now);
            arrival.proven_at = is_proven.then_some(now);
            arrival.network = Some(from.peer.ip().into());
        }
    }

    /// The two families may overtake each other, so only the highest sequence replaces the report.
    fn record(&mut self, proven: &Proven) {
        self.first.get_or_insert(proven.from);
        let is_latest = self.endpoints.iter().all(|endpoint| endpoint.sequence <= proven.from.sequence);
        if is_latest && proven.novelty != Novelty::Repeat {
            self.report.clone_from(&proven.request.report);
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Meeting {
    grant: AttemptGrant,
    origin: Origin,
    /// Indexed by role.
    sides: [Side; 2],
    phase: Phase,
    /// Issued at the introduction.
    passes: Option<Passes>,
}

impl Meeting {
    pub(super) fn new(grant: AttemptGrant, session: SessionId, now: Timestamp) -> Self {
        let origin = Origin { session, subject: grant.subject, opened_at: now };
        Self { grant, origin, sides: Default::default(), phase: Phase::Waiting, passes: None }
    }

    pub(super) const fn grant(&self) -> &AttemptGrant {
        &self.grant
    }

    /// The outcome of a cut that covers this attempt. A waiting peer punches four times a second, so asking
    /// at each punch ends it soon enough, and attempts need no index for cuts.
    pub(super) fn refusal(&self, cx: &mut Context<'_>) -> Option<Outcome> {
        cx.resources.relay.standing(&self.pair(), cx.now).refusal()
    }

    pub(super) const fn capability(&self, role: Role) -> &Capability {
        capability(&self.grant, role)
    }

    pub(super) fn punch(
        &mut self,
        role: Role,
        envelope: &Envelope<'_>,
        link: Link,
        presences: &Presences,
        cx: &mut Context<'_>,
    ) -> Result<(), DropReason> {
        let were_open = self.both_opened();
        let AttemptGrant { tenant, expires_at, .. } = self.grant;
        let scope =
            Scope { capability: capability(&self.grant, role), role, tenant, expires_at, movable: false };
        let side = &mut self.sides[role as usize];
        let proven = side.endpoints.admit(&scope, envelope, link, cx)?;
        side.hear(link, proven.is_some(), cx.now);
        let Some(proven) = proven else { return Ok(()) };
        side.record(&proven);
        if self.is_running()
            && let Some(outcome) = self.refusal(cx)
        {
            self.end(outcome, cx);
            return Ok(());
        }
        let mut refuse = |outcome| cx.notify(scope.capability, proven.from, NoticeBody::Ended(outcome));
        match self.phase {
            Phase::HostGone => refuse(Outcome::HostUnreachable),
            Phase::Ended(outcome) => refuse(outcome),
            Phase::Waiting => self.introduce(presences, cx),
            Phase::Introduced => self.follow_up(role, &proven, were_open, cx),
        }
        Ok(())
    }

    pub(super) fn end(&mut self, outcome: Outcome, cx: &mut Context<'_>) {
        if self.is_running() && cx.now < self.grant.expires_at {
            self.enter(Phase::Ended(outcome), cx);
            self.push_end(outcome, cx);
        }
    }

    pub(super) fn report_expiry(&self, cx: &mut Context<'_>) {
        self.report_arrivals(cx);
        if matches!(self.phase, Phase::Waiting | Phase::HostGone) && self.refusal(cx).is_none() {
            cx.out.emit(Event::AttemptExpired {
                attempt: self.grant.attempt,
                host_arrived: self.has_arrived(Role::Host),
                client_arrived: self.has_arrived(Role::Client),
            });
        }
    }

    fn enter(&mut self, phase: Phase, cx: &mut Context<'_>) {
        self.report_arrivals(cx);
        self.phase = phase;
    }

    /// Called as a phase is left, so the API hears once.
    fn report_arrivals(&self, cx: &mut Context<'_>) {
        if matches!(self.phase, Phase::Waiting) {
            let arrival = |side: &Side| Arrival {
                mapping: side.report.nat.mapping,
                network: side.arrival.network.filter(|_| !side.report.is_bridged()),
                ..side.arrival
            };
            let [host, client] = self.sides.each_ref().map(arrival);
            cx.out.emit(Event::Arrivals { attempt: self.grant.attempt, host, client });
        }
    }

    const fn is_running(&self) -> bool {
        matches!(self.phase, Phase::Waiting | Phase::Introduced)
    }

    const fn pair(&self) -> Pair {
        let AttemptGrant { tenant, attempt, relay: terms, .. } = self.grant;
        Pair { tenant, attempt, origin: self.origin, terms }
    }

    fn introduce(&mut self, presences: &Presences, cx: &mut Context<'_>) {
        let [Some(host), Some(client)] = self.sides.each_ref().map(|side| side.first) else { return };
        let presence = presences.fresh(self.grant.presence, cx.now);
        if presence.is_none_or(|presence| presence.tenant != self.grant.tenant) {
            self.enter(Phase::HostGone, cx);
            return self.push_end(Outcome::HostUnreachable, cx);
        }
        self.enter(Phase::Introduced, cx);
        self.passes = Some(Passes::issue(self.pair(), [host, client], cx));
        // The host goes first, so that it knows of the client before the client's first datagram arrives.
        [Role::Host, Role::Client].into_iter().for_each(|role| self.push_introduction(role, cx));
        cx.resources.counters.introductions += 1;
        cx.out.emit(Event::Introduced(self.grant.attempt));
    }

    fn follow_up(&self, role: Role, proven: &Proven, were_open: bool, cx: &mut Context<'_>) {
        let other = role.other();
        if proven.novelty == Novelty::NewEndpoint {
            self.push_introduction(other, cx);
        }
        if proven.request.report.stage == Stage::Asking {
            self.send_introduction(role, proven.from, cx);
        } else if self.both_opened() {
            let view = self.view_for(role, cx);
            cx.notify(self.capability(role), proven.from, NoticeBody::Peer(view));
            if !were_open {
                self.push(other, &NoticeBody::Peer(self.view_for(other, cx)), cx);
            }
        }
    }

    fn push_end(&self, outcome: Outcome, cx: &mut Context<'_>) {
        Role::ALL.iter().for_each(|&role| self.push(role, &NoticeBody::Ended(outcome), cx));
    }

    fn push(&self, role: Role, body: &NoticeBody, cx: &mut Context<'_>) {
        for endpoint in self.side(role).endpoints.iter() {
            cx.notify(self.capability(role), endpoint, body.clone());
        }
    }

    fn push_introduction(&self, role: Role, cx: &mut Context<'_>) {
        self.side(role).endpoints.iter().for_each(|endpoint| self.send_introduction(role, endpoint, cx));
    }

    fn send_introduction(&self, role: Role, to: Endpoint, cx: &mut Context<'_>) {
        let binding = self.passes.as_ref().map(|passes| passes.binding(role, to.link.peer, cx));
        let introduction =
            Introduction { ticket: self.grant.ticket.clone(), peer: self.view_for(role, cx), binding };
        cx.notify(self.capability(role), to, NoticeBody::Introduction(introduction));
    }

    /// What `role` may know of the other peer.
    fn view_for(&self, role: Role, cx: &Context<'_>) -> PeerView {
        if cx.resources.relay.service(&self.pair()).hides_addresses {
            return PeerView::default();
        }
        let other = self.side(role.other());
        view::of(&other.report, other.endpoints.iter(), self.side(role).endpoints.iter())
    }

    fn both_opened(&self) -> bool {
        self.sides.iter().all(|side| side.report.stage >= Stage::Opened)
    }

    fn has_arrived(&self, role: Role) -> bool {
        !self.side(role).endpoints.is_empty()
    }

    const fn side(&self, role: Role) -> &Side {
        &self.sides[role as usize]
    }
}

const fn capability(grant: &AttemptGrant, role: Role) -> &Capability {
    match role {
        Role::Host => &grant.host,
        Role::Client => &grant.client,
    }
}
