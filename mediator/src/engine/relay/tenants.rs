//! What a worker keeps for each tenant. Its terms, its cut and its count of bytes outlast its routes, until
//! another tenant needs its place.

use std::collections::HashMap;

use ahash::RandomState;
use muster_shared::{
    RelayPolicy, TenantId, Timestamp,
    control::{Cutoff, RelayTerms},
};
use serde::{Deserialize, Serialize};

use super::{bucket::Bucket, cuts::KEPT};
use crate::engine::DropReason;

/// This worker's part of one tenant's quota: all that forwarding touches of a tenant, in one cache line.
#[repr(align(32))]
pub(super) struct Allowance {
    bytes_per_s: u32,
    bucket: Bucket,
    relayed_bytes: u64,
}

impl Allowance {
    fn new(now: Timestamp) -> Self {
        Self { bytes_per_s: 0, bucket: Bucket::full(now), relayed_bytes: 0 }
    }

    #[inline]
    pub(super) fn charge(&mut self, bytes: u32, now: Timestamp) -> Result<(), DropReason> {
        if self.bytes_per_s != 0 {
            self.bucket.refill(self.bytes_per_s, now);
            self.bucket = self.bucket.less(bytes, self.bytes_per_s).ok_or(DropReason::TenantQuota)?;
        }
        self.relayed_bytes += u64::from(bytes);
        Ok(())
    }
}

pub(super) struct Tenant {
    pub(super) id: TenantId,
    /// What the API last set. Until it has, each pair has the terms in its grant.
    pub(super) terms: Option<RelayTerms>,
    /// The latest cut of the whole tenant, which covers all earlier ones.
    pub(super) cut: Option<Cutoff>,
    /// How many of the remembered cuts are its own.
    pub(super) cuts_held: usize,
    /// Until when a cut of its own that found no room may matter.
    pub(super) doubted_until: Timestamp,
    pub(super) has_had_routes: bool,
    pub(super) routes: usize,
    /// When it was added, or the API last sent its terms.
    pub(super) named_at: Timestamp,
}

impl Tenant {
    const fn new(id: TenantId, now: Timestamp) -> Self {
        let doubted_until = Timestamp(0);
        Self {
            id,
            terms: None,
            cut: None,
            cuts_held: 0,
            doubted_until,
            has_had_routes: false,
            routes: 0,
            named_at: now,
        }
    }

    /// Whether nothing refers to it, and every grant from before its terms and its cuts has expired.
    fn is_dormant(&self, now: Timestamp) -> bool {
        let last_order = self.cut.map_or(self.named_at, |cut| cut.at.max(self.named_at));
        self.routes == 0 && self.cuts_held == 0 && now >= self.doubted_until.max(last_order + KEPT)
    }
}

/// What the relay does for one pair now.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Service {
    pub(super) forwards: bool,
    pub(in crate::engine) hides_addresses: bool,
}

impl Service {
    /// The stricter of the pair's own policy and the tenant's present one decides.
    pub(super) fn new(promised: RelayPolicy, present: Option<RelayTerms>) -> Self {
        let policy = present.map_or(promised, |terms| terms.policy);
        Self {
            forwards: ![promised, policy].contains(&RelayPolicy::Never),
            hides_addresses: [promised, policy].contains(&RelayPolicy::Always),
        }
    }
}

pub(super) struct Tenants {
    numbers: HashMap<TenantId, u16, RandomState>,
    allowances: Vec<Allowance>,
    tenants: Vec<Tenant>,
    most: usize,
    workers: u64,
}

impl Tenants {
    pub(super) fn new(most: u16, workers: usize, hasher: RandomState) -> Self {
        let most = most.into();
        Self {
            numbers: HashMap::with_capacity_and_hasher(most, hasher),
            allowances: Vec::with_capacity(most),
            tenants: Vec::with_capacity(most),
            most,
            workers: workers as u64,
        }
    }

    pub(super) fn terms(&self, id: TenantId) -> Option<RelayTerms> {
        self.get(*self.numbers.get(&id)?).terms
    }

    /// The number of a tenant, which is added if it is new; `None` if there is no room.
    pub(super) fn number(&mut self, id: TenantId, now: Timestamp) -> Option<u16> {
        self.numbers.get(&id).copied().or_else(|| (self.tenants.len() < self.most).then(|| self.add(id, now)))
    }

