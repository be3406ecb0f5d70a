//! The revocations in force.

use std::time::Duration;

use ahash::{AHashMap, AHashSet};
use muster_shared::{Subject, TenantId, Timestamp};
use parking_lot::{Mutex, RwLock};
use serde::{Deserialize, Serialize};

use super::LONGEST_CREDENTIAL;
use crate::journal::Journalled;

pub(super) const MOST_PER_TENANT: usize = 100_000;
/// Covers the leeway of a JWT's `iat`.
const MARGIN: Duration = Duration::from_secs(3600);
const TICK: Duration = Duration::from_millis(1);

/// All that is known of one player's revocations, as the disk and the fleet have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Revoked {
    pub(crate) tenant: TenantId,
    pub(crate) subject: Subject,
    #[serde(flatten)]
    pub(crate) record: Record,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Record {
    /// Whatever was vouched for at this time or before is void.
    #[serde(rename = "revoked_at_ms")]
    pub(crate) revoked_at: Timestamp,
    #[serde(rename = "suspended_until_ms")]
    pub(super) suspended_until: Option<Timestamp>,
    /// When the suspension was last set or lifted.
    #[serde(rename = "decided_at_ms", default)]
    decided_at: Timestamp,
    /// The end of the longest suspension, whose lifting must be remembered while any copy could bring it back.
    #[serde(rename = "longest_until_ms", default)]
    longest_until: Timestamp,
}

impl Record {
    pub(super) fn suspension(&self, now: Timestamp) -> Option<Timestamp> {
        self.suspended_until.filter(|&until| now < until)
    }

    /// The first time that this revocation spares, even if the clock has not moved on.
    pub(super) fn next(&self, now: Timestamp) -> Timestamp {
        now.max(self.revoked_at + TICK)
    }

    /// When it has nothing left to void.
    pub(crate) fn kept_until(&self) -> Timestamp {
        let longest = self.longest_until.max(self.suspended_until.unwrap_or_default());
        longest.max(self.revoked_at + LONGEST_CREDENTIAL + MARGIN)
    }

    /// Gives the same in any order: the latest revocation, and the latest word on the suspension.
    pub(crate) fn merged(self, other: Self) -> Self {
        let word = |record: Self| (record.decided_at, record.suspended_until);
        let (decided_at, suspended_until) = word(self).max(word(other));
        let revoked_at = self.revoked_at.max(other.revoked_at);
        let longest_until = self.longest_until.max(other.longest_until);
        Self { revoked_at, suspended_until, decided_at, longest_until }
    }

    fn decide(&mut self, until: Option<Timestamp>, now: Timestamp) {
        self.longest_until = self.longest_until.max(until.max(self.suspended_until).unwrap_or_default());
        (self.suspended_until, self.decided_at) = (until, now.max(self.decided_at + TICK));
    }
}

#[derive(Default)]
pub(super) struct Table {
    tenants: RwLock<AHashMap<TenantId, AHashMap<Subject, Record>>>,
    unsaved: Mutex<AHashSet<(TenantId, Subject)>>,
}

impl Table {
    pub(super) fn get(&self, tenant: TenantId, subject: Subject) -> Option<Record> {
        self.tenants.read().get(&tenant)?.get(&subject).copied()
    }

    /// Without `suspension`, one that is running goes on. Gives nothing if the tenant's table is full.
    pub(super) fn revoke(
        &self,
        tenant: TenantId,
        subject: Subject,
        suspension: Option<Duration>,
        now: Timestamp,
    ) -> Option<Record> {
        let mut tenants = self.tenants.write();
        let records = tenants.entry(tenant).or_default();
        if records.len() >= MOST_PER_TENANT && !records.contains_key(&subject) {
            return None;
        }
        let record = records.entry(subject).or_default();
        record.revoked_at = record.next(now);
        if let Some(length) = suspension {
            record.decide(Some(now + length), now);
        }
        self.unsaved.lock().insert((tenant, subject));
        Some(*record)
    }

    pub(super) fn lift(&self, tenant: TenantId, subject: Subject, now: Timestamp) -> Option<Record> {
        let mut tenants = self.tenants.write();
        let record = tenants.get_mut(&tenant)?.get_mut(&subject)?;
        record.decide(None, now);
        self.unsaved.lock().insert((tenant, subject));
        Some(*record)
    }

