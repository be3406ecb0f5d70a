//! The indexed directory against a list that is searched from end to end.

use std::collections::BTreeMap;

use muster_shared::{Capability, Epoch, PeerKey, SessionId, Shard, http::Attributes};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IteratorRandom};
use serde_json::json;

use super::*;
use crate::{directory::filter::Condition, store::Host};

/// Each attribute's name, and how many values it takes.
const ATTRIBUTES: [(&str, u32); 4] = [("half", 2), ("third", 3), ("some", 12), ("rare", 300)];

struct World {
    rng: StdRng,
    now: Timestamp,
    directory: Directory,
    model: BTreeMap<SessionKey, Session>,
}

impl World {
    fn tenant(&mut self) -> TenantId {
        TenantId::from_bytes([self.rng.random_ratio(1, 8).into(); 16])
    }

    /// Each number is written in one of the three ways that a bare query value matches.
    fn attributes(&mut self) -> Attributes {
        let attribute = |(name, values): (&str, u32)| {
            let number = self.rng.random_range(0..values);
            let ways = [json!(number), json!(f64::from(number)), json!(number.to_string())];
            Some((name.to_owned(), ways.get(self.rng.random_range(0..4))?.clone()))
        };
        ATTRIBUTES.into_iter().filter_map(attribute).collect()
    }

    fn register(&mut self) -> SessionKey {
        let (tenant, attributes, rng) = (self.tenant(), self.attributes(), &mut self.rng);
        let (session, key) = (SessionKey { tenant, id: SessionId::random(rng) }, PeerKey::random(rng));
        let (code, epoch, presence) =
            (Code::random(rng), Epoch::random(rng), Capability::random_in(Shard(0), rng));
        let host = Host {
            session,
            code,
            epoch,
            key,
            key_hash: key.digest(),
            presence,
            relay: Default::default(),
            subject: None,
        };
        let listing = json!({
            "id": session.id, "name": "x", "version": rng.random_range(0..2).to_string(), "capacity": 1,
            "players": 0, "attributes": attributes,
        });
        let (host, listing) = (Arc::new(host), Arc::new(serde_json::from_value(listing).unwrap()));
        let leased_until = Timestamp(self.now.0 + rng.random_range(1..6000));
        let new = Session { host, listing, leased_until, fresh_until: Timestamp(0) };
        self.directory.insert(new.clone()).unwrap();
        self.model.insert(session, new);
        session
    }

    fn report_presence(&mut self, key: SessionKey) {
        let until = Timestamp(self.now.0 + self.rng.random_range(1..3000));
        self.directory.presence_seen(key, until, self.now).unwrap();
        self.model.entry(key).and_modify(|session| session.fresh_until = session.fresh_until.max(until));
    }

    fn step(&mut self) {
        self.now.0 += 1;
        self.model.retain(|_, session| self.now < session.leased_until);
        match (self.rng.random_range(0..10), self.model.keys().copied().choose(&mut self.rng)) {
            (0, Some(key)) => drop((self.directory.remove(key), self.model.remove(&key))),
            (1 | 2, Some(key)) => self.report_presence(key),
            (3 | 4, Some(key)) => {
                let mut update = Update::default();
                update.attributes = Some(self.attributes());
                let listing = self.directory.update(key, update, self.now).unwrap();
                self.model.entry(key).and_modify(|session| session.listing = listing);
            }
            _ => {
                let key = self.register();
                self.report_presence(key);
            }
        }
    }

    /// Returns how many listings the filter found.
    fn check_a_filter(&mut self) -> usize {
        let (tenant, rng) = (self.tenant(), &mut self.rng);
        let version = rng.random_bool(0.3).then(|| rng.random_range(0..3).to_string());
        let want = |(name, values)| rng.random_bool(0.3).then(|| (name, rng.random_range(0..values)));
        let wanted: Vec<(&str, u32)> = ATTRIBUTES.into_iter().filter_map(want).collect();
        let has = |listing: &Listing, &(name, number): &(&str, u32)| {
            let value = listing.attributes.get(name);
            value.is_some_and(|value| {
                value.as_f64() == Some(number.into()) || value.as_str() == Some(&number.to_string())
            })
        };
        let expected: Vec<_> = (self.model.iter())
            .filter(|(key, session)| key.tenant == tenant && session.is_visible(self.now))
            .map(|(_, session)| session.listing.clone())
            .filter(|listing| version.as_ref().is_none_or(|version| *version == listing.version))
            .filter(|listing| wanted.iter().all(|wanted| has(listing, wanted)))
            .collect();

        let conditions =
            wanted.iter().filter_map(|(name, n)| Condition::attribute(name, &n.to_string()).unwrap());
        let filter: Vec<_> = conditions.chain(version.as_deref().map(Condition::version)).collect();
        let mut query = Browse { tenant, filter: &filter, after: None, limit: rng.random_range(1..30) };
        for page in expected.chunks(query.limit) {
            assert_eq!(self.directory.browse(query, self.now), page, "{filter:?}");
            query.after = page.last().map(|listing| listing.id);
        }
        assert_eq!(self.directory.browse(query, self.now), [], "{filter:?}");
        expected.len()
    }
}

#[test]
fn every_page_is_full_and_is_what_a_plain_search_finds() {
    let (rng, directory) = (StdRng::seed_from_u64(4), Directory::new(usize::MAX));
    let mut world = World { rng, now: Timestamp(0), directory, model: BTreeMap::new() };
    let mut found = Vec::new();
    for _ in 0..600 {
        (0..8).for_each(|_| world.step());
        found.push(world.check_a_filter());
    }
    for sizes in [0..1, 1..10, 10..100, 300..usize::MAX] {
        assert!(found.iter().any(|count| sizes.contains(count)), "no filter found {sizes:?} listings");
    }
}
