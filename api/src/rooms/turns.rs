//! Requests that might each open the same room take turns, so that only the first does.

use std::{
    hash::Hash,
    sync::{Arc, Weak},
};

use ahash::{AHashMap, RandomState};
use parking_lot::Mutex;
use tokio::sync::{Mutex as Queue, OwnedMutexGuard};

#[derive(Default)]
pub(super) struct Turns {
    /// By a keyed hash: two requests that collide merely wait for each other.
    queues: Mutex<AHashMap<u64, Weak<Queue<()>>>>,
    hasher: RandomState,
}

impl Turns {
    pub(super) fn take(&self, key: impl Hash) -> impl Future<Output = OwnedMutexGuard<()>> {
        self.queue(key).lock_owned()
    }

    /// `None` if it is somebody else's.
    pub(super) fn try_take(&self, key: impl Hash) -> Option<OwnedMutexGuard<()>> {
        self.queue(key).try_lock_owned().ok()
    }

    fn queue(&self, key: impl Hash) -> Arc<Queue<()>> {
        let mut queues = self.queues.lock();
        let slot = queues.entry(self.hasher.hash_one(key)).or_default();
        let queue = slot.upgrade().unwrap_or_default();
        *slot = Arc::downgrade(&queue);
        queue
    }

    pub(super) fn forget_idle(&self) {
        self.queues.lock().retain(|_, queue| queue.strong_count() > 0);
    }
}
