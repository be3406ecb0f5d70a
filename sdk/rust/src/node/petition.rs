//! Asking the mediator under one capability: sequence numbers, and the challenge for each address.

use std::net::SocketAddr;

use muster_shared::{
    Capability, Role, TenantId,
    wire::{Cookie, Datagram, Envelope, Notice, NoticeBody, Purpose, Report, Request, canonical},
};
use rand::rngs::StdRng;

use super::context::Context;

/// Seals a request as one of the three kinds.
pub(super) type Seal<'a> = &'a dyn Fn(&Request, &Capability, &mut StdRng) -> Datagram;

pub(super) struct Petition {
    pub(super) capability: Capability,
    tenant: TenantId,
    role: Role,
    sequence: u32,
    counters: Vec<Counter>,
}

/// One of the mediator's addresses.
struct Counter {
    address: SocketAddr,
    cookie: Cookie,
    /// Challenges that answer this sequence or an earlier one are old news.
    challenged: u32,
}

impl Petition {
    pub(super) fn new(capability: Capability, tenant: TenantId, role: Role, mediator: &[SocketAddr]) -> Self {
        let mut petition = Self { capability, tenant, role, sequence: 0, counters: Vec::new() };
        petition.set_mediator(mediator);
        petition
    }

    pub(super) fn set_mediator(&mut self, addresses: &[SocketAddr]) {
        let addresses = addresses.iter().copied().map(canonical);
        if !self.addresses().eq(addresses.clone()) {
            let counter = |address| Counter { address, cookie: Cookie::default(), challenged: 0 };
            self.counters = addresses.map(counter).collect();
        }
    }

    pub(super) fn addresses(&self) -> impl Iterator<Item = SocketAddr> {
        self.counters.iter().map(|counter| counter.address)
    }

    /// The sequence of the last request sent.
    pub(super) fn sequence(&self) -> u32 {
        self.sequence
    }

    pub(super) fn send_all(&mut self, report: &Report, seal: Seal<'_>, context: &mut Context) {
        for index in 0..self.counters.len() {
            self.send(self.counters[index].address, Purpose::Arrive, report, seal, context);
        }
    }

    pub(super) fn send(
        &mut self,
        to: SocketAddr,
        purpose: Purpose,
        report: &Report,
        seal: Seal<'_>,
        context: &mut Context,
    ) {
        self.sequence = self.sequence.saturating_add(1);
        let cookie = self.counters.iter().find(|counter| counter.address == to).map(|counter| counter.cookie);
        let request = Request {
            sequence: self.sequence,
            purpose,
            role: self.role,
            tenant: self.tenant,
            cookie: cookie.unwrap_or_default(),
            report: report.clone(),
        };
        let datagram = seal(&request, &self.capability, &mut context.rng);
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
        if envelope.capability() != self.capability.id {
            return None;
        }
        let counter = self.counters.iter_mut().find(|counter| counter.address == from)?;
        let notice = Notice::open(envelope, &self.capability.secret).ok()?;
        context.clock.observe(context.now, notice.now);
        if let NoticeBody::Challenge { cookie, .. } = notice.body {
            if notice.sequence <= counter.challenged || cookie == counter.cookie {
                return None;
            }
            (counter.cookie, counter.challenged) = (cookie, notice.sequence);
        }
        Some(notice)
    }
}
