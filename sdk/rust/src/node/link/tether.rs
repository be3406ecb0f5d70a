//! A peer's hold on the mediator after the introduction: its grant, and its end of the relay route.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use muster_shared::wire::{Binding, Envelope, Notice, NoticeBody, Purpose, RelayHeader, Report, Route};
use rand::RngExt;

use crate::node::{
    context::Context,
    petition::{Petition, Warrant},
    uplink::BRIDGE,
};

const RETRY: Duration = Duration::from_millis(200);
/// So many binds keep that pace, which outlasts loss and the search for a bridge. Then the mediator is down.
const BRISK_TRIES: u32 = 9;
/// Short enough to try both address families and be playing within 3 s of the mediator's return.
const LONGEST_RETRY: Duration = Duration::from_millis(600);
/// Renewals are not urgent, and after an outage a great many peers want one at once.
const RENEWAL_RETRY: Duration = Duration::from_secs(5);
/// After this many unanswered binds, the mediator's other address family is tried.
const TRIES_PER_ADDRESS: u32 = 3;
/// A new key is asked for long before the counter runs out.
const REKEY_AT: u32 = 1 << 31;

pub(super) struct Tether {
    pub(super) petition: Petition,
    /// The mediator's UDP address that binds go to.
    address: SocketAddr,
    /// The route, and the address that it was bound at.
    route: Option<(Route, SocketAddr)>,
    /// The connection to a bridge that this end is bound on, unless it is bound over UDP.
    connection: Option<u32>,
    counter: u32,
    /// Bindings that answer an earlier sequence than this are old news.
    bound: u32,
    unanswered: u32,
    retry: Instant,
    renew_at: Instant,
}

impl Tether {
    pub(super) fn new(punch: &Petition, from: SocketAddr, binding: Binding, context: &Context) -> Self {
        let petition = punch.under(Warrant::Grant(Box::new(binding.grant.clone())));
        let (now, address) = (context.now, petition.addresses().next().unwrap_or(from));
        let mut tether = Self {
            address,
            petition,
            connection: None,
            route: None,
            counter: 0,
            bound: 0,
            unanswered: 0,
            retry: now,
            renew_at: now,
        };
        tether.adopt(from, binding, context);
        tether
    }

    /// Takes the route from a repeated introduction: only the one in the route's address family has it.
    pub(super) fn introduced_again(&mut self, from: SocketAddr, binding: Binding, context: &Context) {
        if self.bound == 0 && self.route.is_none() && binding.route.is_some() {
            self.adopt(from, binding, context);
        }
    }

    fn adopt(&mut self, from: SocketAddr, binding: Binding, context: &Context) {
        self.renew_at = context.now
            + binding.grant.expires_at.since(context.service_now()).div_f32(2.0).max(RENEWAL_RETRY);
        self.petition.warrant = Warrant::Grant(Box::new(binding.grant));
        if self.route.as_ref().map(|(route, _)| route) != binding.route.as_ref() {
            self.counter = 0;
        }
        self.route = binding.route.map(|route| (route, from));
        self.connection = (from == BRIDGE).then(|| context.uplink.connection());
        self.prefer(from);
    }

    fn prefer(&mut self, address: SocketAddr) {
        if address != BRIDGE {
            self.address = address;
        }
    }

    pub(super) fn is_bridged(&self) -> bool {
        self.connection.is_some()
    }

    pub(super) fn has_route(&self) -> bool {
        self.route.is_some()
    }

    pub(super) fn is_mediator(&self, address: SocketAddr) -> bool {
        address == BRIDGE || self.petition.addresses().any(|known| known == address)
    }

    /// Binds while the link is `stranded` without a working path, when the grant or the key runs low, and to
    /// leave a bridge that is gone or no longer needed.
    pub(super) fn poll(&mut self, stranded: bool, report: &Report, context: &mut Context) {
        let misplaced = self.is_bridged() && self.connection != context.uplink.bridged();
        let urgent = stranded || misplaced || self.counter >= REKEY_AT;
        if (urgent && self.retry <= context.now) || context.tick(&mut self.renew_at, RENEWAL_RETRY) {
            self.bind(report, context);
        }
        if urgent {
            context.reached(self.retry);
        }
        self.petition.try_udp(context);
        if let Some(trial) = context.uplink.next_trial() {
            context.reached(trial);
        }
    }

    pub(super) fn bind(&mut self, report: &Report, context: &mut Context) {
        if self.unanswered > BRISK_TRIES
            || (self.unanswered > 0 && self.unanswered.is_multiple_of(TRIES_PER_ADDRESS))
        {
            let other = self.petition.addresses().find(|address| *address != self.address);
            self.address = other.unwrap_or(self.address);
        }
        self.unanswered = self.unanswered.saturating_add(1);
        self.retry = context.now + self.pause(context);
        let purpose = if self.counter >= REKEY_AT { Purpose::Rekey } else { Purpose::Arrive };
        self.petition.ask(Some(self.address), purpose, report, context);
    }

    /// Every peer loses a mediator at the same moment, and they must not all come back in step.
    fn pause(&self, context: &mut Context) -> Duration {
        match self.unanswered.saturating_sub(BRISK_TRIES) {
            0 => RETRY,
            late => context.rng.random_range(RETRY..=LONGEST_RETRY.min(RETRY + RETRY / 2 * late)),
        }
    }

    /// Stops the relay from passing on what the other peer may go on sending.
    pub(super) fn leave(&mut self, context: &mut Context) {
        if let Some((_, address)) = self.route.take() {
            self.petition.send(address, Purpose::Leave, &Report::default(), context);
        }
    }

    /// Returns any notice but a challenge or a binding, which are dealt with here.
    pub(super) fn receive(
        &mut self,
        from: SocketAddr,
        envelope: &Envelope<'_>,
        report: &Report,
        context: &mut Context,
    ) -> Option<Notice> {
        let notice = self.petition.open(from, envelope, context)?;
        match notice.body {
            NoticeBody::Challenge { .. } => {
                self.prefer(from);
                self.unanswered = 0;
                self.bind(report, context);
            }
            NoticeBody::Bound(binding) if notice.sequence > self.bound => {
                (self.bound, self.unanswered) = (notice.sequence, 0);
                self.adopt(from, binding, context);
            }
            NoticeBody::Bound(_) => {}
            _ => return Some(notice),
        }
        None
    }

    /// Sends `datagram`, whose first bytes are left free for the relay's header.
    pub(super) fn relay(&mut self, mut datagram: Vec<u8>, context: &mut Context) {
        let (Some((route, address)), Some(next)) = (&self.route, self.counter.checked_add(1)) else { return };
        RelayHeader::write(&mut datagram, route.id, &route.key, self.counter);
        self.counter = next;
        context.transmit(*address, datagram);
    }
}
