//! Datagrams that Muster must drop, made from the honest one that was just sent.

use muster_shared::wire::{Kind, RelayHeader, SHARD_OFFSET};
use rand::Rng;

/// Where a relayed datagram has its counter.
const COUNTER: std::ops::Range<usize> = RelayHeader::BYTES - 4..RelayHeader::BYTES;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Junk {
    pub(crate) forgery: Forgery,
    /// How many follow each honest datagram, from the same socket and never coalesced.
    pub(crate) multiple: usize,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum Forgery {
    /// Random bytes
    Random,
    /// The right source, route and next counter, but a wrong tag
    Tag,
    /// An exact copy of an honest datagram
    Replay,
    /// A punch under a capability that nobody was given
    Request,
    /// Each of the four in turn
    Mixed,
}

impl Forgery {
    /// Turns `copy` of an honest datagram into the run's junk datagram of this `number`.
    pub(crate) fn spoil(self, copy: &mut [u8], number: u64, rng: &mut impl Rng) {
        match self {
            Self::Random => rng.fill_bytes(copy),
            Self::Tag => {
                let counter = copy[COUNTER].iter().fold(0, |sum, byte| sum << 8 | u32::from(*byte));
                copy[COUNTER].copy_from_slice(&counter.wrapping_add(1).to_be_bytes());
            }
            Self::Replay => {}
            Self::Request => {
                copy[SHARD_OFFSET - 1] = Kind::Punch as u8;
                rng.fill_bytes(&mut copy[SHARD_OFFSET..]);
            }
            Self::Mixed => {
                [Self::Random, Self::Tag, Self::Replay, Self::Request][number as usize % 4]
                    .spoil(copy, number, rng);
            }
        }
    }
}
