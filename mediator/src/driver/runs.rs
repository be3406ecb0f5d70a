//! Which datagrams of a batch can leave as one offloaded send.

use std::net::{IpAddr, SocketAddr};

use crate::engine::Link;

/// The most that every kernel with `UDP_SEGMENT` takes.
const MAX_SEGMENTS: usize = 64;
/// The largest UDP payload over IPv4.
const MAX_BYTES: usize = 65_507;
/// Peers that share a slot only lose some offload, never their order.
const SLOTS: usize = 2048;
/// After a refusal, this many datagrams that could have joined a run go singly. Then offload is tried again.
const PAUSE: u16 = 1024;

/// Datagrams for one link, all of one size but for a shorter last one.
pub(super) struct Run {
    pub(super) link: Link,
    pub(super) count: usize,
    pub(super) segment_bytes: usize,
    pub(super) bytes: usize,
    /// An earlier run of several datagrams may be for the same peer, so its fate must be known first.
    pub(super) waits: bool,
}

impl Run {
    const fn takes(&self, bytes: usize) -> bool {
        self.bytes == self.count * self.segment_bytes
            && self.count < MAX_SEGMENTS
            && 0 < bytes
            && bytes <= self.segment_bytes
            && self.bytes + bytes <= MAX_BYTES
    }
}

#[derive(Clone, Copy, Default)]
struct Slot {
    /// Its latest run. It is never cleared, so it counts only if that run's peer has this slot.
    run: u16,
    pause: u16,
}

/// One batch's runs, in the order of their first datagrams. Only a peer's latest run grows, which keeps its order.
pub(super) struct Runs {
    runs: Vec<Run>,
    slots: Box<[Slot; SLOTS]>,
}

impl Runs {
    pub(super) fn with_capacity(datagrams: usize) -> Self {
        Self { runs: Vec::with_capacity(datagrams), slots: Box::new([Slot::default(); SLOTS]) }
    }

    /// Returns the datagram's run, and its offset there.
    #[inline]
    pub(super) fn add(&mut self, link: &Link, bytes: usize, may_join: bool) -> (usize, usize) {
        let place = slot_of(link.peer);
        let slot = &mut self.slots[place];
        let mut waits = false;
        if let Some(run) = self.runs.get_mut(usize::from(slot.run)) {
            if may_join && run.link == *link && run.takes(bytes) {
                if slot.pause == 0 {
                    (run.count, run.bytes) = (run.count + 1, run.bytes + bytes);
                    return (slot.run.into(), run.bytes - bytes);
                }
                slot.pause -= 1;
            }
            waits = run.count > 1 && slot_of(run.link.peer) == place;
        }
        slot.run = self.runs.len() as u16;
        self.runs.push(Run { link: *link, count: 1, segment_bytes: bytes, bytes, waits });
        (slot.run.into(), 0)
    }

    /// A refusal comes of one route's MTU or device, so other peers keep their offload.
    pub(super) fn pause(&mut self, peer: SocketAddr) {
        self.slots[slot_of(peer)].pause = PAUSE;
    }

    pub(super) fn all(&self) -> &[Run] {
        &self.runs
    }

    pub(super) fn clear(&mut self) {
        self.runs.clear();
    }
}

#[inline]
fn slot_of(peer: SocketAddr) -> usize {
    let ip = match peer.ip() {
        IpAddr::V4(ip) => u64::from(ip.to_bits()),
        IpAddr::V6(ip) => (ip.to_bits() >> 64) as u64 ^ ip.to_bits() as u64,
    };
    let mixed = (ip.rotate_left(16) ^ u64::from(peer.port())).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed >> (u64::BITS - SLOTS.ilog2())) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link(port: u16) -> Link {
        Link { peer: ([192, 0, 2, 1], port).into(), local: ([192, 0, 2, 2], 7701).into() }
    }

    /// Each run's port, count, and whether it waits.
    fn batch(runs: &mut Runs, datagrams: &[(u16, usize)]) -> Vec<(u16, usize, bool)> {
        runs.clear();
        for &(port, bytes) in datagrams {
            runs.add(&link(port), bytes, true);
        }
        runs.all().iter().map(|run| (run.link.peer.port(), run.count, run.waits)).collect()
    }

    #[test]
    fn interleaved_datagrams_join_until_the_size_changes() {
        let datagrams = [(1, 100), (2, 50), (1, 100), (2, 60), (1, 99), (1, 99), (2, 50), (2, 0)];
        let expected = [(1, 3, false), (2, 1, false), (2, 2, false), (1, 1, true), (2, 1, true)];
        assert_eq!(batch(&mut Runs::with_capacity(0), &datagrams), expected);
    }

    #[test]
    fn a_run_keeps_within_the_kernels_limits() {
        let runs = &mut Runs::with_capacity(0);
        assert_eq!(batch(runs, &[(1, 100); 70]), [(1, 64, false), (1, 6, true)]);
        assert_eq!(batch(runs, &[(1, 1452); 50]), [(1, 45, false), (1, 5, true)]);
    }

    #[test]
    fn a_pause_is_for_one_peer_and_ends() {
        let runs = &mut Runs::with_capacity(0);
        runs.pause(link(1).peer);
        for _ in 0..PAUSE {
            let expected = [(1, 1, false), (1, 1, false), (2, 2, false)];
            assert_eq!(batch(runs, &[(1, 9), (1, 9), (2, 9), (2, 9)]), expected);
        }
        assert_eq!(batch(runs, &[(1, 9); 2]), [(1, 2, false)]);
    }
}
