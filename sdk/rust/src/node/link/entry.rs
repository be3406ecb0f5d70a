//! The client's side of a join: present the ticket, and hear the host's verdict.

use std::time::Instant;

use muster_shared::{
    AttemptId, Outcome, PeerKey,
    http::Meeting,
    limits::HANDSHAKE,
    ticket::Ticket,
    wire::{Answer, Frame, SignalBody, Step},
};

use super::{
    courier::{Courier, Route, Via},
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
    deadline: Instant,
}

impl Greeting {
    fn repeat(&mut self, via: Via, courier: &mut Courier, context: &mut Context) {
        if context.tick(&mut self.resend, RESEND) {
            courier.signal(via, self.hello.clone(), context);
        }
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
        let Some(route) = paths.active() else { return Ok(()) };
        if matches!(self.state, State::AwaitingPath) {
            let started = Initiator::start(&self.ticket, self.attempt, &self.host_key, context);
            let (initiator, hello) = started.ok_or(Outcome::InvalidTicket)?;
            let (resend, deadline) = (context.now, context.now + HANDSHAKE);
            self.state = State::Greeting(Box::new(Greeting { initiator, hello, resend, deadline }));
        }
        match &mut self.state {
            State::Greeting(greeting) if context.reached(greeting.deadline) => return Err(Outcome::TimedOut),
            State::Greeting(greeting) => greeting.repeat(route.via, courier, context),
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
                self.state = self.follow(answer, via, context);
            }
            other => self.state = other,
        }
        courier.frame(Route::unprobed(via), &Frame::Confirm(Step::Welcome), context);
    }

    fn follow(&self, answer: Answer, via: Via, context: &mut Context) -> State {
        match (answer, context.mode) {
            (Answer::Verdict(verdict), _) => State::Decided(verdict),
            (Answer::ShowTicket(_), Mode::Managed) => State::Decided(Outcome::Incompatible),
            (Answer::ShowTicket(proof), Mode::SharedSocket) => {
                let ticket = [&self.ticket[..], proof.as_bytes()].concat();
                context.emit(Event::ShowTicket { peer: self.peer, address: via.address(), ticket });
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
        let (Frame::Verdict(verdict), Some(route)) = (frame, paths.active()) else { return };
        if matches!(self.state, State::Showing) {
            self.state = State::Decided(*verdict);
        }
        courier.frame(route, &Frame::Confirm(Step::Verdict), context);
    }
}
