//! Sessions that have gone, and whose hosts must not take that for a lapse and list them again.

use std::collections::VecDeque;

use ahash::AHashMap;
use muster_shared::{Epoch, Outcome, Timestamp};

use crate::store::{Access, FAREWELL_KEPT, Host, SessionKey, StoreError};

/// Past this the oldest is forgotten early.
const MAX_DEPARTED: usize = 1 << 18;

#[derive(Default)]
pub(super) struct Departed {
    /// The last host's epoch, and what it is told.
    last_hosts: AHashMap<SessionKey, (Epoch, Option<Outcome>)>,
    oldest_first: VecDeque<(Timestamp, SessionKey)>,
}

impl Departed {
    pub(super) fn remember(&mut self, host: &Host, farewell: Option<Outcome>, now: Timestamp) {
        self.last_hosts.insert(host.session, (host.epoch, farewell));
        self.oldest_first.push_back((now + FAREWELL_KEPT, host.session));
        self.expire(now);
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
        while let Some((_, key)) =
            self.oldest_first.pop_front_if(|(until, _)| *until <= now || self.last_hosts.len() > MAX_DEPARTED)
        {
            self.last_hosts.remove(&key);
        }
    }
}
