//! Asking the mediator under one capability: sequence numbers, and the challenge for each address.

use std::{net::SocketAddr, time::Duration};

use muster_shared::{
    Capability, CapabilityId, Role, TenantId,
    limits::HANDSHAKE,
    wire::{Cookie, Envelope, Notice, NoticeBody, Purpose, RelayGrant, Report, Request, canonical},
};

use super::{context::Context, uplink::BRIDGE};

/// How long the mediator has for its first answer. With bridges, the first of them may be dead too.
pub(super) fn patience(has_bridges: bool) -> Duration {
    if has_bridges { Duration::from_secs(9) } else { HANDSHAKE }
}

/// What requests are made under, which decides their kind.
pub(super) enum Warrant {
    Presence(Capability),
    Punch(Capability),
    Grant(Box<RelayGrant>),
}

impl Warrant {
    fn capability(&self) -> &Capability {
        match self {
            Self::Presence(capability) | Self::Punch(capability) => capability,
            Self::Grant(grant) => &grant.capability,
        }
    }
}

pub(super) struct Petition {
    pub(super) warrant: Warrant,
    tenant: TenantId,
    role: Role,
    sequence: u32,
    /// The bridge's comes last.
    counters: Vec<Counter>,
}

/// One of the mediator's addresses.
struct Counter {
    address: SocketAddr,
    cookie: Cookie,
    /// Challenges that answer this sequence or an earlier one are old news.
    challenged: u32,
    /// The highest sequence that was answered from here. A copy of an answer says nothing of the way.
    answered: u32,
}

impl Petition {
    pub(super) fn new(warrant: Warrant, tenant: TenantId, role: Role, mediator: &[SocketAddr]) -> Self {
        let mut petition = Self { warrant, tenant, role, sequence: 0, counters: Vec::new() };
        petition.set_mediator(mediator);
        petition
    }

    /// A petition to the same mediator, by the same peer, under another warrant.
    pub(super) fn under(&self, warrant: Warrant) -> Self {
        Self::new(warrant, self.tenant, self.role, &self.addresses().collect::<Vec<_>>())
    }

    pub(super) fn set_mediator(&mut self, addresses: &[SocketAddr]) {
        let addresses = addresses.iter().copied().map(canonical).chain([BRIDGE]);
        if !self.counters.iter().map(|counter| counter.address).eq(addresses.clone()) {
            let counter =
                |address| Counter { address, cookie: Cookie::default(), challenged: 0, answered: 0 };
            self.counters = addresses.map(counter).collect();
        }
    }

    pub(super) fn id(&self) -> CapabilityId {
        self.warrant.capability().id
    }

    /// The mediator's UDP addresses.
    pub(super) fn addresses(&self) -> impl Iterator<Item = SocketAddr> + Clone {
        self.counters.iter().map(|counter| counter.address).filter(|address| *address != BRIDGE)
    }

    /// The sequence of the last request sent.
    pub(super) fn sequence(&self) -> u32 {
        self.sequence
    }

    /// Sends to every UDP address.
    pub(super) fn send_all(&mut self, purpose: Purpose, report: &Report, context: &mut Context) {
        for index in 0..self.addresses().count() {
            self.send(self.counters[index].address, purpose, report, context);
        }
    }

    /// Sends a request that must be answered, by whichever ways may work. Over UDP it goes to `address`, or
    /// without one to all.
    pub(super) fn ask(
        &mut self,
        address: Option<SocketAddr>,
        purpose: Purpose,
        report: &Report,
        context: &mut Context,
    ) {
        let ways = context.uplink.ask(context.now, &mut context.rng);
        match address {
            _ if !ways.udp => {}
            Some(address) => self.send(address, purpose, report, context),
            None => self.send_all(purpose, report, context),
        }
        if ways.bridge {
            self.send(BRIDGE, purpose, report, context);
        }
    }

    /// On the bridge, asks now and then over UDP, in a way that moves nothing.
    pub(super) fn try_udp(&mut self, context: &mut Context) {
        if context.uplink.take_trial(context.now) {
            self.send_all(Purpose::Observe, &Report::default(), context);
        }
    }

    /// Sends one request, and after it asks the observers if the NAT's kind is still open.
    pub(super) fn send(&mut self, to: SocketAddr, purpose: Purpose, report: &Report, context: &mut Context) {
        self.transmit(to, purpose, report, context);
        if to.is_ipv4() {
            self.sound(context);
        }
    }

    /// Asks the observers that are due.
    pub(super) fn sound(&mut self, context: &mut Context) {
        for observer in context.sounding.due(context.now) {
            self.transmit(observer, Purpose::Observe, &Report::default(), context);
        }
    }

    fn transmit(&mut self, to: SocketAddr, purpose: Purpose, report: &Report, context: &mut Context) {
        self.sequence = self.sequence.saturating_add(1);
        let cookie = self.counters.iter().find(|counter| counter.address == to).map(|counter| counter.cookie);
        let request = Request {
            sequence: self.sequence,
            purpose,
            role: self.role,
            tenant: self.tenant,
            cookie: cookie.unwrap_or_default(),
            report: if to == BRIDGE { report.bridged() } else { report.clone() },
        };
        let datagram = match &self.warrant {
            Warrant::Presence(capability) => request.seal_presence(capability, &mut context.rng),
            Warrant::Punch(capability) => request.seal_punch(capability, &mut context.rng),
            Warrant::Grant(grant) => request.seal_bind(grant, &mut context.rng),
        };
        context.transmit(to, datagram.to_vec());
    }

    /// Opens a notice. A challenge is returned only if it brought a new cookie, so that a copy of one
    /// cannot make this peer send.
    pub(super) fn open(
        &mut self,
        from: SocketAddr,
        envelope: &Envelope<'_>,
        context: &mut Context,
    ) -> Option<Notice> {
        let mut counter = self.counters.iter_mut().find(|counter| counter.address == from);
        let capability = self.warrant.capability();
        if envelope.capability() != capability.id
            || (counter.is_none() && !context.sounding.is_observer(from))
        {
            return None;
        }
        let notice = Notice::open(envelope, &capability.secret).ok()?;
        context.clock.observe(context.now, notice.now);
        if let Some(counter) = counter.as_mut().filter(|counter| notice.sequence > counter.answered) {
            counter.answered = notice.sequence;
            context.uplink.answered(from);
        }
        let NoticeBody::Challenge { cookie, observed } = notice.body else { return counter.map(|_| notice) };
        if counter
            .as_ref()
            .is_some_and(|counter| notice.sequence <= counter.challenged || cookie == counter.cookie)
        {
            return None;
        }
        if from != BRIDGE {
            context.sounding.observe(from, observed, &context.local_addresses);
        }
        let counter = counter?;
        (counter.cookie, counter.challenged) = (cookie, notice.sequence);
        Some(notice)
    }
}
