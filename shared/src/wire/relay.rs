//! The relay header: prefix, route, tag and counter, at fixed offsets.
//!
//! The tag is SipHash-2-4 of all that follows it. The bytes before it choose the key, so changing any byte
//! of the datagram fails the check. The relay forwards the payload without the header.

use std::fmt;

use siphasher::sip::SipHasher24;

use super::{Kind, Malformed};
use crate::Shard;

/// One peer's end of a route: the shard in the top byte, and the mediator's own choice in the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RouteId(pub u32);

impl RouteId {
    /// The shard that owns the route.
    #[inline]
    pub const fn shard(self) -> Shard {
        Shard((self.0 >> 24) as u8)
    }
}

byte_string!(
    /// Authenticates one peer's relayed datagrams.
    #[derive(Clone, PartialEq, Eq)]
    RouteKey,
    16
);

impl fmt::Debug for RouteKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RouteKey(..)")
    }
}

impl RouteKey {
    #[inline]
    fn tag(&self, covered: &[u8]) -> u64 {
        SipHasher24::new_with_key(&self.0).hash(covered)
    }
}

/// A relayed datagram whose header has been read. Nothing in it is authenticated until [`Self::verify`].
#[derive(Clone, Copy, Debug)]
pub struct RelayHeader<'a> {
    /// The sender's end of the route.
    pub route: RouteId,
    /// Counts the sender's datagrams under its current key.
    pub counter: u32,
    tag: u64,
    covered: &'a [u8],
}

impl<'a> RelayHeader<'a> {
    /// The header's length.
    pub const BYTES: usize = 20;

    /// Reads the header. The payload must be a signal or data, so that the relay carries nothing else.
    #[inline]
    pub fn parse(datagram: &'a [u8]) -> Result<Self, Malformed> {
        let rest = datagram.strip_prefix(&Kind::Relay.prefix()).ok_or(Malformed)?;
        let (route, rest) = rest.split_first_chunk().ok_or(Malformed)?;
        let (tag, covered) = rest.split_first_chunk().ok_or(Malformed)?;
        let (counter, payload) = covered.split_first_chunk().ok_or(Malformed)?;
        if !matches!(Kind::of(payload), Some(Kind::Signal | Kind::Data)) {
            return Err(Malformed);
        }
        let (route, counter) = (RouteId(u32::from_be_bytes(*route)), u32::from_be_bytes(*counter));
        Ok(Self { route, counter, tag: u64::from_le_bytes(*tag), covered })
    }

    /// Whether the datagram was written with `key`.
    #[inline]
    pub fn verify(&self, key: &RouteKey) -> bool {
        key.tag(self.covered) == self.tag
    }

    /// Fills in the first [`Self::BYTES`] of `datagram`, whose payload is already in place after them.
    ///
    /// # Panics
    /// If `datagram` is shorter than the header.
    #[inline]
    pub fn write(datagram: &mut [u8], route: RouteId, key: &RouteKey, counter: u32) {
        datagram[..4].copy_from_slice(&Kind::Relay.prefix());
        datagram[4..8].copy_from_slice(&route.0.to_be_bytes());
        datagram[16..20].copy_from_slice(&counter.to_be_bytes());
        let tag = key.tag(&datagram[16..]);
        datagram[8..16].copy_from_slice(&tag.to_le_bytes());
    }
}