    /// Gives a tenant that found no room the number of the one that has been dormant longest.
    pub(super) fn replace_dormant(&mut self, id: TenantId, now: Timestamp) -> Option<u16> {
        let dormant = (0..).zip(&mut self.tenants).filter(|(_, tenant)| tenant.is_dormant(now));
        let (number, tenant) = dormant.min_by_key(|(_, tenant)| tenant.named_at)?;
        self.numbers.remove(&tenant.id);
        self.numbers.insert(id, number);
        *tenant = Tenant::new(id, now);
        *self.allowance(number) = Allowance::new(now);
        Some(number)
    }

    pub(super) fn get(&self, number: u16) -> &Tenant {
        &self.tenants[usize::from(number)]
    }

    pub(super) fn get_mut(&mut self, number: u16) -> &mut Tenant {
        &mut self.tenants[usize::from(number)]
    }

    #[inline]
    pub(super) fn allowance(&mut self, number: u16) -> &mut Allowance {
        &mut self.allowances[usize::from(number)]
    }

    /// Takes the tenant's rate from what the API has set, or else from `offered`.
    pub(super) fn set_rate(&mut self, number: u16, offered: RelayTerms) {
        let total = self.get(number).terms.unwrap_or(offered).tenant_bytes_per_s;
        // No core forwards more than the largest share.
        self.allowance(number).bytes_per_s = total.div_ceil(self.workers).try_into().unwrap_or(u32::MAX);
    }

    pub(super) fn relayed_bytes(&self) -> impl Iterator<Item = (TenantId, u64)> {
        self.tenants.iter().zip(&self.allowances).map(|(tenant, used)| (tenant.id, used.relayed_bytes))
    }

    fn add(&mut self, id: TenantId, now: Timestamp) -> u16 {
        let number = self.tenants.len() as u16;
        self.numbers.insert(id, number);
        self.allowances.push(Allowance::new(now));
        self.tenants.push(Tenant::new(id, now));
        number
    }
}

/// What one worker kept for a tenant.
#[derive(Serialize, Deserialize)]
pub(super) struct SavedTenant {
    id: TenantId,
    terms: Option<RelayTerms>,
    cut: Option<Cutoff>,
    doubted_until: Timestamp,
    has_had_routes: bool,
    /// Of all workers together.
    bytes_per_s: u64,
    bucket: Bucket,
    relayed_bytes: u64,
}

impl Tenants {
    /// In the order of their numbers.
    pub(super) fn save(&self) -> Vec<SavedTenant> {
        let save = |(tenant, allowance): (&Tenant, &Allowance)| SavedTenant {
            id: tenant.id,
            terms: tenant.terms,
            cut: tenant.cut,
            doubted_until: tenant.doubted_until,
            has_had_routes: tenant.has_had_routes,
            bytes_per_s: u64::from(allowance.bytes_per_s) * self.workers,
            bucket: allowance.bucket,
            relayed_bytes: allowance.relayed_bytes,
        };
        self.tenants.iter().zip(&self.allowances).map(save).collect()
    }

    /// Merges in one worker's view, and returns the tenant's number; `None` if there is no room. This worker
    /// takes that one's bucket if it `follows` it, and its count of bytes if it `counts` for it.
    pub(super) fn restore(
        &mut self,
        saved: &SavedTenant,
        follows: bool,
        counts: bool,
        now: Timestamp,
    ) -> Option<u16> {
        let number = self.number(saved.id, now)?;
        let tenant = self.get_mut(number);
        tenant.terms = tenant.terms.or(saved.terms);
        tenant.cut = tenant.cut.or(saved.cut);
        tenant.doubted_until = tenant.doubted_until.max(saved.doubted_until);
        let sets_rate = !tenant.has_had_routes || (follows && saved.has_had_routes);
        tenant.has_had_routes |= saved.has_had_routes;
        if sets_rate {
            self.set_rate(
                number,
                RelayTerms { tenant_bytes_per_s: saved.bytes_per_s, ..RelayTerms::default() },
            );
        }
        let allowance = self.allowance(number);
        if follows {
            allowance.bucket = saved.bucket;
        }
        if counts {
            allowance.relayed_bytes = allowance.relayed_bytes.saturating_add(saved.relayed_bytes);
        }
        Some(number)
    }
}
