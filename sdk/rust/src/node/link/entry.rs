//! The client's side of a join: present the ticket, and hear the host's verdict.

use std::{net::SocketAddr, time::Instant};

use muster_shared::{
    AttemptId, Outcome, PeerKey,
    http::Meeting,
    limits::HANDSHAKE,
    ticket::Ticket,
    wire::{Answer, Frame, SignalBody, Step},
};

use super::{
    courier::{Courier, Lane, Via},
    handshake::{Initiator, RESEND},
    paths::Paths,
    side::Standing,
};
use crate::{
    Event, PeerId,
    node::{Mode, context::Context},
};

enum State {
    AwaitingPath,
    Greeting(Box<Greeting>),
    Showing,
    Decided(Outcome),
}

struct Greeting {
    initiator: Initiator,
    hello: SignalBody,
    resend: Instant,
    /// Set once there is a path. Until then, the want of one is the failure.
    deadline: Option<Instant>,
}

impl Greeting {
    fn repeat(
        &mut self,
        via: Via,
        proven: bool,
        courier: &mut Courier,
        context: &mut Context,
    ) -> Result<(), Outcome> {
        if proven && context.reached(*self.deadline.get_or_insert(context.now + HANDSHAKE)) {
            return Err(Outcome::TimedOut);
        }
        if context.tick(&mut self.resend, RESEND) {
            courier.signal(via, self.hello.clone(), context);
        }
        Ok(())
    }
}

pub(super) struct Entry {
    peer: PeerId,
    attempt: AttemptId,
    host_key: PeerKey,
    ticket: Box<Ticket>,
    state: State,
}

impl Entry {
    pub(super) fn new(peer: PeerId, meeting: &Meeting) -> Self {
        let (attempt, host_key) = (meeting.attempt, meeting.peer_key);
        Self { peer, attempt, host_key, ticket: Box::default(), state: State::AwaitingPath }
    }

    pub(super) fn introduced(&mut self, ticket: Ticket) {
        *self.ticket = ticket;
    }

    pub(super) fn standing(&self) -> Standing {
        match self.state {
            State::AwaitingPath | State::Greeting(_) => Standing::Pending,
            State::Showing => Standing::Showing,
            State::Decided(Outcome::Connected) => Standing::Admitted,
            State::Decided(refusal) => Standing::Refused(refusal),
        }
    }

    pub(super) fn poll(
        &mut self,
        paths: &Paths,
        courier: &mut Courier,
        context: &mut Context,
    ) -> Result<(), Outcome> {
        // The hello need not wait for the relay to be proven, which saves the slowest round trip of a join.
        let relay = || courier.can_relay().then_some(Via::Relay);
        let Some(via) = paths.active().map(|lane| lane.via).or_else(relay) else { return Ok(()) };
        if matches!(self.state, State::AwaitingPath) {
            let started = Initiator::start(&self.ticket, self.attempt, &self.host_key, context);
            let (initiator, hello) = started.ok_or(Outcome::InvalidTicket)?;
            let (resend, deadline) = (context.now, None);
            self.state = State::Greeting(Box::new(Greeting { initiator, hello, resend, deadline }));
        }
        match &mut self.state {
            State::Greeting(greeting) => greeting.repeat(via, paths.active().is_some(), courier, context)?,
            State::Decided(refusal) if *refusal != Outcome::Connected => return Err(*refusal),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn welcome(&mut self, via: Via, welcome: &[u8], courier: &mut Courier, context: &mut Context) {
        match std::mem::replace(&mut self.state, State::Decided(Outcome::InvalidTicket)) {
            State::Greeting(greeting) => {
                let Some((answer, channel)) = greeting.initiator.finish(welcome) else { return };
                courier.channel = Some(channel);
                self.state = self.follow(answer, via.address().filter(|_| !courier.can_relay()), context);
            }
            other => self.state = other,
        }
        courier.frame(Lane::unprobed(via), &Frame::Confirm(Step::Welcome), context);
    }

    /// With a relay there is no `address`, as only play through the SDK can fall back on it.
    fn follow(&self, answer: Answer, address: Option<SocketAddr>, context: &mut Context) -> State {
        match (answer, context.mode) {
            (Answer::Verdict(verdict), _) => State::Decided(verdict),
            (Answer::ShowTicket(_), Mode::Managed) => State::Decided(Outcome::Incompatible),
            (Answer::ShowTicket(proof), Mode::SharedSocket) => {
                let ticket = [&self.ticket[..], proof.as_bytes()].concat();
                context.emit(Event::ShowTicket { peer: self.peer, address, ticket });
                State::Showing
            }
        }
    }

    pub(super) fn frame(
        &mut self,
        frame: &Frame<'_>,
        paths: &Paths,
        courier: &mut Courier,
        context: &mut Context,
    ) {
        let (Frame::Verdict(verdict), Some(lane)) = (frame, paths.active()) else { return };
        if matches!(self.state, State::Showing) {
            self.state = State::Decided(*verdict);
        }
        courier.frame(lane, &Frame::Confirm(Step::Verdict), context);
    }
}