    /// Takes in another node's word, even past the tenant's limit. Gives the record before and after.
    pub(super) fn merge(&self, Revoked { tenant, subject, record }: Revoked) -> (Record, Record) {
        let mut tenants = self.tenants.write();
        let known = tenants.entry(tenant).or_default().entry(subject).or_default();
        let before = std::mem::replace(known, known.merged(record));
        if *known != before {
            self.unsaved.lock().insert((tenant, subject));
        }
        (before, *known)
    }

    pub(super) fn prune(&self, now: Timestamp) {
        self.tenants.write().retain(|_, records| {
            records.retain(|_, record| now < record.kept_until());
            !records.is_empty()
        });
    }

    pub(super) fn count(&self, tenant: TenantId) -> usize {
        self.tenants.read().get(&tenant).map_or(0, |records| records.len())
    }
}

impl Journalled for Table {
    const FILE: &str = "revocations.jsonl";
    type Line = Revoked;

    fn restore(&self, Revoked { tenant, subject, record }: Revoked) {
        self.tenants.write().entry(tenant).or_default().insert(subject, record);
    }

    fn take_unsaved(&self) -> Vec<Revoked> {
        let unsaved = std::mem::take(&mut *self.unsaved.lock());
        let line = |(tenant, subject)| Some(Revoked { tenant, subject, record: self.get(tenant, subject)? });
        unsaved.into_iter().filter_map(line).collect()
    }

    fn all(&self) -> Vec<Revoked> {
        let tenants = self.tenants.read();
        let all = tenants.iter().flat_map(|(&tenant, records)| {
            records.iter().map(move |(&subject, &record)| Revoked { tenant, subject, record })
        });
        all.collect()
    }

    fn total(&self) -> usize {
        self.tenants.read().values().map(|records| records.len()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TENANT: TenantId = TenantId::from_bytes([1; 16]);
    const NOW: Timestamp = Timestamp(1000);

    fn subject(number: usize) -> Subject {
        Subject::from_bytes((number as u128).to_be_bytes())
    }

    #[test]
    fn revocations_and_tokens_keep_their_order_within_one_millisecond() {
        let table = Table::default();
        let first = table.revoke(TENANT, subject(0), None, NOW).unwrap();
        let token = first.next(NOW);
        let second = table.revoke(TENANT, subject(0), None, NOW).unwrap();
        assert!(NOW <= first.revoked_at && first.revoked_at < token && token <= second.revoked_at);
    }

    #[test]
    fn nodes_agree_in_any_order_and_a_lifting_outlasts_the_suspension_that_it_ended() {
        let (one, other, year) = (Table::default(), Table::default(), Duration::from_secs(365 * 86_400));
        let suspended = one.revoke(TENANT, subject(0), Some(year), NOW).unwrap();
        let lifted = one.lift(TENANT, subject(0), NOW).unwrap();
        let unaware = other.revoke(TENANT, subject(0), None, Timestamp(5000)).unwrap();
        let agreed = suspended.merged(lifted).merged(unaware);
        for [a, b, c] in
            [[unaware, lifted, suspended], [lifted, suspended, unaware], [suspended, unaware, lifted]]
        {
            assert_eq!(a.merged(b).merged(c), agreed);
        }
        assert_eq!((agreed.revoked_at, agreed.suspended_until), (Timestamp(5000), None));
        assert_eq!(agreed.kept_until(), NOW + year);
        assert_eq!(suspended.merged(unaware).suspended_until, Some(NOW + year));
    }

    #[test]
    fn a_full_table_refuses_only_its_own_tenants_new_players_until_it_is_pruned() {
        let (table, year) = (Table::default(), Duration::from_secs(365 * 86_400));
        assert!(
            (0..MOST_PER_TENANT).all(|number| table.revoke(TENANT, subject(number), None, NOW).is_some())
        );
        assert_eq!(table.revoke(TENANT, subject(MOST_PER_TENANT), None, NOW), None);
        assert!(table.revoke(TENANT, subject(0), Some(year), NOW).is_some());
        assert!(table.revoke(TenantId::of("a/b"), subject(0), None, NOW).is_some());
        table.prune(NOW + LONGEST_CREDENTIAL);
        assert_eq!(table.count(TENANT), MOST_PER_TENANT);
        table.prune(NOW + year / 2);
        assert_eq!((table.total(), table.count(TENANT)), (1, 1));
    }
}
