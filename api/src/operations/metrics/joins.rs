//! Counts of joins. They are plain numbers, kept under the timelines' lock.

use std::{collections::BTreeMap, time::Duration};

use muster_shared::{
    Mapping, Outcome, Path, TenantId,
    http::operator::{JoinCounts, NatPair},
};

use super::Exposition;

const BOUNDS: [Duration; 10] = {
    const fn ms(count: u64) -> Duration {
        Duration::from_millis(count)
    }
    [ms(10), ms(25), ms(50), ms(100), ms(250), ms(500), ms(1000), ms(2500), ms(5000), ms(10_000)]
};

#[derive(Clone, Default)]
pub(in crate::operations) struct JoinTally {
    tenants: BTreeMap<TenantId, TenantJoins>,
    refused: BTreeMap<Outcome, u64>,
    ended: BTreeMap<Outcome, u64>,
    paths: BTreeMap<Path, u64>,
    nat_pairs: BTreeMap<[Mapping; 2], NatPair>,
    durations: [u64; BOUNDS.len() + 1],
    total_duration: Duration,
}

#[derive(Clone, Copy, Default)]
pub(in crate::operations) struct TenantJoins {
    pub(in crate::operations) granted: u64,
    pub(in crate::operations) refused: u64,
    pub(in crate::operations) connected: u64,
}

impl JoinTally {
    pub(in crate::operations) fn granted(&mut self, tenant: TenantId) {
        self.tenants.entry(tenant).or_default().granted += 1;
    }

    pub(in crate::operations) fn refused(&mut self, tenant: TenantId, outcome: Outcome) {
        self.tenants.entry(tenant).or_default().refused += 1;
        *self.refused.entry(outcome).or_default() += 1;
    }

    pub(in crate::operations) fn ended(&mut self, tenant: TenantId, outcome: Outcome, path: Option<Path>) {
        *self.ended.entry(outcome).or_default() += 1;
        if outcome == Outcome::Connected {
            self.tenants.entry(tenant).or_default().connected += 1;
            *self.paths.entry(path.unwrap_or(Path::Unknown)).or_default() += 1;
        }
    }

    pub(in crate::operations) fn connected(&mut self, nats: [Mapping; 2], path: Option<Path>) {
        *self.pair(nats).connected.entry(path.unwrap_or(Path::Unknown)).or_default() += 1;
    }

    pub(in crate::operations) fn took(&mut self, took: Duration) {
        self.durations[BOUNDS.partition_point(|&bound| bound < took)] += 1;
        self.total_duration += took;
    }

    pub(in crate::operations) fn found_no_path(&mut self, nats: [Mapping; 2]) {
        self.pair(nats).failed += 1;
    }

    fn pair(&mut self, nats @ [host, client]: [Mapping; 2]) -> &mut NatPair {
        self.nat_pairs.entry(nats).or_insert_with(|| NatPair {
            host,
            client,
            connected: BTreeMap::new(),
            failed: 0,
        })
    }

    pub(in crate::operations) fn of(&self, tenant: TenantId) -> TenantJoins {
        self.tenants.get(&tenant).copied().unwrap_or_default()
    }

    pub(in crate::operations) fn counts(&self) -> JoinCounts {
        JoinCounts {
            granted: self.all_granted(),
            refused: self.refused.clone(),
            by_outcome: self.ended.clone(),
            by_path: self.paths.clone(),
            by_nat_pair: self.nat_pairs.values().cloned().collect(),
        }
    }

    fn all_granted(&self) -> u64 {
        self.tenants.values().map(|joins| joins.granted).sum()
    }

    /// Every series is there from the start, so that a rate sees its first increase.
    pub(super) fn expose(&self, out: &mut Exposition) {
        out.api("joins_granted_total", "Join requests that opened an attempt.", &[], self.all_granted());
        for outcome in Outcome::ALL {
            let labels = [("outcome", outcome.as_str())];
            out.api("joins_refused_total", "Join requests refused.", &labels, count(&self.refused, outcome));
            out.api("joins_total", "Attempts, by how they ended.", &labels, count(&self.ended, outcome));
        }
        for path in Path::ALL {
            let labels = [("path", path.as_str())];
            out.api("joins_by_path_total", "Connected attempts, by path.", &labels, count(&self.paths, path));
        }
        for &host in Mapping::ALL {
            Mapping::ALL.iter().for_each(|&client| self.expose_pair(host, client, out));
        }
        let help = "From the grant until the host admitted the client.";
        out.histogram("join_duration_seconds", help, &BOUNDS, &self.durations, self.total_duration);
    }

    fn expose_pair(&self, host: Mapping, client: Mapping, out: &mut Exposition) {
        let pair = self.nat_pairs.get(&[host, client]);
        let paths =
            Path::ALL.iter().map(|path| (path.as_str(), pair.map(|pair| count(&pair.connected, path))));
        for (result, count) in paths.chain([("failed", pair.map(|pair| pair.failed))]) {
            let labels = [("host_nat", host.as_str()), ("client_nat", client.as_str()), ("result", result)];
            out.api("joins_by_nat_total", "Attempts that looked for a path.", &labels, count.unwrap_or(0));
        }
    }
}

fn count<K: Ord>(counts: &BTreeMap<K, u64>, key: &K) -> u64 {
    counts.get(key).copied().unwrap_or(0)
}
