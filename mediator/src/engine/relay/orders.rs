//! Cuts and new terms: what the API orders for pairs that are already running.

use muster_shared::{
    Outcome, Role, TenantId, Timestamp,
    control::{Cutoff, RelayTerms},
    wire::NoticeBody,
};

use super::{
    Relay,
    grant::Pair,
    herald,
    route::End,
    table::{Slot, State},
    tenants::Service,
};
use crate::engine::{Counters, SENDS_PER_EXPIRY, context::Context};

/// Takes some tens of microseconds, and passes a million routes in under 250 batches.
const SWEPT_PER_CALL: usize = 4096;

/// Whether a pair may still be served.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::engine) enum Standing {
    Good,
    Cut(Outcome),
    /// It may have been cut; there was no room to remember.
    Doubted,
}

impl Standing {
    /// What an attempt of this standing ends with.
    pub(in crate::engine) const fn refusal(self) -> Option<Outcome> {
        match self {
            Self::Good => None,
            Self::Cut(outcome) => Some(outcome),
            Self::Doubted => Some(Outcome::Overloaded),
        }
    }
}

/// A round of the table that brings each route in line with its tenant. A new order extends it to a whole
/// round from where it is, so that orders in quick succession starve no part of the table.
#[derive(Default)]
pub(super) struct Sweep {
    next: usize,
    left: usize,
    /// How many slots the round has. Later ones were opened under the order.
    slots: usize,
}

impl Relay {
    pub(in crate::engine) fn cut(&mut self, mut cut: Cutoff, now: Timestamp, counters: &mut Counters) {
        // Peers would ignore this word.
        if cut.outcome == Outcome::Connected {
            cut.outcome = Outcome::Closed;
        }
        let Some(number) = self.place_of(cut.tenant, now) else { return };
        if cut.session.is_some() || cut.subject.is_some() {
            counters.cuts_blurred += u64::from(!self.cuts.remember(cut, number, &mut self.tenants, now));
            self.table.cut_kin(number, &cut);
        } else if self.tenants.get(number).cut.is_none_or(|known| known.at < cut.at) {
            self.tenants.get_mut(number).cut = Some(cut);
            self.start_sweep(number);
        }
    }

    pub(in crate::engine) fn set_terms(&mut self, tenant: TenantId, terms: RelayTerms, now: Timestamp) {
        let Some(number) = self.place_of(tenant, now) else { return };
        self.tenants.get_mut(number).named_at = now;
        if self.tenants.get_mut(number).terms.replace(terms) != Some(terms) {
            self.tenants.set_rate(number, terms);
            self.start_sweep(number);
        }
    }

    pub(in crate::engine) fn standing(&mut self, pair: &Pair, now: Timestamp) -> Standing {
        let Some(number) = self.tenants.number(pair.tenant, now) else { return Standing::Doubted };
        let (tenant, origin) = (self.tenants.get(number), &pair.origin);
        let whole = tenant.cut.filter(|cut| origin.is_within(cut)).map(|cut| cut.outcome);
        if let Some(outcome) = whole.or_else(|| self.cuts.outcome(tenant, origin, now)) {
            return Standing::Cut(outcome);
        }
        if !self.cuts.doubts(tenant, origin, now) {
            return Standing::Good;
        }
        // Every cut has visited the routes that are held, so those are beyond doubt.
        match self.table.find(pair.attempt).map(|slot| self.table.state(slot)) {
            Some(State::Live) => Standing::Good,
            Some(State::Cut(outcome)) => Standing::Cut(outcome),
            Some(State::Free) | None => Standing::Doubted,
        }
    }

    pub(in crate::engine) fn service(&self, pair: &Pair) -> Service {
        Service::new(pair.terms.policy, self.tenants.terms(pair.tenant))
    }

    pub(super) fn has_orders(&self) -> bool {
        self.sweep.left > 0 || self.table.has_untold()
    }

    /// Brings one route in line with its tenant's cut and terms.
    pub(super) fn conform(&mut self, slot: Slot) {
        let tenant = self.tenants.get(self.table.hot(slot).tenant);
        if let Some(cut) = &tenant.cut {
            self.table.cut_if_within(slot, cut);
        }
        if let Some(terms) = tenant.terms.filter(|_| self.table.state(slot) == State::Live) {
            let forwards = Service::new(terms.policy, None).forwards;
            self.table.hot_mut(slot).set_terms(forwards, terms.route_bytes_per_s);
        }
    }

    /// Only an order makes room, since that takes a search. A tenant without room is served nothing.
    fn place_of(&mut self, tenant: TenantId, now: Timestamp) -> Option<u16> {
        self.tenants.number(tenant, now).or_else(|| {
            self.cuts.forget_some(&mut self.tenants, now);
            self.tenants.replace_dormant(tenant, now)
        })
    }

    fn start_sweep(&mut self, tenant: u16) {
        if self.tenants.get(tenant).has_had_routes {
            (self.sweep.left, self.sweep.slots) = (self.table.slots(), self.table.slots());
        }
    }

    fn sweep_some(&mut self) {
        for _ in 0..self.sweep.left.min(SWEPT_PER_CALL) {
            let slot = if self.sweep.next < self.sweep.slots { self.sweep.next } else { 0 };
            self.conform(Slot(slot as u32));
            (self.sweep.next, self.sweep.left) = (slot + 1, self.sweep.left - 1);
        }
    }
}

/// Does a slice of what orders have left to do: the sweep, and telling peers of cuts or else of standbys.
pub(in crate::engine) fn follow_orders(cx: &mut Context<'_>) {
    cx.resources.relay.sweep_some();
    if !cx.resources.relay.table.has_untold() {
        return herald::advise(cx);
    }
    for _ in 0..SENDS_PER_EXPIRY / Role::ALL.len() {
        let Some((slot, outcome)) = cx.resources.relay.table.pop_untold() else { break };
        cx.resources.counters.routes_cut += 1;
        for &role in Role::ALL {
            if let Some((capability, endpoint)) = cx.resources.relay.listener(End { slot, role }, cx.now) {
                cx.notify(&capability, endpoint, NoticeBody::Ended(outcome));
            }
        }
    }
}
