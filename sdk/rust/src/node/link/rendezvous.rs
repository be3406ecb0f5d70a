//! Spending the punch capability at the mediator, until it introduces the other peer.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use muster_shared::{
    CapabilityId, Outcome, Role,
    http::Meeting,
    limits::{HANDSHAKE, LOCAL_CANDIDATES},
    wire::{Envelope, Introduction, NoticeBody, Purpose, Report, Request, is_local_candidate},
};

use crate::node::{context::Context, petition::Petition};

const RETRY: Duration = Duration::from_millis(250);
/// How long the other peer has to turn up. A host hears of an attempt as soon as the client does.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) enum News {
    Introduced(Box<Introduction>),
    Ended(Outcome),
}

pub(super) struct Rendezvous {
    petition: Petition,
    role: Role,
    started: Instant,
    retry: Instant,
    challenged: bool,
    introduced: bool,
}

impl Rendezvous {
    pub(super) fn new(meeting: &Meeting, role: Role, now: Instant) -> Self {
        let petition =
            Petition::new(meeting.capability.clone(), meeting.tenant_id, role, &meeting.mediator.addresses);
        Self { petition, role, started: now, retry: now, challenged: false, introduced: false }
    }

    pub(super) fn capability(&self) -> CapabilityId {
        self.petition.capability.id
    }

    pub(super) fn poll(&mut self, context: &mut Context) -> Result<(), Outcome> {
        if self.introduced {
            return Ok(());
        }
        if !self.challenged && context.reached(self.started + HANDSHAKE) {
            return Err(Outcome::MediatorUnreachable);
        }
        // A client that a backend asked for may be slow to get its grant, so a host waits out the attempt.
        if self.role == Role::Client && context.reached(self.started + PATIENCE) {
            return Err(Outcome::HostUnreachable);
        }
        if context.tick(&mut self.retry, RETRY) {
            self.petition.send_all(&report(context), &Request::seal_punch, context);
        }
        Ok(())
    }

    pub(super) fn receive(
        &mut self,
        from: SocketAddr,
        envelope: &Envelope<'_>,
        context: &mut Context,
    ) -> Option<News> {
        match self.petition.open(from, envelope, context)?.body {
            NoticeBody::Challenge { .. } => {
                self.challenged = true;
                self.petition.send(from, Purpose::Arrive, &report(context), &Request::seal_punch, context);
                None
            }
            NoticeBody::Introduction(introduction) => {
                self.introduced = true;
                Some(News::Introduced(Box::new(introduction)))
            }
            NoticeBody::Ended(outcome) if outcome != Outcome::Connected => Some(News::Ended(outcome)),
            _ => None,
        }
    }
}

fn report(context: &Context) -> Report {
    let candidates = context.local_addresses.iter().copied().filter(|address| is_local_candidate(*address));
    Report { candidates: candidates.take(LOCAL_CANDIDATES).collect(), ..Report::default() }
}
