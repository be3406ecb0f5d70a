//! How mediators are reached: over UDP, or while that is silent, through a bridge.
//!
//! Silence alone only opens the bridge. Requests then go both ways, and the node counts as bridged once the
//! bridge has brought an answer and UDP has not. So a mediator that is down moves nobody.

mod dialler;
mod lines;
mod silence;

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use rand::{RngExt, rngs::StdRng};

pub use self::lines::{BridgeId, BridgeNews, BridgeOrder};
use self::{dialler::Dialler, lines::Lines, silence::Silence};

const UDP_PATIENCE: Duration = Duration::from_secs(1);
/// The most that is added where UDP has worked. The likelier cause is then a mediator that all have lost at once.
const MORE_PATIENCE: Duration = Duration::from_millis(600);
/// How long UDP that has worked has, after a bridge's answer, to show that the mediator has merely returned.
const HEAD_START: Duration = Duration::from_millis(100);
/// For a bridge to open, and then for each answer through it.
const BRIDGE_PATIENCE: Duration = Duration::from_secs(3);
/// How often a bridged node asks whether UDP is back.
const TRIAL_INTERVAL: Duration = Duration::from_secs(2);
/// How long a bridge is kept after its last use, once UDP or another bridge works.
const LINGER: Duration = Duration::from_secs(3);
/// The same while none does. A host reports at least once a minute.
const IDLE: Duration = Duration::from_secs(70);

/// An address, and the way to it. A mediator sees a node at another endpoint by each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Door {
    pub(super) address: SocketAddr,
    pub(super) bridge: Option<BridgeId>,
}

impl Door {
    pub(super) fn udp(address: SocketAddr) -> Self {
        Self { address, bridge: None }
    }

    pub(super) fn is_bridged(self) -> bool {
        self.bridge.is_some()
    }
}

/// Where one request is to go.
pub(super) struct Ways {
    pub(super) udp: bool,
    pub(super) bridge: Option<BridgeId>,
}

#[derive(Default)]
pub(super) struct Uplink {
    dialler: Dialler,
    pub(super) lines: Lines,
    udp: Silence,
    bridge: Silence,
    /// This node's share of `MORE_PATIENCE`, while UDP is what last worked.
    udp_credit: Option<Duration>,
    udp_is_silent: bool,
    /// When the node counts as bridged, unless UDP answers first.
    bridged_from: Option<Instant>,
    bridged: bool,
    next_trial: Option<Instant>,
    changed: bool,
}

impl Uplink {
    pub(super) fn set_bridges(&mut self, urls: &[String]) {
        self.dialler.set_urls(urls);
        if !self.has_bridges() {
            self.hang_up();
        }
    }

    pub(super) fn has_bridges(&self) -> bool {
        self.dialler.has_urls()
    }

    /// The connection that mediators are reached by, unless that is UDP.
    pub(super) fn bridged(&self) -> Option<BridgeId> {
        self.lines.current().filter(|_| self.bridged)
    }

    /// Says once that the way has changed, so that all who use it can follow.
    pub(super) fn take_change(&mut self) -> bool {
        std::mem::take(&mut self.changed)
    }

    /// Notes a request that a mediator must answer.
    pub(super) fn ask(&mut self, now: Instant, rng: &mut StdRng) -> Ways {
        self.udp_is_silent |= self.udp.ask(now, UDP_PATIENCE + self.udp_credit.unwrap_or_default());
        if !self.udp_is_silent {
            return Ways { udp: true, bridge: None };
        }
        let mute = self.lines.current().filter(|_| self.bridge.ask(now, BRIDGE_PATIENCE));
        if let Some(stuck) = mute.or(self.lines.overdue(now, BRIDGE_PATIENCE)) {
            self.fail(stuck, now, rng);
        }
        if let Some(url) = self.dialler.due(now).filter(|_| self.lines.is_empty()) {
            self.lines.open(url.clone(), now);
        }
        Ways { udp: !self.bridged, bridge: self.lines.current() }
    }

    /// Notes a new, authentic answer from a mediator, or an echo through one.
    pub(super) fn answered(&mut self, by: Option<BridgeId>, now: Instant, rng: &mut StdRng) {
        if by.is_some() && by != self.lines.current() {
            return;
        }
        self.dialler.succeed();
        self.bridge.end();
        if by.is_none() {
            self.udp.end();
            self.udp_credit.get_or_insert_with(|| rng.random_range(Duration::ZERO..MORE_PATIENCE));
            self.udp_is_silent = false;
            self.set_bridged(false);
        } else if self.udp_is_silent && self.udp_credit.is_some() {
            self.bridged_from.get_or_insert(now + HEAD_START);
        } else if self.udp_is_silent {
            self.set_bridged(true);
        }
    }

    fn set_bridged(&mut self, bridged: bool) {
        self.changed |= std::mem::replace(&mut self.bridged, bridged) != bridged;
        (self.bridged_from, self.udp_credit) = (None, self.udp_credit.filter(|_| !bridged));
    }

    /// Says whether to try UDP now.
    pub(super) fn take_trial(&mut self, now: Instant) -> bool {
        let due = self.bridged && self.next_trial <= Some(now);
        if due {
            self.next_trial = Some(now + TRIAL_INTERVAL);
        }
        due
    }

    pub(super) fn next_trial(&self) -> Option<Instant> {
        self.next_trial.filter(|_| self.bridged)
    }

    pub(super) fn opened(&mut self, id: BridgeId, now: Instant) {
        if self.lines.opened(id, now) {
            self.bridge.end();
            self.changed = true;
        }
    }

    /// A gateway is draining. Its connection stays in use until every route is bound on the next.
    pub(super) fn asked_to_move(&mut self, id: BridgeId, now: Instant) {
        if let Some(stuck) = self.lines.overdue(now, BRIDGE_PATIENCE) {
            self.close(stuck);
        }
        if let Some(url) = self.lines.sole(id).and_then(|url| self.dialler.other_than(url, now)) {
            self.lines.open(url, now);
        }
    }

    pub(super) fn fail(&mut self, id: BridgeId, now: Instant, rng: &mut StdRng) {
        if let Some(url) = self.close(id).filter(|_| self.lines.is_empty()) {
            self.dialler.fail(&url, self.udp_credit.is_some(), now, rng);
        }
    }

    /// Returns its URL.
    fn close(&mut self, id: BridgeId) -> Option<String> {
        let (was_current, url) = (self.lines.current() == Some(id), self.lines.close(id));
        if was_current {
            self.bridge.end();
            self.changed |= self.bridged;
            self.set_bridged(self.bridged && self.lines.current().is_some());
        }
        url
    }

    pub(super) fn hang_up(&mut self) {
        self.lines.ids().into_iter().for_each(|id| drop(self.close(id)));
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.first_to_idle().map(|(at, _)| at).into_iter().chain(self.bridged_from).min()
    }

    fn first_to_idle(&self) -> Option<(Instant, BridgeId)> {
        let needed = self.lines.current().filter(|_| self.udp_is_silent);
        self.lines.last_uses().map(|(id, at)| (at + if Some(id) == needed { IDLE } else { LINGER }, id)).min()
    }

    pub(super) fn advance(&mut self, now: Instant) {
        if self.bridged_from.is_some_and(|from| from <= now) {
            self.set_bridged(true);
        }
        while let Some((_, id)) = self.first_to_idle().filter(|(at, _)| *at <= now) {
            self.close(id);
        }
    }
}
