//! The way to one peer: meeting it at the mediator, punching through to it, and choosing among the paths.

use std::time::Instant;

use muster_shared::{
    CapabilityId, Outcome, Path, Role, Timestamp,
    http::Meeting,
    ticket::Ticket,
    wire::{Envelope, Introduction, NoticeBody, SignalBody},
};

use super::{
    channel::Channel,
    courier::{Courier, Via},
    paths::Paths,
    rendezvous::Rendezvous,
    tether::{Plight, Tether},
    traversal::Traversal,
};
use crate::{
    PeerStats,
    node::{SocketId, context::Context, uplink::Door},
};

/// What a notice means for the rest of the link.
pub(super) enum News {
    Introduced(Box<Ticket>),
    AttemptEnded(Outcome),
    RouteEnded(Outcome),
}

pub(super) struct Way {
    rendezvous: Rendezvous,
    traversal: Traversal,
    pub(super) paths: Paths,
    pub(super) courier: Courier,
    introduced: bool,
}

impl Way {
    pub(super) fn new(meeting: &Meeting, role: Role, now: Instant) -> Self {
        Self {
            rendezvous: Rendezvous::new(meeting, role, now),
            traversal: Traversal::new(meeting, now),
            paths: Paths::new(now),
            courier: Courier::new(meeting, role),
            introduced: false,
        }
    }

    pub(super) fn capabilities(&self) -> impl Iterator<Item = CapabilityId> {
        self.courier.tether.iter().map(|tether| tether.petition.id()).chain([self.rendezvous.petition.id()])
    }

    pub(super) fn stats(&self) -> Option<PeerStats> {
        let stats = self.paths.stats(self.courier.channel.as_ref().map_or(0.0, Channel::loss))?;
        let bridged = stats.path == Path::Relay && self.courier.crosses_bridge();
        Some(if bridged { PeerStats { path: Path::WebSocket, ..stats } } else { stats })
    }

    pub(super) fn poll(&mut self, context: &mut Context) -> Result<(), Outcome> {
        self.paths.watch(&mut self.courier, context);
        let report_due = self.traversal.poll(&mut self.paths, &mut self.courier, context);
        let report = &self.traversal.report;
        self.rendezvous.poll(report, context)?;
        match &mut self.courier.tether {
            _ if report_due && report.round == 0 => self.rendezvous.punch(report, context),
            Some(tether) if report_due => tether.report(report, context),
            _ => {}
        }
        if let Some(tether) = &mut self.courier.tether {
            let plight = Plight { working: self.paths.working(), stranded: self.paths.is_stranded(context) };
            tether.poll(plight, report, context);
        }
        self.paths.race(&mut self.courier, context)
    }

    pub(super) fn receive_notice(
        &mut self,
        from: Door,
        envelope: &Envelope<'_>,
        context: &mut Context,
    ) -> Option<News> {
        let tether =
            self.courier.tether.as_mut().filter(|tether| tether.petition.id() == envelope.capability());
        let under_grant = tether.is_some();
        let notice = match tether {
            Some(tether) => tether.receive(from, envelope, &self.traversal.report, context),
            None => self.rendezvous.receive(from, envelope, context),
        }?;
        match notice.body {
            NoticeBody::Introduction(introduction) => {
                Some(self.introduce(from, introduction, notice.now, context))
            }
            NoticeBody::Peer(view) if self.introduced => {
                self.traversal.learn(&view, notice.now, &mut self.paths, &mut self.courier, context);
                None
            }
            NoticeBody::Ended(Outcome::Connected) => None,
            NoticeBody::Ended(outcome) if under_grant => Some(News::RouteEnded(outcome)),
            NoticeBody::Ended(outcome) => Some(News::AttemptEnded(outcome)),
            _ => None,
        }
    }

    fn introduce(
        &mut self,
        from: Door,
        introduction: Introduction,
        at: Timestamp,
        context: &mut Context,
    ) -> News {
        let Introduction { ticket, peer, binding } = introduction;
        match (&mut self.courier.tether, binding) {
            (Some(tether), Some(binding)) => tether.introduced(from, binding, at, context),
            (tether @ None, Some(binding)) => {
                *tether = Some(Tether::new(&self.rendezvous.petition, from, binding, at, context))
            }
            (_, None) => {}
        }
        self.introduced = true;
        self.traversal.learn(&peer, at, &mut self.paths, &mut self.courier, context);
        News::Introduced(Box::new(ticket))
    }

    /// Returns a signal that is new, authentic and from an address of the peer's, and the way that it came.
    pub(super) fn receive_signal(
        &mut self,
        socket: SocketId,
        from: Door,
        envelope: &Envelope<'_>,
        context: &mut Context,
    ) -> Option<(Via, SignalBody)> {
        let relayed = self.courier.tether.as_ref().is_some_and(|tether| tether.is_mediator(from.address));
        if from.is_bridged() && !relayed {
            return None;
        }
        let via = if relayed { Via::Relay } else { Via::Straight { socket, to: from.address } };
        let body = self.paths.leads_to_peer(via).then(|| self.courier.open_signal(envelope))??;
        self.paths.heard(via, from, &body, &mut self.courier, context);
        Some((via, body))
    }

    pub(super) fn release(&mut self, context: &mut Context) {
        self.traversal.release(context);
        if let Some(tether) = &mut self.courier.tether {
            tether.leave(context);
        }
    }
}
