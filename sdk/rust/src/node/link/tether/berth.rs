//! A peer's end of its route at one mediator.

use std::{
    collections::VecDeque,
    net::SocketAddr,
    time::{Duration, Instant},
};

use muster_shared::{
    Timestamp,
    wire::{Advice, Cookie, Purpose, RelayHeader, Report, Route},
};
use rand::RngExt;

use crate::node::{
    context::Context,
    petition::Petition,
    uplink::{BridgeId, Door},
};

const RETRY: Duration = Duration::from_millis(200);
/// So many binds keep that pace, which outlasts loss and the search for a bridge. Then the mediator is down.
const BRISK_TRIES: u32 = 9;
/// Short enough to try both address families and be playing within 3 s of the mediator's return.
const LONGEST_RETRY: Duration = Duration::from_millis(600);
/// While play does not wait for the bind. After an outage a great many peers want one at once.
pub(super) const SLOW_RETRY: Duration = Duration::from_secs(5);
/// After this many unanswered binds, the mediator's other address family is tried.
const TRIES_PER_ADDRESS: u32 = 3;
/// A new key is asked for long before the counter runs out.
const REKEY_AT: u32 = 1 << 31;
/// Several seconds' worth of binds, which no answer takes.
const REMEMBERED: usize = 32;
const PROBE_INTERVAL: Duration = Duration::from_millis(100);
const SLOW_PROBE_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Berth {
    /// Never empty. A bridge is told the first.
    pub(super) addresses: Vec<SocketAddr>,
    /// The one that binds over UDP go to.
    pub(super) address: SocketAddr,
    /// Where this end is bound, until it leaves.
    door: Option<Door>,
    route: Option<Route>,
    counter: u32,
    /// The mediator of the introduction knows this end without a cookie, until it has left.
    introduced: bool,
    /// The sequences last sent here, and the one that the mediator last confirmed.
    asked: VecDeque<u32>,
    confirmed: Option<u32>,
    /// Bindings that answer no later sequence than this are old news.
    settled: u32,
    /// The binds since the last answer, and when the first of them left.
    unanswered: Option<(u32, Instant)>,
    /// The binds since there was last no need of any.
    tries: u32,
    retry: Instant,
    /// The bridge that the last bind relied on.
    way: Option<BridgeId>,
    next_probe: Instant,
    pub(super) advice: Advice,
    pub(super) advised_at: Timestamp,
    /// When there was last a reason to stay bound here.
    pub(super) needed_at: Instant,
    /// When the other peer last probed through here.
    pub(super) probed_at: Option<Instant>,
}

impl Berth {
    /// `like` is an address of a family that is known to work.
    pub(super) fn new(addresses: Vec<SocketAddr>, like: SocketAddr, now: Instant) -> Self {
        let alike = addresses.iter().find(|address| address.is_ipv4() == like.is_ipv4());
        Self {
            address: *alike.unwrap_or(&addresses[0]),
            addresses,
            door: None,
            route: None,
            counter: 0,
            introduced: false,
            asked: VecDeque::new(),
            confirmed: None,
            settled: 0,
            unanswered: None,
            tries: 0,
            retry: now,
            way: None,
            next_probe: now,
            advice: Advice::default(),
            advised_at: Timestamp::default(),
            needed_at: now,
            probed_at: None,
        }
    }

    /// Only the copy of an introduction that came in the route's address family has the route.
    pub(super) fn introduce(&mut self, from: Door, route: Option<Route>) {
        if self.settled == 0 && self.route.is_none() && (route.is_some() || self.door.is_none()) {
            (self.introduced, self.confirmed, self.way) = (true, Some(0), from.bridge);
            self.settle(from, route);
        }
    }

    /// Says whether the binding was news.
    pub(super) fn bound(&mut self, from: Door, sequence: u32, route: Option<Route>) -> bool {
        let is_news = sequence > self.settled;
        if is_news {
            (self.settled, self.confirmed) = (sequence, Some(sequence));
            self.answered(from);
            self.settle(from, route);
        }
        is_news
    }

    fn settle(&mut self, from: Door, route: Option<Route>) {
        if self.route != route {
            self.counter = 0;
        }
        (self.door, self.route) = (Some(from), route);
        self.prefer(from);
    }

    pub(super) fn answered(&mut self, from: Door) {
        self.unanswered = None;
        self.prefer(from);
    }

    fn prefer(&mut self, door: Door) {
        if !door.is_bridged() {
            self.address = door.address;
        }
    }

    /// Says whether the advice was news.
    pub(super) fn advise(&mut self, advice: Advice, at: Timestamp) -> bool {
        let is_newest = at >= self.advised_at;
        self.advised_at = self.advised_at.max(at);
        is_newest && std::mem::replace(&mut self.advice, advice) != advice
    }

    /// Whether this mediator can have written a notice with that sequence. Every mediator has the secret, so
    /// nothing else tells its notice from a copy of another's.
    pub(super) fn knows(&self, sequence: u32) -> bool {
        self.confirmed == Some(sequence) || self.asked.contains(&sequence)
    }

    pub(super) fn is_bound(&self) -> bool {
        self.door.is_some()
    }

    pub(super) fn is_bridged(&self) -> bool {
        self.door.is_some_and(Door::is_bridged)
    }

    pub(super) fn has_route(&self) -> bool {
        self.route.is_some()
    }

