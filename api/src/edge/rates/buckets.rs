//! Token buckets for any number of keys, in a table of fixed size.
//!
//! A bucket is one number: the time at which it will be full again (the generic cell rate algorithm). It
//! holds a minute's requests. A new key takes the place of the fullest bucket in its set, so a flood of
//! keys can only make the table forgive, and it forgives the heaviest users last.

use std::{
    hash::Hash,
    num::NonZeroU32,
    time::{Duration, Instant},
};

use ahash::RandomState;
use parking_lot::Mutex;

const MINUTE_NS: u64 = 60_000_000_000;
/// With `WAYS`, 2 MiB for 131,072 buckets. A light user's is full again, and so free, within a second.
const SETS: usize = 1 << 14;
const WAYS: usize = 8;

#[derive(Clone, Copy, Default)]
struct Bucket {
    key: u64,
    full_at_ns: u64,
}

pub(in crate::edge) struct Buckets {
    sets: Box<[Mutex<[Bucket; WAYS]>]>,
    /// Keyed at random, so that nobody can aim at another's bucket.
    hasher: RandomState,
    start: Instant,
}

/// Whether a request that is let through counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Draw {
    Take,
    Look,
}

impl Buckets {
    pub(in crate::edge) fn new() -> Self {
        let sets = (0..SETS).map(|_| Mutex::new([Bucket::default(); WAYS])).collect();
        Self { sets, hasher: RandomState::new(), start: Instant::now() }
    }

    /// Fails with the time until there is room for one request.
    pub(super) fn draw(
        &self,
        key: impl Hash,
        per_minute: NonZeroU32,
        draw: Draw,
        now: Instant,
    ) -> Result<(), Duration> {
        let (key, now_ns) = (self.hasher.hash_one(key), now.duration_since(self.start).as_nanos() as u64);
        let mut set = self.sets[key as usize % SETS].lock();
        let rank = |bucket: &&mut Bucket| (bucket.key != key, bucket.full_at_ns);
        let bucket = set.iter_mut().min_by_key(rank).expect("a set has buckets");
        let before = if bucket.key == key { bucket.full_at_ns.max(now_ns) } else { now_ns };
        let full_at_ns = before + MINUTE_NS / u64::from(per_minute.get());
        if full_at_ns > now_ns + MINUTE_NS {
            return Err(Duration::from_nanos(full_at_ns - now_ns - MINUTE_NS));
        }
        if draw == Draw::Take {
            *bucket = Bucket { key, full_at_ns };
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIX: NonZeroU32 = NonZeroU32::new(6).unwrap();

    fn taken(buckets: &Buckets, key: usize, now: Instant) -> usize {
        (0..100).filter(|_| buckets.draw(key, SIX, Draw::Take, now).is_ok()).count()
    }

    #[test]
    fn a_bucket_holds_a_minute_and_refills_evenly() {
        let buckets = Buckets::new();
        let at = |seconds| buckets.start + Duration::from_secs(seconds);
        assert_eq!(buckets.draw(1_usize, SIX, Draw::Look, at(0)), Ok(()));
        assert_eq!([taken(&buckets, 1, at(0)), taken(&buckets, 2, at(0))], [6, 6]);
        assert_eq!(buckets.draw(1_usize, SIX, Draw::Take, at(3)), Err(Duration::from_secs(7)));
        assert_eq!([taken(&buckets, 1, at(10)), taken(&buckets, 1, at(1000))], [1, 6]);
    }

    #[test]
    fn a_flood_of_new_keys_is_let_in_and_does_not_free_a_heavy_user() {
        let buckets = Buckets::new();
        assert_eq!(taken(&buckets, 0, buckets.start), 6);
        assert!((1..2 * SETS * WAYS).all(|key| buckets.draw(key, SIX, Draw::Take, buckets.start).is_ok()));
        assert_eq!(taken(&buckets, 0, buckets.start), 0);
    }
}
