//! The sessions, indexed by code, by deadline and for browsing.

use std::{collections::BTreeSet, sync::Arc};

use ahash::AHashMap;
use muster_shared::{
    SessionId, TenantId, Timestamp,
    http::{HostEvent, Listing, Update},
};

use super::{Result, mailbox::Mailbox, shelf::Shelf};
use crate::{
    directory::code::Code,
    directory::listing,
    store::{Browse, Session, SessionKey, StoreError},
};

pub(super) struct Entry {
    pub(super) session: Session,
    pub(super) mailbox: Mailbox,
    pub(super) pending_attempts: usize,
    /// The number of the queued `Listed`; a newer one replaces it.
    listed_event: Option<u64>,
}

impl Entry {
    pub(super) fn check_joinable(&self, version: &str, now: Timestamp) -> Result<()> {
        let listing = &self.session.listing;
        if listing.version != version {
            Err(StoreError::Incompatible(listing.version.clone()))
        } else if !self.session.is_visible(now) {
            Err(StoreError::HostAbsent)
        } else if listing.players >= listing.capacity {
            Err(StoreError::NoSeat(listing.capacity))
        } else {
            Ok(())
        }
    }

    fn announce_listed(&mut self) {
        if let Some(previous) = self.listed_event.replace(self.mailbox.push(HostEvent::Listed)) {
            self.mailbox.withdraw(previous);
        }
    }
}

pub(super) struct Directory {
    max_sessions: usize,
    entries: AHashMap<SessionKey, Entry>,
    codes: AHashMap<(TenantId, Code), SessionId>,
    lease_ends: BTreeSet<(Timestamp, SessionKey)>,
    /// Holds exactly the sessions that are on the shelves.
    presence_ends: BTreeSet<(Timestamp, SessionKey)>,
    shelves: Shelves,
}

impl Directory {
    pub(super) fn new(max_sessions: usize) -> Self {
        Self {
            max_sessions,
            entries: AHashMap::new(),
            codes: AHashMap::new(),
            lease_ends: BTreeSet::new(),
            presence_ends: BTreeSet::new(),
            shelves: Shelves::default(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn insert(&mut self, session: Session) -> Result<()> {
        let key = session.host.session;
        if self.entries.len() >= self.max_sessions {
            return Err(StoreError::Full("max_sessions"));
        }
        if *self.codes.entry((key.tenant, session.host.code)).or_insert(key.id) != key.id {
            return Err(StoreError::CodeTaken);
        }
        self.lease_ends.insert((session.leased_until, key));
        let entry = Entry { session, mailbox: Mailbox::default(), pending_attempts: 0, listed_event: None };
        self.entries.insert(key, entry);
        Ok(())
    }

    /// The entry, even if its lease has run out.
    pub(super) fn entry(&mut self, key: SessionKey) -> Option<&mut Entry> {
        self.entries.get_mut(&key)
    }

    pub(super) fn leased(&mut self, key: SessionKey, now: Timestamp) -> Result<&mut Entry> {
        self.entry(key).filter(|entry| now < entry.session.leased_until).ok_or(StoreError::NoSession)
    }

    pub(super) fn by_code(&mut self, tenant: TenantId, code: Code, now: Timestamp) -> Option<Session> {
        let id = *self.codes.get(&(tenant, code))?;
        Some(self.leased(SessionKey { tenant, id }, now).ok()?.session.clone())
    }

    pub(super) fn all(&self, now: Timestamp) -> Vec<Session> {
        let sessions = self.entries.values().map(|entry| &entry.session);
        sessions.filter(|session| now < session.leased_until).cloned().collect()
    }

    pub(super) fn renew(&mut self, key: SessionKey, until: Timestamp, now: Timestamp) -> Result<Session> {
        let session = &mut self.leased(key, now)?.session;
        let before = session.leased_until;
        session.leased_until = before.max(until);
        let session = session.clone();
        self.lease_ends.remove(&(before, key));
        self.lease_ends.insert((session.leased_until, key));
        Ok(session)
    }

    pub(super) fn update(&mut self, key: SessionKey, update: Update, now: Timestamp) -> Result<Arc<Listing>> {
        let session = &mut self.leased(key, now)?.session;
        let before = session.clone();
        let listing = Arc::new(listing::updated(&before.listing, update)?);
        session.listing = listing.clone();
        let is_shelved = self.presence_ends.contains(&(before.fresh_until, key));
        if is_shelved && listing.attributes != before.listing.attributes {
            self.shelves.remove(&before);
            self.shelves.add(&self.entries[&key].session);
        }
        Ok(listing)
    }

    pub(super) fn presence_seen(&mut self, key: SessionKey, until: Timestamp, now: Timestamp) -> Result<()> {
        let entry = self.leased(key, now)?;
        let before = entry.session.fresh_until;
        if until <= before.max(now) {
            return Ok(());
        }
        entry.session.fresh_until = until;
        if before <= now {
            entry.announce_listed();
        }
        if !self.presence_ends.remove(&(before, key)) {
            self.shelves.add(&self.entries[&key].session);
        }
        self.presence_ends.insert((until, key));
        Ok(())
    }

    pub(super) fn remove(&mut self, key: SessionKey) -> Option<Session> {
        let Entry { session, .. } = self.entries.remove(&key)?;
        self.codes.remove(&(key.tenant, session.host.code));
        self.lease_ends.remove(&(session.leased_until, key));
        if self.presence_ends.remove(&(session.fresh_until, key)) {
            self.shelves.remove(&session);
        }
        Some(session)
    }

    /// Sweeping first leaves only visible listings on the shelves, so no page has to step over any.
    pub(super) fn browse(&mut self, query: Browse<'_>, now: Timestamp) -> Vec<Arc<Listing>> {
        self.expire(now);
        let tenant = query.tenant;
        let ids = self.shelves.0.get(&tenant).map(|shelf| shelf.page(query)).unwrap_or_default();
        let listings: Vec<_> =
            ids.into_iter().map(|id| &self.entries[&SessionKey { tenant, id }].session.listing).collect();
        listings.into_iter().cloned().collect()
    }

    pub(super) fn expire(&mut self, now: Timestamp) {
        while let Some(key) = pop_due(&mut self.lease_ends, now) {
            self.remove(key);
        }
        while let Some(key) = pop_due(&mut self.presence_ends, now) {
            self.shelves.remove(&self.entries[&key].session);
        }
    }
}

fn pop_due(deadlines: &mut BTreeSet<(Timestamp, SessionKey)>, now: Timestamp) -> Option<SessionKey> {
    deadlines.first().filter(|(deadline, _)| *deadline <= now)?;
    deadlines.pop_first().map(|(_, key)| key)
}

/// The sessions with a fresh presence, by tenant.
#[derive(Default)]
struct Shelves(AHashMap<TenantId, Shelf>);

impl Shelves {
    fn add(&mut self, session: &Session) {
        self.0.entry(session.host.session.tenant).or_default().add(&session.listing);
    }

    fn remove(&mut self, session: &Session) {
        let tenant = session.host.session.tenant;
        let Some(shelf) = self.0.get_mut(&tenant) else { return };
        shelf.remove(&session.listing);
        if shelf.is_empty() {
            self.0.remove(&tenant);
        }
    }
}
