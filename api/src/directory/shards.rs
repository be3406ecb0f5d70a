//! Which of the mediator's shards a new presence goes to.

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

use muster_shared::{Outcome, Shard, Timestamp, control::Shards};

use crate::{app::now, edge::RETRY_OVERLOADED, http::Refusal};

/// Deals the shards in turn, passing over those whose worker is overloaded.
pub(crate) struct Dealer {
    next: AtomicU8,
    closed_until: [AtomicU64; Shard::COUNT],
}

impl Default for Dealer {
    fn default() -> Self {
        Self { next: AtomicU8::new(0), closed_until: [const { AtomicU64::new(0) }; _] }
    }
}

impl Dealer {
    pub(crate) fn close(&self, shards: &Shards, until: Timestamp) {
        for shard in (0..=u8::MAX).filter(|&shard| shards.contains(Shard(shard))) {
            self.closed_until[usize::from(shard)].store(until.0, Relaxed);
        }
    }

    /// Refuses a new session or server while every worker is overloaded.
    pub(crate) fn admit(&self) -> Result<(), Refusal> {
        if self.open_from(0).is_some() {
            return Ok(());
        }
        let detail = "the mediator is saturated, or holds `mediator.max_sessions`; wait for Retry-After";
        Err(Refusal::new(Outcome::Overloaded, detail).retry_after(RETRY_OVERLOADED))
    }

    /// With none open it deals one all the same, since a running match's new host needs it.
    pub(super) fn deal(&self) -> Shard {
        let turn = self.next.fetch_add(1, Relaxed);
        let shard = self.open_from(turn).unwrap_or(turn);
        self.next.fetch_add(shard.wrapping_sub(turn), Relaxed);
        Shard(shard)
    }

    fn open_from(&self, first: u8) -> Option<u8> {
        let now = now();
        let mut shards = (0..=u8::MAX).map(|step| first.wrapping_add(step));
        shards.find(|&shard| self.closed_until[usize::from(shard)].load(Relaxed) <= now.0)
    }
}
