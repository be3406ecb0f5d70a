//! One peer's requests under one capability, repeated until they are answered.

use std::{net::SocketAddr, time::Duration};

use muster_shared::{
    Capability, Outcome, Role, TenantId,
    wire::{Cookie, Envelope, Notice, NoticeBody, Purpose, Report, Request, Route, Stage},
};
use tokio::time::{Instant, timeout_at};

use super::switchboard::Line;
use crate::harness::Failure;

/// The SDK's interval between punches.
const RETRY: Duration = Duration::from_millis(250);
const TRIES: usize = 40;

#[derive(Clone, Copy)]
pub(super) enum Errand {
    Presence,
    Punch(Role),
}

pub(super) struct Caller {
    line: Line,
    mediator: SocketAddr,
    capability: Capability,
    errand: Errand,
    request: Request,
}

impl Caller {
    pub(super) fn new(
        line: Line,
        mediator: SocketAddr,
        capability: Capability,
        tenant: TenantId,
        errand: Errand,
    ) -> Self {
        let role = if let Errand::Punch(role) = errand { role } else { Role::Host };
        let (cookie, report) = (Cookie::default(), Report::default());
        let request = Request { sequence: 0, purpose: Purpose::Arrive, role, tenant, cookie, report };
        Self { line, mediator, capability, errand, request }
    }

    pub(super) async fn report_presence(&mut self) -> Result<(), Failure> {
        self.ask(&[], |body| matches!(body, NoticeBody::Present { .. }).then_some(())).await
    }

    /// Punches until it is introduced, and returns its end of the route if there is one.
    pub(super) async fn meet(&mut self, observers: &[SocketAddr]) -> Result<Option<Route>, Failure> {
        let route = |body| match body {
            NoticeBody::Introduction(introduction) => Some(introduction.binding.and_then(|it| it.route)),
            _ => None,
        };
        self.ask(observers, route).await
    }

    /// Reports that its NAT is open, until the go signal.
    pub(super) async fn open(&mut self) -> Result<(), Failure> {
        self.request.report.stage = Stage::Opened;
        self.ask(&[], |body| matches!(body, NoticeBody::Peer(_)).then_some(())).await
    }

    async fn ask<T>(
        &mut self,
        observers: &[SocketAddr],
        answer: impl Fn(NoticeBody) -> Option<T>,
    ) -> Result<T, Failure> {
        for _ in 0..TRIES {
            self.send(Purpose::Arrive, self.mediator);
            observers.iter().for_each(|observer| self.send(Purpose::Observe, *observer));
            if let Ok(answer) = timeout_at(Instant::now() + RETRY, self.hear(&answer)).await {
                return answer;
            }
        }
        Err(Failure::timed_out("the mediator did not answer; check that its UDP port can be reached"))
    }

    async fn hear<T>(&mut self, answer: impl Fn(NoticeBody) -> Option<T>) -> Result<T, Failure> {
        loop {
            let (bytes, from) = self.line.arrivals.recv().await.ok_or(Outcome::Closed)?;
            let Ok(envelope) = Envelope::parse(&bytes) else { continue };
            let Ok(notice) = Notice::open(&envelope, &self.capability.secret) else { continue };
            match notice.body {
                NoticeBody::Challenge { cookie, .. } if from == self.mediator => {
                    self.request.cookie = cookie;
                    self.send(Purpose::Arrive, from);
                }
                NoticeBody::Ended(outcome) => return Err(outcome.into()),
                body => {
                    if let Some(answer) = answer(body) {
                        return Ok(answer);
                    }
                }
            }
        }
    }

    fn send(&mut self, purpose: Purpose, to: SocketAddr) {
        self.request.sequence += 1;
        self.request.purpose = purpose;
        let datagram = match self.errand {
            Errand::Presence => self.request.seal_presence(&self.capability, &mut rand::rng()),
            Errand::Punch(_) => self.request.seal_punch(&self.capability, &mut rand::rng()),
        };
        self.line.send(&datagram, to);
    }
}
