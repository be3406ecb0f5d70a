//! What a fleet asks of a node's store: its changes, room for the others' listings, and what it holds.

use std::sync::Arc;

use muster_shared::{Subject, TenantId, Timestamp};
use tokio::sync::Notify;

use super::MemoryStore;
use crate::{
    fleet::NodeId,
    store::{Change, Changes, Origin, SessionKey},
};

impl MemoryStore {
    /// The store of a fleet's node, or with `None` of a service that stands alone.
    pub(crate) fn new(node: Option<NodeId>) -> Self {
        let store = Self::default();
        store.0.lock().directory.shelves.me = node;
        store
    }

    /// Is notified whenever there is something for [`Self::take_changes`].
    pub(crate) fn changed(&self) -> Arc<Notify> {
        self.0.lock().directory.shelves.outbox.filled.clone()
    }

    /// The next changes to this node's public listings, each returned once.
    pub(crate) fn take_changes(&self, most: usize) -> Changes {
        self.0.lock().directory.take_changes(most)
    }

    /// This node's public listings, in the order of their keys.
    pub(crate) fn shown(&self, after: Option<SessionKey>, most: usize) -> Changes {
        let directory = &self.0.lock().directory;
        directory.shelves.outbox.page(after, most, |key| &directory.get(key).session.listing)
    }

    /// Notes what another node says of a listing of its own.
    pub(crate) fn copy(&self, origin: Origin, key: SessionKey, change: Change) {
        self.0.lock().directory.shelves.copy(origin, key, change);
    }

    /// How many sessions a tenant has here, and how many of them `host` hosts.
    pub(crate) fn held(&self, tenant: TenantId, host: Option<Subject>, now: Timestamp) -> (usize, usize) {
        let directory = &mut self.0.lock().directory;
        let holdings = &directory.swept(now).holdings;
        (holdings.sessions(tenant), host.map_or(0, |host| holdings.leases(tenant, host).len()))
    }
}

#[cfg(test)]
mod tests {
    use muster_shared::{Epoch, http::Listing};
    use serde_json::json;

    use super::*;
    use crate::{
        directory::order::Order,
        store::{
            Browse, Counts, Store,
            memory::tests::{NO_QUOTA, TENANT, at, lease, session},
        },
    };

    fn origin(number: u8) -> Origin {
        Origin { node: NodeId([number; 4]), epoch: Epoch::random(&mut rand::rng()) }
    }

    async fn free_seats(store: &MemoryStore) -> Vec<u16> {
        let order = Order::parse("free").unwrap();
        let query =
            Browse { tenant: TENANT, filter: &Default::default(), order: &order, after: None, limit: 9 };
        store.browse(query, at(1)).await.unwrap().iter().map(|listing| listing.free).collect()
    }

    #[tokio::test]
    async fn changes_are_numbered_and_coalesced_and_upkeep_makes_none() {
        let (store, session) = (MemoryStore::new(Some(NodeId([0; 4]))), session(0, json!({})));
        let (key, lease) = (session.host.session, lease(&session.host));
        let update = async |fields| {
            store.update(lease, serde_json::from_value(fields).unwrap(), None, at(1)).await.unwrap()
        };
        let taken = || {
            let Changes { after, listings } = store.take_changes(9);
            (after, listings.into_iter().map(|(_, change)| change).collect::<Vec<_>>())
        };
        store.register(session, NO_QUOTA, at(0)).await.unwrap();
        assert_eq!(taken(), (0, vec![]));
        store.presence_seen(key, at(10), at(0)).await.unwrap();
        update(json!({"name": "y"})).await;
        let listing = update(json!({"players": 1})).await;
        assert_eq!(taken(), (0, vec![Change::Shown(listing)]));

        store.renew(lease, at(60), at(1)).await.unwrap();
        store.presence_seen(key, at(20), at(1)).await.unwrap();
        update(json!({})).await;
        assert_eq!(taken(), (1, vec![]));

        let listing = update(json!({"capacity": 3})).await;
        assert_eq!(taken(), (1, vec![Change::Counted(Counts::of(&listing))]));
        store.expire(at(20)).await.unwrap();
        assert_eq!(taken(), (2, vec![Change::Hidden]));
    }

    #[tokio::test]
    async fn a_listing_that_moves_shows_once_whichever_home_is_heard_first_and_leaves_nothing() {
        let (store, own) = (MemoryStore::new(Some(NodeId([0; 4]))), session(0, json!({"capacity": 9})));
        let (key, old, new) = (own.host.session, origin(1), origin(2));
        let counts = |free| Counts { free, ..Counts::of(&own.listing) };
        let shown = |free| {
            let mut listing = Listing::clone(&own.listing);
            counts(free).set(&mut listing);
            Change::Shown(listing.into())
        };
        for (origin, change, expected) in [
            (old, shown(1), 1),
            (new, shown(2), 2),
            (old, Change::Counted(counts(3)), 2),
            (old, shown(4), 4),
            (old, Change::Hidden, 2),
            (new, Change::Counted(counts(5)), 5),
        ] {
            store.copy(origin, key, change);
            assert_eq!(free_seats(&store).await, [expected]);
        }
        store.register(own.clone(), NO_QUOTA, at(0)).await.unwrap();
        store.presence_seen(key, at(10), at(0)).await.unwrap();
        store.copy(new, key, Change::Counted(counts(6)));
        assert_eq!(free_seats(&store).await, [9]);
        store.remove(lease(&own.host), None, None, at(1)).await.unwrap();
        assert_eq!(free_seats(&store).await, [6]);
        store.copy(new, key, Change::Hidden);
        assert!(store.0.lock().directory.shelves.is_empty());
    }
}
