//! One peer, from the attempt to the end of play. A link only dispatches: meeting at the mediator, finding
//! paths and admission are types of their own.

mod admission;
mod channel;
mod courier;
mod entry;
mod handshake;
mod paths;
mod rendezvous;
mod side;

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use muster_shared::{
    AttemptId, Outcome, Role, Timestamp,
    http::{Meeting, Offer, OutcomeReport},
    ticket::{Claims, TicketError},
    wire::{DataHeader, Envelope, Frame, Proof, SignalBody},
};

use self::{
    admission::Admission,
    courier::Courier,
    entry::Entry,
    paths::Paths,
    rendezvous::{News, Rendezvous},
    side::{Side, Standing},
};
use super::{Origin, Output, context::Context, links::Name};
use crate::{Applicant, Asked, Decision, Event, PeerId, PeerStats};

/// Long enough to ride out a restart of the relay or a change of network.
const SILENCE: Duration = Duration::from_secs(10);
/// A close is not confirmed, so it is sent more than once.
const CLOSE_COPIES: usize = 3;

/// What a data datagram turned out to be.
pub(super) enum Received {
    /// Gameplay, which changes no timer.
    Play,
    /// Something after which the link must be polled.
    Progress,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Joining,
    Connected,
    /// The game has been told that the join failed, but the client may still need to hear the verdict.
    Refusing,
    Finished,
}

pub(super) struct Link {
    peer: PeerId,
    attempt: AttemptId,
    expires_at: Timestamp,
    phase: Phase,
    heard_at: Instant,
    rendezvous: Rendezvous,
    courier: Courier,
    paths: Paths,
    side: Side,
}

impl Link {
    pub(super) fn to_client(peer: PeerId, offer: Offer, context: &mut Context) -> Self {
        let side = Side::Host(Admission::new(peer, &offer, context));
        Self::new(peer, offer.meeting, Role::Host, side, context)
    }

    pub(super) fn to_host(peer: PeerId, meeting: Meeting, context: &mut Context) -> Self {
        let side = Side::Client(Entry::new(peer, &meeting));
        Self::new(peer, meeting, Role::Client, side, context)
    }

