//! How much one connection may send to the mediator.

use std::time::Duration;

use tokio::time::Instant;

/// Room for a host of a few dozen players. The relay's own quotas apply behind it.
const BYTES_PER_S: u64 = 2 << 20;
/// A small datagram costs as much as one of this size, which caps their number at 8,192 a second.
const LEAST_BYTES: u64 = 256;
/// Until the mediator has answered, 256 datagrams a second: a bind for each link of the largest host.
const UNANSWERED_COST: Duration = Duration::from_nanos(1_000_000_000 / 256);
const BURST: Duration = Duration::from_secs(1);

pub(super) struct Allowance {
    /// When all that was sent so far is paid for.
    paid_at: Instant,
}

impl Allowance {
    pub(super) fn new(now: Instant) -> Self {
        Self { paid_at: now }
    }

    pub(super) fn spend(&mut self, bytes: usize, answered: bool, now: Instant) -> bool {
        let cost = match answered {
            true => Duration::from_nanos((bytes as u64).max(LEAST_BYTES) * 1_000_000_000 / BYTES_PER_S),
            false => UNANSWERED_COST,
        };
        let paid_at = self.paid_at.max(now) + cost;
        let allowed = paid_at <= now + BURST;
        if allowed {
            self.paid_at = paid_at;
        }
        allowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_allows_a_fixed_amount_and_less_before_an_answer() {
        let now = Instant::now();
        for (bytes, answered, expected) in [(1024, true, 2048), (50, true, 8192), (50, false, 256)] {
            let mut allowance = Allowance::new(now);
            for at in [now, now + BURST * 5] {
                assert_eq!((0..10_000).filter(|_| allowance.spend(bytes, answered, at)).count(), expected);
            }
        }
    }
}
