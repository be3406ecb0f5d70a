//! Spending the punch capability at the mediator: until the introduction, and then until the go signal.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use muster_shared::{
    Outcome, Role,
    http::Meeting,
    wire::{Envelope, Notice, NoticeBody, Purpose, Report},
};

use crate::node::{
    context::Context,
    petition::{Petition, Warrant, patience},
    uplink::BRIDGE,
};

const RETRY: Duration = Duration::from_millis(250);
/// How long the other peer has to turn up. A host hears of an attempt as soon as the client does.
const PATIENCE: Duration = Duration::from_secs(10);
/// How long the answer to a challenge waits for the observers, which were asked at the same moment.
const OBSERVER_GRACE: Duration = Duration::from_millis(25);

pub(super) struct Rendezvous {
    pub(super) petition: Petition,
    role: Role,
    started: Instant,
    retry: Instant,
    /// Whether the first challenge came by the bridge. The first endpoint spends the capability, so all later
    /// punches go the same way.
    by_bridge: Option<bool>,
    /// The connection to a bridge that the last punch knew of.
    connection: u32,
    /// Challenges that are still to be answered, and by when.
    owed: Vec<(SocketAddr, Instant)>,
    introduced: bool,
}

impl Rendezvous {
    pub(super) fn new(meeting: &Meeting, role: Role, now: Instant) -> Self {
        let warrant = Warrant::Punch(meeting.capability.clone());
        let petition = Petition::new(warrant, meeting.tenant_id, role, &meeting.mediator.addresses);
        Self {
            petition,
            role,
            started: now,
            retry: now,
            by_bridge: None,
            connection: 0,
            owed: Vec::new(),
            introduced: false,
        }
    }

    pub(super) fn poll(&mut self, report: &Report, context: &mut Context) -> Result<(), Outcome> {
        for (address, deadline) in std::mem::take(&mut self.owed) {
            if context.sounding.is_complete(context.now)
                || address == BRIDGE
                || address.is_ipv6()
                || context.reached(deadline)
            {
                self.petition.send(address, Purpose::Arrive, report, context);
            } else {
                self.owed.push((address, deadline));
            }
        }
        if self.introduced {
            return Ok(());
        }
        if self.by_bridge.is_none() && context.reached(self.started + patience(context.uplink.has_bridges()))
        {
            return Err(Outcome::MediatorUnreachable);
        }
        // A client that a backend asked for may be slow to get its grant, so a host waits out the attempt.
        if self.role == Role::Client && context.reached(self.started + PATIENCE) {
            return Err(Outcome::HostUnreachable);
        }
        if std::mem::replace(&mut self.connection, context.uplink.connection()) != self.connection {
            self.retry = context.now;
        }
        if context.tick(&mut self.retry, RETRY) {
            context.sounding.recount(context.now);
            self.punch(report, context);
        }
        Ok(())
    }

    pub(super) fn punch(&mut self, report: &Report, context: &mut Context) {
        match self.by_bridge {
            None => self.petition.ask(None, Purpose::Arrive, report, context),
            Some(true) => self.petition.send(BRIDGE, Purpose::Arrive, report, context),
            Some(false) => self.petition.send_all(Purpose::Arrive, report, context),
        }
    }

    /// Returns any notice but a challenge, which is dealt with here.
    pub(super) fn receive(
        &mut self,
        from: SocketAddr,
        envelope: &Envelope<'_>,
        context: &mut Context,
    ) -> Option<Notice> {
        let notice = self.petition.open(from, envelope, context)?;
        if matches!(notice.body, NoticeBody::Challenge { .. }) {
            if *self.by_bridge.get_or_insert(from == BRIDGE) == (from == BRIDGE) {
                self.owed.retain(|(address, _)| *address != from);
                self.owed.push((from, context.now + OBSERVER_GRACE));
            }
            return None;
        }
        self.introduced |= matches!(notice.body, NoticeBody::Introduction(_));
        Some(notice)
    }
}