    fn new(peer: PeerId, meeting: Meeting, role: Role, side: Side, context: &Context) -> Self {
        Self {
            peer,
            attempt: meeting.attempt,
            expires_at: meeting.expires_at_ms,
            phase: Phase::Joining,
            heard_at: context.now,
            rendezvous: Rendezvous::new(&meeting, role, context.now),
            courier: Courier::new(&meeting, role),
            paths: Paths::default(),
            side,
        }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = Name> {
        let capability = Name::Capability(self.rendezvous.capability());
        [Name::Attempt(self.attempt), Name::Data(self.attempt.into()), capability].into_iter()
    }

    pub(super) fn is_finished(&self) -> bool {
        self.phase == Phase::Finished
    }

    pub(super) fn stats(&self) -> Option<PeerStats> {
        self.paths.stats()
    }

    pub(super) fn poll(&mut self, context: &mut Context) {
        if !self.is_finished()
            && let Err(outcome) = self.progress(context)
        {
            self.end(outcome, context);
        }
    }

    fn progress(&mut self, context: &mut Context) -> Result<(), Outcome> {
        if self.side.standing() != Standing::Screening {
            self.rendezvous.poll(context)?;
        }
        let moved = self.paths.poll(&mut self.courier, context)?;
        if let Some(path) = moved.filter(|_| self.phase == Phase::Connected) {
            context.emit(Event::PathChanged { peer: self.peer, path });
        }
        self.side.poll(&self.paths, &mut self.courier, context)?;
        self.announce(context);
        let deadline = match self.phase {
            Phase::Connected => self.heard_at + SILENCE,
            _ => context.now + self.expires_at.since(context.service_now()),
        };
        if context.reached(deadline) { Err(Outcome::TimedOut) } else { Ok(()) }
    }

    /// Tells the game and the API how the join ended, once.
    fn announce(&mut self, context: &mut Context) {
        match (self.phase, self.side.standing(), self.paths.stats()) {
            (Phase::Joining, Standing::Admitted, Some(PeerStats { path, .. })) => {
                self.phase = Phase::Connected;
                context.emit(Event::Connected { peer: self.peer, path, subject: self.side.subject() });
                self.report(Outcome::Connected, context);
            }
            (Phase::Joining, Standing::Refused(outcome), _) => self.fail(outcome, context),
            _ => {}
        }
    }

    fn fail(&mut self, outcome: Outcome, context: &mut Context) {
        self.phase = Phase::Refusing;
        context.emit(Event::JoinFailed { peer: self.peer, outcome });
        self.report(outcome, context);
    }

    fn report(&self, outcome: Outcome, context: &mut Context) {
        let path = self.paths.stats().map(|stats| stats.path);
        context.outputs.push_back(Output::Report(self.attempt, OutcomeReport { outcome, path, nat: None }));
    }

    pub(super) fn end(&mut self, outcome: Outcome, context: &mut Context) {
        if let Some(route) = self.paths.active().filter(|_| self.phase != Phase::Refusing) {
            (0..CLOSE_COPIES).for_each(|_| self.courier.frame(route, &Frame::Close(outcome), context));
        }
        self.finish(outcome, context);
    }

    fn finish(&mut self, outcome: Outcome, context: &mut Context) {
        match self.phase {
            Phase::Joining => self.fail(outcome, context),
            Phase::Connected => context.emit(Event::Disconnected { peer: self.peer, outcome }),
            Phase::Refusing | Phase::Finished => {}
        }
        self.side.release(context);
        self.phase = Phase::Finished;
    }

    pub(super) fn decide(
        &mut self,
        stage: Asked,
        decision: Decision,
        context: &mut Context,
    ) -> Option<Outcome> {
        self.side.admission()?.decide(stage, decision, &mut self.courier, context)
    }

    pub(super) fn redeem(
        &mut self,
        claims: &Claims,
        proof: &Proof,
        origin: Origin,
        context: &mut Context,
    ) -> Result<Applicant, TicketError> {
        let from_client = match origin {
            Origin::Address(address) => self.paths.has_proven(muster_shared::wire::canonical(address)),
            Origin::Peer(peer) => peer == self.peer,
        };
        let admission = self.side.admission().filter(|_| from_client).ok_or(TicketError::WrongClient)?;
        admission.redeem(claims, proof, context)
    }

    pub(super) fn receive_notice(
        &mut self,
        from: SocketAddr,
        envelope: &Envelope<'_>,
        context: &mut Context,
    ) {
        match self.rendezvous.receive(from, envelope, context) {
            Some(News::Introduced(introduction)) => {
                self.side.introduced(introduction.ticket);
                self.paths.learn(&introduction.peer, context);
            }
            Some(News::Ended(outcome)) if self.phase == Phase::Joining => self.finish(outcome, context),
            _ => {}
        }
    }

    pub(super) fn receive_signal(
        &mut self,
        from: SocketAddr,
        envelope: &Envelope<'_>,
        context: &mut Context,
    ) {
        let Some(via) = self.paths.via(from) else { return };
        let Some(body) = self.courier.open_signal(envelope) else { return };
        self.heard_at = context.now;
        self.paths.heard(via, &body, &mut self.courier, context);
        match (&mut self.side, body) {
            (Side::Host(admission), SignalBody::Hello(hello)) => {
                admission.hello(via, &hello, &mut self.courier, context)
            }
            (Side::Client(entry), SignalBody::Welcome(welcome)) => {
                entry.welcome(via, &welcome, &mut self.courier, context)
            }
            _ => {}
        }
    }

    /// Returns `None` if the datagram is not this link's, or is a repeat.
    pub(super) fn receive_data(
        &mut self,
        header: DataHeader,
        sealed: &[u8],
        context: &mut Context,
    ) -> Option<Received> {
        let plain = self.courier.channel.as_mut()?.open(header, sealed)?;
        self.heard_at = context.now;
        let settled = self.phase == Phase::Connected;
        let frame = Frame::parse(&plain).ok()?;
        if let Frame::Close(outcome) = frame {
            self.finish(if outcome == Outcome::Connected { Outcome::Closed } else { outcome }, context);
            return Some(Received::Progress);
        }
        self.side.frame(&frame, &self.paths, &mut self.courier, context);
        self.announce(context);
        if self.side.may_play()
            && let Some(bytes) = self.courier.channel.as_mut()?.rejoin(&frame)
        {
            context.emit(Event::Datagram { peer: self.peer, bytes });
        }
        Some(if settled { Received::Play } else { Received::Progress })
    }

    pub(super) fn send(&mut self, bytes: &[u8], context: &mut Context) -> bool {
        let Some(route) = self.paths.active().filter(|_| self.side.may_play()) else { return false };
        self.courier.game(route, bytes, context);
        true
    }
}
