//! Browsing and quick joins. Each takes the lock for one bounded step at a time.

use std::sync::Arc;

use muster_shared::{SessionId, Timestamp, http::Listing};
use tokio::task::yield_now;

use super::{MemoryStore, Result, Tables, directory::Directory, entry::Entry, shelf::Step};
use crate::{
    directory::{
        filter::Filter,
        order::{Field, Order, Position},
        scalar::Scalar,
    },
    store::{Begun, Browse, NewAttempt, SessionKey, StoreError},
};

const FULLEST_FIRST: &Order = &Order { field: Some(Field::Free), descending: false };

impl MemoryStore {
    pub(super) async fn page(&self, query: Browse<'_>, now: Timestamp) -> Vec<Arc<Listing>> {
        let (mut page, mut resume) = (Vec::<Arc<Listing>>::new(), None);
        loop {
            let rest =
                Browse { after: resume.as_ref().or(query.after), limit: query.limit - page.len(), ..query };
            let (mut found, next) = self.0.lock().directory.swept(now).read_step(rest);
            let last = found.last().filter(|_| found.len() == rest.limit).cloned();
            // A listing whose key changed between two steps may have been passed twice.
            found.retain(|new| page.iter().all(|old| old.id != new.id));
            page.append(&mut found);
            resume = next.or_else(|| {
                last.filter(|_| page.len() < query.limit).map(|last| query.order.position(&last))
            });
            if resume.is_none() {
                return page;
            }
            yield_now().await;
        }
    }

    /// The seats are taken under the same hold of the lock that finds them free.
    pub(super) async fn quick_join(
        &self,
        new: &NewAttempt<'_>,
        filters: &[Filter],
        now: Timestamp,
    ) -> Result<Begun> {
        let too_few = Position {
            key: Some(Scalar::count(u64::from(new.seats) - 1)),
            id: SessionId::from_bytes([0xff; 16]),
        };
        let query =
            |filter, after| Browse { tenant: new.tenant, filter, order: FULLEST_FIRST, after, limit: 1 };
        let welcomes = |entry: &Entry| !entry.bans.contains(&new.subject);
        let has_room =
            |entry: &Entry| welcomes(entry) && entry.pending_attempts < new.limits.pending_per_session;
        for filter in filters {
            let begin = |tables: &mut Tables, key| tables.begin(new, key, None, now);
            if let Some(begun) = self.first(query(filter, Some(&too_few)), now, has_room, begin).await {
                return begun;
            }
        }
        for filter in filters {
            if self.first(query(filter, None), now, welcomes, |_, _| ()).await.is_some() {
                return Err(StoreError::NoRoom);
            }
        }
        Err(StoreError::NoMatch)
    }

    async fn first<T>(
        &self,
        query: Browse<'_>,
        now: Timestamp,
        accept: impl Fn(&Entry) -> bool,
        act: impl FnOnce(&mut Tables, SessionKey) -> T,
    ) -> Option<T> {
        let mut after = query.after.cloned();
        loop {
            {
                let mut tables = self.0.lock();
                let step =
                    tables.directory.swept(now).step(Browse { after: after.as_ref(), ..query }, &accept);
                if let Some(&id) = step.found.first() {
                    return Some(act(&mut tables, SessionKey { tenant: query.tenant, id }));
                }
                after = Some(step.resume?);
            }
            yield_now().await;
        }
    }
}

impl Directory {
    /// `accept` is asked only in an order by a field.
    fn step(&self, query: Browse<'_>, accept: impl Fn(&Entry) -> bool) -> Step {
        let read = |id| {
            let entry = self.get(SessionKey { tenant: query.tenant, id });
            accept(entry).then_some(&*entry.session.listing)
        };
        self.shelves.get(query.tenant).map(|shelf| shelf.step(query, read)).unwrap_or_default()
    }

    fn read_step(&self, query: Browse<'_>) -> (Vec<Arc<Listing>>, Option<Position>) {
        let Step { found, resume } = self.step(query, |_| true);
        let key = |id| SessionKey { tenant: query.tenant, id };
        // Finding them all before touching any lets the cache misses overlap.
        let listings: Vec<_> = found.into_iter().map(|id| &self.get(key(id)).session.listing).collect();
        (listings.into_iter().cloned().collect(), resume)
    }
}
