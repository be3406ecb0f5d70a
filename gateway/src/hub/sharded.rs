//! A map that many tasks use at once.

use std::hash::Hash;

use ahash::{AHashMap, RandomState};
use parking_lot::Mutex;

const SHARDS: usize = 64;

pub(super) struct Sharded<K, V> {
    hasher: RandomState,
    shards: Box<[Mutex<AHashMap<K, V>>]>,
}

impl<K: Hash + Eq, V> Sharded<K, V> {
    pub(super) fn new() -> Self {
        Self { hasher: RandomState::new(), shards: (0..SHARDS).map(|_| Mutex::default()).collect() }
    }

    pub(super) fn insert(&self, key: K, value: V) {
        self.shard(&key).lock().insert(key, value);
    }

    pub(super) fn get(&self, key: &K) -> Option<V>
    where
        V: Clone,
    {
        self.shard(key).lock().get(key).cloned()
    }

    pub(super) fn remove(&self, key: &K) -> Option<V> {
        self.shard(key).lock().remove(key)
    }

    pub(super) fn clear(&self) {
        self.shards.iter().for_each(|shard| shard.lock().clear());
    }

    fn shard(&self, key: &K) -> &Mutex<AHashMap<K, V>> {
        &self.shards[self.hasher.hash_one(key) as usize % SHARDS]
    }
}
