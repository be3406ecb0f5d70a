//! Spending the punch capability at the mediator: until the introduction, and then until the go signal.

use std::time::{Duration, Instant};

use muster_shared::{
    Outcome, Role,
    http::Meeting,
    wire::{Envelope, Notice, NoticeBody, Purpose, Report},
};

use crate::node::{
    context::Context,
    petition::{Petition, Warrant, patience},
    uplink::{BridgeId, Door},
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
    /// Where the first challenge came from. The first endpoint spends the capability, so all later punches go
    /// the same way.
    first: Option<Door>,
    /// The connection to a bridge that the last punch knew of.
    connection: Option<BridgeId>,
    /// Challenges that are still to be answered, and by when.
    owed: Vec<(Door, Instant)>,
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
            first: None,
            connection: None,
            owed: Vec::new(),
            introduced: false,
        }
    }

    pub(super) fn poll(&mut self, report: &Report, context: &mut Context) -> Result<(), Outcome> {
        for (door, deadline) in std::mem::take(&mut self.owed) {
            if context.sounding.is_complete(context.now)
                || door.is_bridged()
                || door.address.is_ipv6()
                || context.reached(deadline)
            {
                self.petition.send(door, Purpose::Arrive, report, context);
            } else {
                self.owed.push((door, deadline));
            }
        }
        if self.introduced {
            return Ok(());
        }
        if self.first.is_none() && context.reached(self.started + patience(context.uplink.has_bridges())) {
            return Err(Outcome::MediatorUnreachable);
        }
        // A client that a backend asked for may be slow to get its grant, so a host waits out the attempt.
        if self.role == Role::Client && context.reached(self.started + PATIENCE) {
            return Err(Outcome::HostUnreachable);
        }
        if std::mem::replace(&mut self.connection, context.uplink.lines.current()) != self.connection {
            self.retry = context.now;
        }
        if context.tick(&mut self.retry, RETRY) {
            context.sounding.recount(context.now);
            self.punch(report, context);
        }
        Ok(())
    }

    pub(super) fn punch(&mut self, report: &Report, context: &mut Context) {
        match self.first {
            None => self.petition.ask(report, context),
            Some(Door { address, bridge: Some(first) }) => {
                let lines = &context.uplink.lines;
                let bridge = lines.current().filter(|_| !lines.is_open(first)).or(Some(first));
                self.petition.send(Door { address, bridge }, Purpose::Arrive, report, context);
            }
            Some(_) => self.petition.send_all(Purpose::Arrive, report, context),
        }
    }

    /// Returns any notice but a challenge, which is dealt with here.
    pub(super) fn receive(
        &mut self,
        from: Door,
        envelope: &Envelope<'_>,
        context: &mut Context,
    ) -> Option<Notice> {
        let notice = self.petition.open(from, envelope, context)?;
        if matches!(notice.body, NoticeBody::Challenge { .. }) {
            if self.first.get_or_insert(from).is_bridged() == from.is_bridged() {
                self.owed.retain(|(door, _)| *door != from);
                self.owed.push((from, context.now + OBSERVER_GRACE));
            }
            return None;
        }
        self.introduced |= matches!(notice.body, NoticeBody::Introduction(_));
        Some(notice)
    }
}
