//! When to look for another mediator, and which to take.
//!
//! Each peer chooses for its own direction, and takes only a route that has echoed. It stays bound wherever the
//! other still probes, so two that choose differently play on, and the host then follows the client.

use std::{
    net::SocketAddr,
    ops::Range,
    time::{Duration, Instant},
};

use muster_shared::{Path, Role, wire::Report};
use rand::RngExt;

use super::{HOME, Tether};
use crate::node::context::Context;

/// Lets the home answer first if only a NAT has changed, and spreads those who have lost it together.
const FIRST_WAIT: Range<Duration> = Duration::from_millis(100)..Duration::from_millis(400);
/// While play goes on, the first standby has this long alone, so that both peers take the same.
const FIRST_CHOICE: Duration = Duration::from_secs(1);
/// A home that leaves renewals unanswered for this long is given up.
const LAPSE: Duration = Duration::from_secs(2);
/// Three times the pause between the probes of a route in use.
const UNUSED: Duration = Duration::from_millis(1500);

/// How the link's paths stand.
#[derive(Clone, Copy)]
pub(in crate::node::link) struct Plight {
    /// The kind of the path in use, if it is working.
    pub(in crate::node::link) working: Option<Path>,
    pub(in crate::node::link) stranded: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reason {
    /// No path works.
    Stranded,
    /// The home says to leave.
    Sent,
    /// The home does not renew the grant of a pair that plays without it.
    Lapsed,
}

#[derive(Clone, Copy)]
pub(super) struct Search {
    reason: Reason,
    from: Instant,
}

impl Tether {
    /// Binds where there is reason to, and leaves where there no longer is.
    pub(super) fn search(&mut self, plight: Plight, report: &Report, context: &mut Context) {
        let is_direct = plight.working.is_some_and(|path| path < Path::Relay);
        self.review(plight, is_direct, context);
        // No echo can prove a route that is not in use.
        let accepts = |index: &usize| {
            let berth = &self.berths[*index];
            self.is_sought(*index, context.now) && berth.is_bound() && !berth.advice.leave
        };
        if is_direct && let Some(index) = (HOME + 1..self.berths.len()).find(accepts) {
            self.move_to(index, context);
        }
        if let Some(Search { from, .. }) = self.search {
            context.reached(from);
            context.reached(from + FIRST_CHOICE);
        }
        for index in HOME + 1..self.berths.len() {
            let (is_sought, berth) = (self.is_sought(index, context.now), &mut self.berths[index]);
            if is_sought {
                berth.needed_at = context.now;
            } else if berth.is_bound() && context.reached(berth.needed_at + UNUSED) {
                berth.leave(None, &mut self.petition, context);
                berth.forget_introduction();
            }
            match is_sought || berth.needs_repair(context) {
                true => berth.insist(plight.stranded, &mut self.petition, report, context),
                false => berth.rest(context.now),
            }
        }
    }

    fn review(&mut self, plight: Plight, is_direct: bool, context: &mut Context) {
        let home = &self.berths[HOME];
        let reasons = [
            (plight.stranded, Reason::Stranded),
            (plight.working.is_some() && home.advice.leave, Reason::Sent),
            (is_direct && home.is_silent(LAPSE, context.now), Reason::Lapsed),
        ];
        let reason =
            reasons.into_iter().find(|(holds, _)| *holds && self.berths.len() > 1).map(|(_, why)| why);
        if reason != self.search.map(|search| search.reason) {
            self.search = reason.map(|reason| {
                let wait = (reason == Reason::Stranded).then(|| context.rng.random_range(FIRST_WAIT));
                Search { reason, from: context.now + wait.unwrap_or_default() }
            });
        }
    }

    pub(super) fn is_sought(&self, index: usize, now: Instant) -> bool {
        let Some(Search { reason, from }) = self.search.filter(|_| index != HOME) else { return false };
        match reason {
            Reason::Stranded => now >= from,
            Reason::Sent if index > self.berths[HOME].advice.standbys.iter().count() => false,
            Reason::Sent | Reason::Lapsed => index == HOME + 1 || now >= from + FIRST_CHOICE,
        }
    }

    /// Whether an echo through that mediator would make it the home.
    fn would_take(&self, index: usize, now: Instant) -> bool {
        let is_used = |index: usize| self.berths[index].probed_at.is_some_and(|at| now < at + UNUSED / 2);
        let follows = self.petition.role() == Role::Host && is_used(index) && !is_used(HOME);
        let is_stranded = self.search.is_some_and(|search| search.reason == Reason::Stranded);
        let berth = &self.berths[index];
        berth.has_route() && (self.is_sought(index, now) || follows) && (is_stranded || !berth.advice.leave)
    }

    /// A mediator other than the home to probe the other peer through now.
    pub(in crate::node::link) fn next_trial(&mut self, context: &mut Context) -> Option<SocketAddr> {
        let count = self.berths.len();
        let is_due =
            |&index: &usize| self.would_take(index, context.now) && self.berths[index].wants_probe(context);
        let index = (HOME + 1..count).find(is_due)?;
        Some(self.berths[index].addresses[0])
    }

    /// Takes in that the other peer's probe came through `mediator`.
    pub(in crate::node::link) fn probed(&mut self, mediator: SocketAddr, now: Instant) {
        if let Some(berth) = self.find(mediator).map(|index| &mut self.berths[index]) {
            (berth.probed_at, berth.needed_at) = (Some(now), now);
        }
    }

    /// Takes in that an own probe was echoed through `mediator`, and says whether that has become the home.
    pub(in crate::node::link) fn echoed(&mut self, mediator: SocketAddr, context: &mut Context) -> bool {
        let index = self.find(mediator).filter(|&index| index != HOME && self.would_take(index, context.now));
        index.inspect(|&index| self.move_to(index, context)).is_some()
    }

    fn move_to(&mut self, index: usize, context: &mut Context) {
        self.berths[..=index].rotate_right(1);
        // Each gets time to be used by a peer that is yet to move.
        (self.berths[HOME].probed_at, self.berths[HOME + 1].needed_at) = (Some(context.now), context.now);
        self.search = None;
        self.petition.set_mediator(&self.berths[HOME].addresses);
        self.arrange(context);
    }
}
