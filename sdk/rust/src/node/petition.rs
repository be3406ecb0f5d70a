//! Asking mediators under one capability: sequence numbers, and the challenge at each door.

use std::{net::SocketAddr, time::Duration};

use muster_shared::{
    Capability, CapabilityId, Role, TenantId,
    limits::HANDSHAKE,
    wire::{Cookie, Envelope, Notice, NoticeBody, Purpose, RelayGrant, Report, Request, canonical},
};

use super::{context::Context, uplink::Door};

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
    /// One for all mediators, so that a peer who returns to one never starts lower than it left.
    sequence: u32,
    /// Of the mediator that is asked unless another is named. A bridge is told the first.
    addresses: Vec<SocketAddr>,
    counters: Vec<Counter>,
}

/// What has been heard by one door.
struct Counter {
    door: Door,
    cookie: Cookie,
    /// Challenges that answer this sequence or an earlier one are old news.
    challenged: u32,
    /// The highest sequence that was answered from here. A copy of an answer says nothing of the way.
    answered: u32,
}

impl Petition {
    pub(super) fn new(warrant: Warrant, tenant: TenantId, role: Role, mediator: &[SocketAddr]) -> Self {
        let addresses = mediator.iter().copied().map(canonical).collect();
        Self { warrant, tenant, role, sequence: 0, addresses, counters: Vec::new() }
    }

    /// A petition to the same mediator, by the same peer, under another warrant.
    pub(super) fn under(&self, warrant: Warrant) -> Self {
        Self::new(warrant, self.tenant, self.role, &self.addresses)
    }

    /// Says whether it is another.
    pub(super) fn set_mediator(&mut self, addresses: &[SocketAddr]) -> bool {
        let addresses = addresses.iter().copied().map(canonical).collect();
        std::mem::replace(&mut self.addresses, addresses) != self.addresses
    }

    /// Forgets the cookies of every other address.
    pub(super) fn keep_to(&mut self, is_wanted: impl Fn(SocketAddr) -> bool) {
        self.counters.retain(|counter| is_wanted(counter.door.address));
    }

    pub(super) fn id(&self) -> CapabilityId {
        self.warrant.capability().id
    }

    pub(super) fn role(&self) -> Role {
        self.role
    }

    pub(super) fn addresses(&self) -> &[SocketAddr] {
        &self.addresses
    }

    /// The sequence of the last request sent.
    pub(super) fn sequence(&self) -> u32 {
        self.sequence
    }

    /// Zeroes before the first challenge.
    pub(super) fn cookie(&self, door: Door) -> Cookie {
        self.counters
            .iter()
            .find(|counter| counter.door == door)
            .map(|counter| counter.cookie)
            .unwrap_or_default()
    }

    /// Sends to every UDP address.
    pub(super) fn send_all(&mut self, purpose: Purpose, report: &Report, context: &mut Context) {
        for index in 0..self.addresses.len() {
            self.send(Door::udp(self.addresses[index]), purpose, report, context);
        }
    }

    /// Sends an `arrive` that must be answered, by whichever ways may work. A bridge that is only being tried
    /// moves nothing.
    pub(super) fn ask(&mut self, report: &Report, context: &mut Context) {
        let ways = context.uplink.ask(context.now, &mut context.rng);
        if ways.udp {
            self.send_all(Purpose::Arrive, report, context);
        }
        if let (Some(&address), Some(_)) = (self.addresses.first(), ways.bridge) {
            let purpose = if ways.udp { Purpose::Observe } else { Purpose::Arrive };
            self.send(Door { address, bridge: ways.bridge }, purpose, report, context);
        }
    }

    /// On the bridge, asks now and then over UDP, in a way that moves nothing.
    pub(super) fn try_udp(&mut self, context: &mut Context) {
        if context.uplink.take_trial(context.now) {
            self.send_all(Purpose::Observe, &Report::default(), context);
        }
    }

    /// Sends one request, and after it asks the observers if the NAT's kind is still open.
    pub(super) fn send(&mut self, to: Door, purpose: Purpose, report: &Report, context: &mut Context) {
        self.transmit(to, purpose, report, context);
        if !to.is_bridged() && context.sounding.asked(to.address, context.now) {
            self.sound(context);
        }
    }

    /// Asks the observers that are due.
    pub(super) fn sound(&mut self, context: &mut Context) {
        for observer in context.sounding.due(context.now) {
            self.transmit(Door::udp(observer), Purpose::Observe, &Report::default(), context);
        }
    }

    fn transmit(&mut self, to: Door, purpose: Purpose, report: &Report, context: &mut Context) {
        self.sequence = self.sequence.saturating_add(1);
        let request = Request {
            sequence: self.sequence,
            purpose,
            role: self.role,
            tenant: self.tenant,
            cookie: self.cookie(to),
            report: if to.is_bridged() { report.bridged() } else { report.clone() },
        };
        let datagram = match &self.warrant {
            Warrant::Presence(capability) => request.seal_presence(capability, &mut context.rng),
            Warrant::Punch(capability) => request.seal_punch(capability, &mut context.rng),
            Warrant::Grant(grant) => request.seal_bind(grant, &mut context.rng),
        };
        context.transmit(to, datagram.to_vec());
    }

    /// Opens a notice from the mediator. An observer's is only taken in.
    pub(super) fn open(
        &mut self,
        from: Door,
        envelope: &Envelope<'_>,
        context: &mut Context,
    ) -> Option<Notice> {
        if self.addresses.contains(&from.address) {
            return self.take(from, self.unseal(envelope)?, context);
        }
        if !from.is_bridged() && context.sounding.is_observer(from.address) {
            let notice = self.unseal(envelope)?;
            context.clock.observe(context.now, notice.now);
            if let NoticeBody::Challenge { observed, .. } = notice.body {
                context.sounding.observe(from.address, observed, &context.local_addresses);
            }
        }
        None
    }

    pub(super) fn unseal(&self, envelope: &Envelope<'_>) -> Option<Notice> {
        let Capability { id, secret } = self.warrant.capability();
        (envelope.capability() == *id).then(|| Notice::open(envelope, secret).ok())?
    }

    /// Takes in a mediator's notice. A challenge is returned only if it brought a new cookie, so that a copy of
    /// one cannot make this peer send.
    pub(super) fn take(&mut self, from: Door, notice: Notice, context: &mut Context) -> Option<Notice> {
        context.clock.observe(context.now, notice.now);
        let counter = self.counter(from, context);
        if notice.sequence > counter.answered {
            counter.answered = notice.sequence;
            context.answered(from);
        }
        let NoticeBody::Challenge { cookie, observed } = notice.body else { return Some(notice) };
        if notice.sequence <= counter.challenged || cookie == counter.cookie {
            return None;
        }
        if !from.is_bridged() {
            context.sounding.observe(from.address, observed, &context.local_addresses);
        }
        (counter.cookie, counter.challenged) = (cookie, notice.sequence);
        Some(notice)
    }

    fn counter(&mut self, door: Door, context: &Context) -> &mut Counter {
        self.counters.retain(|counter| counter.door.bridge.is_none_or(|id| context.uplink.lines.is_open(id)));
        let index = self.counters.iter().position(|counter| counter.door == door).unwrap_or_else(|| {
            self.counters.push(Counter { door, cookie: Cookie::default(), challenged: 0, answered: 0 });
            self.counters.len() - 1
        });
        &mut self.counters[index]
    }
}
