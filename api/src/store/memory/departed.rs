//! Sessions that have gone, and whose hosts must not take that for a lapse and list them again.

use std::collections::VecDeque;

use ahash::AHashMap;
use muster_shared::{Epoch, KeyHash, Outcome, SessionId, TenantId, Timestamp};

use crate::{
    directory::code::Code,
    store::{Access, FAREWELL_KEPT, Host, SessionKey, StoreError},
};

/// Past this the oldest is forgotten early.
const MAX_DEPARTED: usize = 1 << 18;

#[derive(Default)]
pub(super) struct Departed {
    /// The last host's epoch, and what it is told.
    last_hosts: AHashMap<SessionKey, (Epoch, Option<Outcome>)>,
    /// The latest of them to have each code, and the one key that may have the code again.
    codes: AHashMap<(TenantId, Code), (SessionId, Option<KeyHash>)>,
    oldest_first: VecDeque<(Timestamp, SessionKey, Code)>,
}

impl Departed {
    pub(super) fn remember(&mut self, host: &Host, farewell: Option<Outcome>, now: Timestamp) {
        self.last_hosts.insert(host.session, (host.epoch, farewell));
        let heir = farewell.is_none().then_some(host.key_hash);
        self.codes.insert((host.session.tenant, host.code), (host.session.id, heir));
        self.oldest_first.push_back((now + FAREWELL_KEPT, host.session, host.code));
        self.expire(now);
    }

    pub(super) fn forget_host(&mut self, key: SessionKey) {
        self.last_hosts.remove(&key);
    }

    /// A host that was stopped still holds a lease that names the code.
    pub(super) fn withholds_code(&self, host: &Host) -> bool {
        self.codes
            .get(&(host.session.tenant, host.code))
            .is_some_and(|(_, heir)| *heir != Some(host.key_hash))
    }

    /// What to tell a caller whose session is not there.
    pub(super) fn explain(&self, access: Access) -> StoreError {
        match (access.epoch, self.last_hosts.get(&access.session)) {
            (None, _) => StoreError::NoSession,
            (Some(own), Some(&(last, _))) if own != last => StoreError::Barred(Outcome::Replaced),
            (Some(_), Some(&(_, Some(farewell)))) => StoreError::Barred(farewell),
            (Some(_), _) => StoreError::NoLease,
        }
    }

    pub(super) fn expire(&mut self, now: Timestamp) {
        while let Some(&(until, key, code)) = self.oldest_first.front()
            && (until <= now || self.oldest_first.len() > MAX_DEPARTED)
        {
            self.oldest_first.pop_front();
            self.last_hosts.remove(&key);
            if self.codes.get(&(key.tenant, code)).is_some_and(|(latest, _)| *latest == key.id) {
                self.codes.remove(&(key.tenant, code));
            }
        }
    }
}
