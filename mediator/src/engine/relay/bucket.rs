//! A token bucket in eight bytes, refilled when it is used.

use muster_shared::{Timestamp, limits::PROBED_DATAGRAM_BYTES};
use serde::{Deserialize, Serialize};

/// Holds a second's worth of bytes, and at least one datagram's. Its owner keeps the rate; zero is no limit.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Bucket {
    bytes: u32,
    /// The low bits of the time of the last refill.
    refilled_ms: u32,
}

impl Bucket {
    /// The first refill cuts it to size.
    pub(super) const fn full(now: Timestamp) -> Self {
        Self { bytes: u32::MAX, refilled_ms: now.0 as u32 }
    }

    /// The time since the last refill; zero if the clock was set back.
    #[inline]
    pub(super) fn age_ms(self, now: Timestamp) -> u64 {
        (now.0 as u32).wrapping_sub(self.refilled_ms).cast_signed().max(0) as u64
    }

    #[inline]
    pub(super) fn refill(&mut self, bytes_per_s: u32, now: Timestamp) {
        // Counted from the start of a second, so that frequent refills lose no fractions of a byte.
        let earned_by = |ms: u64| ms * u64::from(bytes_per_s) / 1000;
        let start_ms = u64::from(self.refilled_ms % 1000);
        let earned = earned_by(start_ms + self.age_ms(now)) - earned_by(start_ms);
        let most = bytes_per_s.max(PROBED_DATAGRAM_BYTES as u32);
        self.bytes = (u64::from(self.bytes) + earned).min(most.into()) as u32;
        self.refilled_ms = now.0 as u32;
    }

    /// The bucket as it would be after paying for `bytes`, if it can.
    #[inline]
    pub(super) fn less(self, bytes: u32, bytes_per_s: u32) -> Option<Self> {
        let cost = if bytes_per_s == 0 { 0 } else { bytes };
        Some(Self { bytes: self.bytes.checked_sub(cost)?, ..self })
    }
}
