//! A host's reports of where its gameplay socket is.

use std::time::{Duration, Instant};

use muster_shared::{
    Capability, Role, TenantId,
    http::Mediator,
    wire::{Envelope, NoticeBody, Purpose, Report},
};

use super::{
    Output,
    context::Context,
    petition::{Petition, Warrant, patience},
    uplink::Door,
};

/// Several tries fit in the handshake's deadline, and a fleet of hosts cannot swamp a restarting mediator.
const RETRY: Duration = Duration::from_millis(400);

/// The first report can reach the mediator before the API's grant does.
const FIRST_RETRY: Duration = Duration::from_millis(25);

pub(super) struct Presence {
    petition: Petition,
    interval: Duration,
    next_report: Instant,
    sent_at: Instant,
    standing: Standing,
    confirmed: u32,
    /// Whether this mediator has been sent no report yet.
    is_first: bool,
}

#[derive(Clone, Copy)]
enum Standing {
    /// Counted in tries, not in time, so that a game that stalls does not blame the network.
    Unconfirmed {
        tries_left: u32,
    },
    FreshUntil(Instant),
    Lost,
}

impl Presence {
    pub(super) fn new(
        now: Instant,
        tenant: TenantId,
        capability: &Capability,
        interval_ms: u64,
        mediator: &Mediator,
    ) -> Self {
        let petition = Petition::new(Warrant::Presence(capability.clone()), tenant, Role::Host, &[]);
        let interval = Duration::from_millis(interval_ms.clamp(100, 60_000));
        let patience = patience(!mediator.bridges.is_empty());
        Self {
            petition,
            interval,
            next_report: now,
            sent_at: now,
            standing: Standing::Unconfirmed {
                tries_left: patience.div_duration_f32(RETRY.min(interval)) as u32 + 1,
            },
            confirmed: 0,
            is_first: true,
        }
    }

    /// A mediator that is new to the host is reported to at once: the match cannot be joined until then.
    pub(super) fn set_mediator(&mut self, mediator: &Mediator, now: Instant) {
        if self.petition.set_mediator(&mediator.addresses) {
            self.petition.keep_to(|_| false);
            (self.next_report, self.is_first) = (now, true);
        }
    }

    pub(super) fn deadline(&self) -> Instant {
        match self.standing {
            Standing::FreshUntil(stale_at) => stale_at.min(self.next_report),
            _ => self.next_report,
        }
    }

    pub(super) fn poll(&mut self, context: &mut Context) {
        let due = self.next_report <= context.now;
        match &mut self.standing {
            Standing::Unconfirmed { tries_left: 0 } if due => self.lose(context),
            Standing::Unconfirmed { tries_left } if due => *tries_left -= 1,
            Standing::FreshUntil(stale_at) if *stale_at <= context.now => self.lose(context),
            _ => {}
        }
        if due {
            let retry =
                if std::mem::take(&mut self.is_first) { FIRST_RETRY } else { RETRY.min(self.interval) };
            (self.sent_at, self.next_report) = (context.now, context.now + retry);
            self.petition.ask(&Report::default(), context);
            self.petition.try_udp(context);
        }
    }

    /// Reports at once, as the way to the mediator has changed.
    pub(super) fn hasten(&mut self, context: &mut Context) {
        self.next_report = context.now;
        self.poll(context);
    }

    fn lose(&mut self, context: &mut Context) {
        self.standing = Standing::Lost;
        context.outputs.push_back(Output::PresenceLost);
    }

    pub(super) fn receive(&mut self, from: Door, envelope: &Envelope<'_>, context: &mut Context) {
        let Some(notice) = self.petition.open(from, envelope, context) else { return };
        match notice.body {
            NoticeBody::Challenge { .. } if from.is_bridged() && from.bridge != context.uplink.bridged() => {}
            NoticeBody::Challenge { .. } => {
                self.sent_at = context.now;
                self.petition.send(from, Purpose::Arrive, &Report::default(), context);
            }
            NoticeBody::Present { .. } if notice.sequence > self.confirmed => {
                self.confirmed = self.petition.sequence();
                // The answer may have waited in the socket, so it is as old as the report.
                self.next_report = self.sent_at + self.interval;
                let fresh = Standing::FreshUntil(self.sent_at + self.interval * 3);
                if matches!(std::mem::replace(&mut self.standing, fresh), Standing::Lost) {
                    context.outputs.push_back(Output::PresenceRestored);
                }
            }
            _ => {}
        }
    }
}
