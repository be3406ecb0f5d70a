//! The relay: grants, routes and forwarding. A route needs nothing of the attempt that led to it.
//!
//! All its memory is reserved at the start and touched only as it is used, so no datagram allocates.

mod bind;
mod bucket;
mod forward;
mod grant;
mod passes;
mod registry;
mod route;
mod table;

use std::net::SocketAddr;

use ahash::RandomState;
use muster_shared::{
    Capability, KeyRing, RelayPolicy, Role, TenantId, Timestamp,
    wire::{Route, RouteKey},
};

pub(super) use self::{bind::bind, passes::Passes};
use self::{
    bucket::Bucket,
    grant::{Pair, Seal},
    registry::Registry,
    route::{End, Hot},
    table::{Holder, Slot, Table},
};
use super::{Counters, Link, Settings, endpoints::Endpoint};

/// How many of the machine's own addresses, which a wildcard listener learns as they are used, have routes.
const LOCAL_ADDRESSES: u16 = 1024;

/// This worker's part of one tenant's quota.
struct Allowance {
    bytes_per_s: u32,
    bucket: Bucket,
}

/// The routes of all one engine's shards.
pub(super) struct Relay {
    seal: Seal,
    table: Table,
    locals: Registry<SocketAddr, ()>,
    tenants: Registry<TenantId, Allowance>,
    workers: u64,
}

impl Relay {
    pub(super) fn new(settings: &Settings, hasher: RandomState) -> Self {
        Self {
            seal: Seal::new(&settings.grant_keys),
            table: Table::new(settings.max_routes, hasher),
            locals: Registry::new(LOCAL_ADDRESSES),
            tenants: Registry::new(settings.max_routes.try_into().unwrap_or(u16::MAX)),
            workers: settings.workers as u64,
        }
    }

    pub(super) fn set_keys(&mut self, keys: &KeyRing) {
        self.seal = Seal::new(keys);
    }

    pub(super) fn next_deadline(&self) -> Option<Timestamp> {
        self.table.next_deadline()
    }

    /// Looks at one route whose timer is due, and says whether there was one.
    pub(super) fn expire_one(&mut self, now: Timestamp, counters: &mut Counters) -> bool {
        let Some(slot) = self.table.pop_due(now) else { return false };
        match self.table.hot(slot).time_left(now) {
            Some(left) => self.table.look_again(slot, now + left, now),
            None => {
                self.unbind(slot);
                self.tenants.release(self.table.hot(slot).tenant);
                self.table.remove(slot);
                counters.routes -= 1;
            }
        }
        true
    }

    /// A route that has idled out loses its ends here, even if its timer is late.
    fn find(&mut self, pair: &Pair, now: Timestamp) -> Option<Slot> {
        let slot = self.table.find(pair.attempt)?;
        if self.table.hot(slot).time_left(now).is_none() {
            self.unbind(slot);
        }
        Some(slot)
    }

    fn find_or_open(&mut self, pair: &Pair, now: Timestamp, counters: &mut Counters) -> Option<Slot> {
        let slot = self.find(pair, now).or_else(|| self.open(pair, now));
        counters.routes = self.table.len();
        counters.routes_refused += u64::from(slot.is_none());
        slot
    }

    fn open(&mut self, pair: &Pair, now: Timestamp) -> Option<Slot> {
        if self.table.is_full() {
            return None;
        }
        let allowance = Allowance { bytes_per_s: self.tenant_share(pair), bucket: Bucket::full(now) };
        let tenant = self.tenants.acquire(pair.tenant, allowance)?;
        let forwards = pair.terms.policy != RelayPolicy::Never;
        let hot = Hot::new(pair.attempt.shard(), forwards, pair.terms.route_bytes_per_s, tenant, now);
        Some(self.table.insert(pair.attempt, hot, now))
    }

    /// Only an introduction does this: a grant's terms may be older than the operator's settings.
    fn adopt_tenant_quota(&mut self, slot: Slot, pair: &Pair) {
        self.tenants.value_mut(self.table.hot(slot).tenant).bytes_per_s = self.tenant_share(pair);
    }

    /// No core forwards more than the largest share.
    fn tenant_share(&self, pair: &Pair) -> u32 {
        pair.terms.tenant_bytes_per_s.div_ceil(self.workers).try_into().unwrap_or(u32::MAX)
    }

    /// Records where an end is. With a key, it also starts that end's counters anew.
    fn attach(
        &mut self,
        end: End,
        capability: &Capability,
        at: Endpoint,
        key: Option<RouteKey>,
        now: Timestamp,
    ) -> Option<()> {
        let local = self.locals.acquire(at.link.local, ())?;
        let hot = self.table.hot_mut(end.slot);
        if let Some((_, former)) = hot.place(end.role) {
            self.locals.release(former);
        }
        hot.bind(end.role, at.link.peer, local, key, now);
        let binds = self.table.holder(end).map(|holder| holder.binds).unwrap_or_default();
        *self.table.holder_mut(end) =
            Some(Holder { capability: capability.clone(), sequence: at.sequence, binds });
        Some(())
    }

    fn leave(&mut self, end: End, sequence: u32) {
        if let Some(holder) = self.table.holder_mut(end) {
            holder.sequence = sequence;
            self.table.hot_mut(end.slot).leave(end.role);
        }
    }

    fn allows_bind(&mut self, end: End, now: Timestamp) -> bool {
        self.table.holder_mut(end).as_mut().is_none_or(|holder| holder.binds.allows(now))
    }

    fn unbind(&mut self, slot: Slot) {
        for &role in Role::ALL {
            if let Some((_, local)) = self.table.hot(slot).place(role) {
                self.locals.release(local);
            }
            self.table.hot_mut(slot).unbind(role);
            *self.table.holder_mut(End { slot, role }) = None;
        }
    }

    /// Who is bound at an end, and where.
    fn bound(&self, end: End) -> Option<(&Capability, Endpoint)> {
        let (peer, local) = self.table.hot(end.slot).place(end.role)?;
        let Holder { capability, sequence, .. } = self.table.holder(end)?;
        Some((
            capability,
            Endpoint { link: Link { peer, local: self.locals.key(local) }, sequence: *sequence },
        ))
    }

    /// What a bound end is told, if its route forwards.
    fn route(&self, end: End) -> Option<Route> {
        let hot = self.table.hot(end.slot);
        hot.forwards().then(|| Route { id: end.id(hot.shard), key: hot.key(end.role).clone() })
    }
}
