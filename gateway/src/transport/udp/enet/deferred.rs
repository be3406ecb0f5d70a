//! Reliable commands that came too early, kept unacknowledged until their turn.
//!
//! Dropping them would do no less to slow the player. But ENet doubles a command's timeout with each copy, so each
//! gap would take longer to fill than the last, until the player's library gave the connection up.

use std::collections::BTreeMap;

use tokio::time::Instant;

use super::header;

/// More than ENet's window, which is all that a player leaves unacknowledged.
const BYTES: usize = 96 * 1024;
/// What a command costs beyond its bytes, so that tiny ones are bounded too.
const OVERHEAD_BYTES: usize = 64;

/// One channel's, each as a datagram of its own, by sequence number.
#[derive(Default)]
pub(super) struct Deferred {
    datagrams: BTreeMap<u16, (Vec<u8>, Instant)>,
    bytes: usize,
}

impl Deferred {
    /// Replaces an earlier copy. Without room it is dropped, and the player sends it again.
    pub(super) fn keep(&mut self, sequence: u16, datagram: Vec<u8>) {
        self.take(sequence);
        let bytes = self.bytes + datagram.len() + OVERHEAD_BYTES;
        if bytes <= BYTES {
            self.bytes = bytes;
            self.datagrams.insert(sequence, (datagram, Instant::now()));
        }
    }

    /// As if it had been sent that much later, or the player would take the wait for the path's delay.
    pub(super) fn take(&mut self, sequence: u16) -> Option<Vec<u8>> {
        let (mut datagram, kept) = self.datagrams.remove(&sequence)?;
        self.bytes -= datagram.len() + OVERHEAD_BYTES;
        header::postdate(&mut datagram, kept.elapsed());
        Some(datagram)
    }

    /// The one that follows `delivered` most closely.
    pub(super) fn take_next(&mut self, delivered: u16) -> Option<Vec<u8>> {
        let (&sequence, _) = self.datagrams.range(delivered..).chain(&self.datagrams).next()?;
        self.take(sequence)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.datagrams.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_come_back_in_order_around_the_sequence_numbers_and_are_bounded() {
        let mut deferred = Deferred::default();
        for sequence in (65_500..=u16::MAX).chain(0..1000) {
            deferred.keep(sequence, vec![sequence as u8; 1024 - OVERHEAD_BYTES]);
            deferred.keep(sequence, vec![sequence as u8; 1024 - OVERHEAD_BYTES]);
        }
        let order = std::iter::from_fn(|| deferred.take_next(65_499)).map(|datagram| datagram[4]);
        assert!(order.eq((65_500..=u16::MAX).chain(0..60).map(|sequence| sequence as u8)));
        assert_eq!(deferred.bytes, 0);
    }
}
