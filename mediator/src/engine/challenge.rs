//! Stateless proof that a peer receives at the address that it sends from.

use std::{
    hash::Hasher,
    net::{IpAddr, SocketAddr},
};

use muster_shared::{CapabilityId, Shard, Timestamp, wire::Cookie};
use rand::{CryptoRng, RngExt};
use siphasher::sip128::{Hasher128, SipHasher24};

/// A cookie is good in its own bucket and the next, which outlasts any round trip and its retries.
const BUCKET_MS: u64 = 15_000;

/// Each shard has its key, which follows it to whichever worker an upgrade gives it.
pub(super) struct Cookies([[u8; 16]; Shard::COUNT]);

impl Cookies {
    pub(super) fn new(rng: &mut impl CryptoRng) -> Self {
        Self([rng.random(); _])
    }

    pub(super) const fn key(&self, shard: Shard) -> [u8; 16] {
        self.0[shard.0 as usize]
    }

    pub(super) const fn set_key(&mut self, shard: Shard, key: [u8; 16]) {
        self.0[shard.0 as usize] = key;
    }

    pub(super) fn issue(&self, capability: CapabilityId, source: SocketAddr, now: Timestamp) -> Cookie {
        Cookie::from_bytes(self.compute(capability, source, now.0 / BUCKET_MS).to_be_bytes())
    }

    pub(super) fn accepts(
        &self,
        cookie: Cookie,
        id: CapabilityId,
        source: SocketAddr,
        now: Timestamp,
    ) -> bool {
        // Compared as one integer, so that the time taken tells nothing of a matching prefix.
        let shown = u128::from_be_bytes(*cookie.as_bytes());
        let bucket = now.0 / BUCKET_MS;
        shown != 0 && [bucket, bucket.wrapping_sub(1)].iter().any(|&at| self.compute(id, source, at) == shown)
    }

    fn compute(&self, capability: CapabilityId, source: SocketAddr, bucket: u64) -> u128 {
        let ip = match source.ip() {
            IpAddr::V4(ip) => ip.to_ipv6_mapped(),
            IpAddr::V6(ip) => ip,
        };
        let mut hasher = SipHasher24::new_with_key(&self.key(capability.shard()));
        hasher.write(capability.as_bytes());
        hasher.write(&ip.octets());
        hasher.write(&source.port().to_be_bytes());
        hasher.write(&bucket.to_be_bytes());
        hasher.finish128().as_u128()
    }
}
