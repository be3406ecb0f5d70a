//! A host's reports of where its gameplay socket is.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use muster_shared::{
    Role,
    http::{Mediator, Registration},
    limits::HANDSHAKE,
    wire::{Envelope, NoticeBody, Purpose, Report},
};

use super::{
    Output,
    context::Context,
    petition::{Petition, Warrant},
};

/// Several tries fit in the handshake's deadline, and a fleet of hosts cannot swamp a restarting mediator.
const RETRY: Duration = Duration::from_millis(400);

pub(super) struct Presence {
    petition: Petition,
    interval: Duration,
    next_report: Instant,
    /// When the driver is told that the presence is lost; `None` once it has been.
    lost_at: Option<Instant>,
    confirmed: u32,
}

impl Presence {
    pub(super) fn new(now: Instant, registration: &Registration) -> Self {
        let petition = Petition::new(
            Warrant::Presence(registration.presence.clone()),
            registration.tenant_id,
            Role::Host,
            &[],
        );
        let interval = Duration::from_millis(registration.presence_interval_ms.clamp(100, 60_000));
        Self { petition, interval, next_report: now, lost_at: Some(now + HANDSHAKE), confirmed: 0 }
    }

    pub(super) fn set_mediator(&mut self, mediator: &Mediator) {
        self.petition.set_mediator(&mediator.addresses);
    }

    pub(super) fn deadline(&self) -> Instant {
        self.lost_at.map_or(self.next_report, |lost_at| lost_at.min(self.next_report))
    }

    pub(super) fn poll(&mut self, context: &mut Context) {
        if self.next_report <= context.now {
            self.next_report = context.now + RETRY.min(self.interval);
            self.petition.send_all(&Report::default(), context);
        }
        if self.lost_at.take_if(|lost_at| *lost_at <= context.now).is_some() {
            context.outputs.push_back(Output::PresenceLost);
        }
    }

    pub(super) fn receive(&mut self, from: SocketAddr, envelope: &Envelope<'_>, context: &mut Context) {
        let Some(notice) = self.petition.open(from, envelope, context) else { return };
        match notice.body {
            NoticeBody::Challenge { .. } => {
                self.petition.send(from, Purpose::Arrive, &Report::default(), context);
            }
            NoticeBody::Present { .. } if notice.sequence > self.confirmed => {
                self.confirmed = self.petition.sequence();
                self.next_report = context.now + self.interval;
                self.lost_at = Some(context.now + self.interval * 3);
            }
            _ => {}
        }
    }
}