    /// Whether several binds have gone unanswered, the first of them `span` ago or more.
    pub(super) fn is_silent(&self, span: Duration, now: Instant) -> bool {
        self.unanswered.is_some_and(|(count, since)| count > 1 && now >= since + span)
    }

    /// Whether its key runs low, or its bridge is gone or no longer the way.
    pub(super) fn needs_repair(&self, context: &Context) -> bool {
        let bridge = self.door.and_then(|door| door.bridge);
        self.counter >= REKEY_AT || (bridge.is_some() && bridge != context.uplink.bridged())
    }

    /// Binds again and again: briskly at first, and then at a pace that depends on whether it is `urgent`.
    pub(super) fn insist(
        &mut self,
        urgent: bool,
        petition: &mut Petition,
        report: &Report,
        context: &mut Context,
    ) {
        let is_put_off = urgent && self.retry > context.now + LONGEST_RETRY;
        if self.retry <= context.now || is_put_off || self.way != context.uplink.bridged() {
            self.tries = self.tries.saturating_add(1);
            self.bind(petition, report, context);
            if !urgent && self.tries > BRISK_TRIES {
                self.retry = context.now + SLOW_RETRY;
            }
        }
        context.reached(self.retry);
    }

    /// No bind is needed for now.
    pub(super) fn rest(&mut self, now: Instant) {
        (self.tries, self.retry) = (0, self.retry.min(now + RETRY));
    }

    pub(super) fn bind(&mut self, petition: &mut Petition, report: &Report, context: &mut Context) {
        let (unanswered, since) = self.unanswered.unwrap_or((0, context.now));
        if unanswered > BRISK_TRIES || (unanswered > 0 && unanswered.is_multiple_of(TRIES_PER_ADDRESS)) {
            let other = self.addresses.iter().find(|address| **address != self.address);
            self.address = *other.unwrap_or(&self.address);
        }
        self.unanswered = Some((unanswered.saturating_add(1), since));
        self.retry = context.now + self.pause(context);
        // A mediator that was left may still hold the key, whose counter is forgotten here.
        let is_spent = self.counter >= REKEY_AT || (self.route.is_none() && !self.introduced);
        let purpose = if is_spent { Purpose::Rekey } else { Purpose::Arrive };
        let ways = context.uplink.ask(context.now, &mut context.rng);
        self.way = context.uplink.bridged();
        if ways.udp {
            self.send(Door::udp(self.address), purpose, petition, report, context);
        }
        // The bridge must not win only because it is the turn of a family that this peer lacks.
        let other = self.addresses.iter().find(|address| **address != self.address);
        if let Some(&other) = other.filter(|_| ways.udp && ways.bridge.is_some()) {
            self.send(Door::udp(other), Purpose::Observe, petition, report, context);
        }
        if ways.bridge.is_some() {
            let door = Door { address: self.addresses[0], bridge: ways.bridge };
            self.send(door, if ways.udp { Purpose::Observe } else { purpose }, petition, report, context);
        }
    }

    /// Every peer loses a mediator at the same moment, and they must not all come back in step.
    fn pause(&self, context: &mut Context) -> Duration {
        match self.tries.saturating_sub(BRISK_TRIES) {
            0 => RETRY,
            late => context.rng.random_range(RETRY..=LONGEST_RETRY.min(RETRY + RETRY / 2 * late)),
        }
    }

    fn send(
        &mut self,
        to: Door,
        purpose: Purpose,
        petition: &mut Petition,
        report: &Report,
        context: &mut Context,
    ) {
        // A recording of a bind without a cookie would be good at the mediator of the introduction.
        let is_stranger = !self.introduced && petition.cookie(to) == Cookie::default();
        self.expect(petition.sequence().saturating_add(1));
        petition.send(to, if is_stranger { Purpose::Observe } else { purpose }, report, context);
    }

    pub(super) fn expect(&mut self, sequence: u32) {
        if self.asked.len() == REMEMBERED {
            self.asked.pop_front();
        }
        self.asked.push_back(sequence);
    }

    /// Stops the mediator from passing on what the other peer may go on sending.
    pub(super) fn leave(&mut self, by: Option<Door>, petition: &mut Petition, context: &mut Context) {
        if let Some(door) = self.door.take().or(by) {
            self.send(door, Purpose::Leave, petition, &Report::default(), context);
            (self.route, self.counter, self.settled) = (None, 0, petition.sequence());
        }
    }

    /// Whoever binds here from now on is a newcomer.
    pub(super) fn forget_introduction(&mut self) {
        self.introduced = false;
    }

    /// Says whether to probe the other peer through here now.
    pub(super) fn wants_probe(&mut self, context: &mut Context) -> bool {
        let is_slow = self.retry > context.now + LONGEST_RETRY;
        let interval = if is_slow { SLOW_PROBE_INTERVAL } else { PROBE_INTERVAL };
        self.has_route() && context.tick(&mut self.next_probe, interval)
    }

    /// Sends `datagram`, whose first bytes are left free for the relay's header.
    pub(super) fn relay(&mut self, mut datagram: Vec<u8>, context: &mut Context) {
        let (Some(route), Some(door), Some(next)) = (&self.route, self.door, self.counter.checked_add(1))
        else {
            return;
        };
        RelayHeader::write(&mut datagram, route.id, &route.key, self.counter);
        self.counter = next;
        context.transmit(door, datagram);
    }
}
