//! What was sent and what arrived. A datagram counts once, and only at the socket that it was meant for.

use std::time::Duration;

use anyhow::Result;

use crate::{harness::Usage, report::Latency};

/// The start of every payload: its sequence, when it was due, and the socket that it is for.
pub(crate) const STAMP_BYTES: usize = 20;
/// A datagram is lost once this many have been sent after it.
const REMEMBERED: u64 = 1 << 22;

#[derive(Default)]
pub(crate) struct Measured {
    /// Datagrams that were due.
    pub(crate) offered: u64,
    pub(crate) sent: u64,
    pub(crate) delivered: u64,
    /// Those of `sent` that the generator's own kernel refused.
    pub(crate) refused: u64,
    /// Junk that the kernel took.
    pub(crate) junk: u64,
    /// Arrivals that were copies, junk or another socket's.
    pub(crate) strays: u64,
    /// To the end of the sending, or to the last arrival if that is later.
    pub(crate) elapsed: Duration,
    /// How long the generator worked instead of waiting.
    pub(crate) busy: Duration,
    /// One way, from the intended send time.
    pub(crate) latency: Latency,
    /// From each intended send time to the real one.
    pub(crate) lag: Latency,
    pub(crate) server: Option<Usage>,
}

impl Measured {
    pub(crate) fn lost(&self) -> u64 {
        (self.sent - self.refused).saturating_sub(self.delivered)
    }

    /// Adds a later run against the same server.
    pub(crate) fn absorb(&mut self, later: Self) -> Result<()> {
        self.offered += later.offered;
        self.sent += later.sent;
        self.delivered += later.delivered;
        self.refused += later.refused;
        self.junk += later.junk;
        self.strays += later.strays;
        self.elapsed += later.elapsed;
        self.busy += later.busy;
        let earlier_cpu = self.server.as_ref().map_or(Duration::ZERO, |usage| usage.cpu);
        self.server = later.server.map(|usage| Usage { cpu: usage.cpu + earlier_cpu, ..usage });
        self.latency.add(&later.latency)?;
        self.lag.add(&later.lag)
    }
}

pub(super) struct Ledger {
    pub(super) counts: Measured,
    /// Sequences below it are an earlier run's.
    first: u64,
    /// A bit for each recent sequence, set while it is under way.
    awaited: Vec<u64>,
}

impl Ledger {
    pub(super) fn new(first: u64) -> Self {
        Self { counts: Measured::default(), first, awaited: vec![0; REMEMBERED as usize / 64] }
    }

    pub(super) fn next_sequence(&self) -> u64 {
        self.first + self.counts.sent
    }

    pub(super) fn stamp(&mut self, payload: &mut [u8], due: Duration, to: usize) {
        let sequence = self.next_sequence();
        payload[..8].copy_from_slice(&sequence.to_le_bytes());
        payload[8..16].copy_from_slice(&(due.as_nanos() as u64).to_le_bytes());
        payload[16..STAMP_BYTES].copy_from_slice(&(to as u32).to_le_bytes());
        let (word, bit) = slot(sequence);
        self.awaited[word] |= bit;
        self.counts.sent += 1;
    }

    pub(super) fn arrive(&mut self, payload: &[u8], at: usize, now: Duration) {
        match read(payload) {
            Some((sequence, ..)) if sequence < self.first => {}
            Some((sequence, due, to)) if to == at && self.settle(sequence) => {
                self.counts.delivered += 1;
                self.counts.latency.record(now.saturating_sub(due));
            }
            _ => self.counts.strays += 1,
        }
    }

    fn settle(&mut self, sequence: u64) -> bool {
        let (word, bit) = slot(sequence);
        let is_recent = (1..=REMEMBERED).contains(&self.next_sequence().wrapping_sub(sequence));
        let is_awaited = is_recent && self.awaited[word] & bit != 0;
        if is_awaited {
            self.awaited[word] &= !bit;
        }
        is_awaited
    }
}

fn slot(sequence: u64) -> (usize, u64) {
    ((sequence % REMEMBERED / 64) as usize, 1 << (sequence % 64))
}

fn read(payload: &[u8]) -> Option<(u64, Duration, usize)> {
    let (sequence, rest) = payload.split_first_chunk()?;
    let (due, rest) = rest.split_first_chunk()?;
    let to = u32::from_le_bytes(*rest.first_chunk()?);
    Some((u64::from_le_bytes(*sequence), Duration::from_nanos(u64::from_le_bytes(*due)), to as usize))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_datagram_counts_once_at_its_own_socket_from_when_it_was_due() {
        let (mut ledger, mut payloads) = (Ledger::new(7), [[0; STAMP_BYTES]; 2]);
        payloads.iter_mut().for_each(|payload| ledger.stamp(payload, Duration::from_micros(100), 3));
        for (payload, at) in [(0, 3), (0, 3), (1, 4)] {
            ledger.arrive(&payloads[payload], at, Duration::from_micros(350));
        }
        ledger.arrive(&[0xff; STAMP_BYTES], 3, Duration::ZERO);
        let counts = &ledger.counts;
        assert_eq!([counts.delivered, counts.lost(), counts.strays], [1, 1, 3]);
        assert_eq!(counts.latency.percentile_us(100.0), 250);

        let mut next_run = Ledger::new(ledger.next_sequence());
        next_run.arrive(&payloads[1], 3, Duration::ZERO);
        assert_eq!([next_run.counts.delivered, next_run.counts.strays], [0, 0]);
    }
}
