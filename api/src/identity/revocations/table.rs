//! The revocations in force.

use std::time::Duration;

use ahash::AHashMap;
use muster_shared::{Subject, TenantId, Timestamp};
use parking_lot::RwLock;

use super::LONGEST_CREDENTIAL;

pub(super) const MOST_PER_TENANT: usize = 100_000;
/// Covers the leeway of a JWT's `iat`.
const MARGIN: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Record {
    /// Whatever was vouched for at this time or before is void.
    pub(super) revoked_at: Timestamp,
    pub(super) suspended_until: Option<Timestamp>,
}

impl Record {
    pub(super) fn suspension(&self, now: Timestamp) -> Option<Timestamp> {
        self.suspended_until.filter(|&until| now < until)
    }

    /// The first time that this revocation spares, even if the clock has not moved on.
    pub(super) fn next(&self, now: Timestamp) -> Timestamp {
        now.max(self.revoked_at + Duration::from_millis(1))
    }
}

#[derive(Default)]
pub(super) struct Table(RwLock<AHashMap<TenantId, AHashMap<Subject, Record>>>);

impl Table {
    pub(super) fn get(&self, tenant: TenantId, subject: Subject) -> Option<Record> {
        self.0.read().get(&tenant)?.get(&subject).copied()
    }

    pub(super) fn restore(&self, tenant: TenantId, subject: Subject, record: Record) {
        self.0.write().entry(tenant).or_default().insert(subject, record);
    }

    /// Without `suspension`, one that is running goes on. Gives nothing if the tenant's table is full.
    pub(super) fn revoke(
        &self,
        tenant: TenantId,
        subject: Subject,
        suspension: Option<Duration>,
        now: Timestamp,
    ) -> Option<Record> {
        let mut tenants = self.0.write();
        let records = tenants.entry(tenant).or_default();
        let earlier = records.get(&subject).copied();
        if earlier.is_none() && records.len() >= MOST_PER_TENANT {
            return None;
        }
        let record = Record {
            revoked_at: earlier.map_or(now, |earlier| earlier.next(now)),
            suspended_until: suspension.map(|length| now + length).or_else(|| earlier?.suspension(now)),
        };
        records.insert(subject, record);
        Some(record)
    }

    pub(super) fn lift(&self, tenant: TenantId, subject: Subject) {
        if let Some(record) = self.0.write().get_mut(&tenant).and_then(|records| records.get_mut(&subject)) {
            record.suspended_until = None;
        }
    }

    /// Forgets the revocations that have nothing left to void.
    pub(super) fn prune(&self, now: Timestamp) {
        self.0.write().retain(|_, records| {
            records.retain(|_, record| {
                now < record.revoked_at + LONGEST_CREDENTIAL + MARGIN || record.suspension(now).is_some()
            });
            !records.is_empty()
        });
    }

    pub(super) fn count(&self, tenant: TenantId) -> usize {
        self.0.read().get(&tenant).map_or(0, |records| records.len())
    }

    pub(super) fn total(&self) -> usize {
        self.0.read().values().map(|records| records.len()).sum()
    }

    pub(super) fn all(&self) -> Vec<(TenantId, Subject, Record)> {
        let tenants = self.0.read();
        let all = tenants.iter().flat_map(|(&tenant, records)| {
            records.iter().map(move |(&subject, &record)| (tenant, subject, record))
        });
        all.collect()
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
