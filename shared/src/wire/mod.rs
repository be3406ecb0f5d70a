//! Datagram formats. Integers are big-endian. No datagram allocates, and no input panics.
//!
//! Every datagram begins with [`MAGIC`] and a [`Kind`] byte. Those addressed to a mediator name their shard
//! in the next byte. Readers ignore bytes after the last field that they know, which is how messages grow.

mod address;
mod bridge;
mod codec;
mod data;
mod envelope;
mod notice;
mod relay;
mod report;
mod request;
mod signal;

pub use address::{canonical, is_local_candidate, same_site};
pub use bridge::BridgeMessage;
pub(crate) use codec::Reader;
pub use codec::{Datagram, Malformed};
pub use data::{DataHeader, Frame, LinkId, Step};
pub use envelope::{Envelope, Rejected};
pub use notice::{Advice, Binding, Introduction, Notice, NoticeBody, RelayGrant, Route};
pub use relay::{RelayHeader, RouteId, RouteKey};
pub use report::{Nat, PeerView, Report, Stage};
pub use request::{Cookie, Purpose, Request};
pub use signal::{Answer, Proof, Signal, SignalBody};

/// Begins every Muster datagram, so that it can share a socket with a game's own protocol.
pub const MAGIC: [u8; 3] = [0x1f, 0xff, 0x4d];
/// Where a datagram to a mediator names its shard.
pub const SHARD_OFFSET: usize = 4;

/// The fourth byte: the version (1) in the top three bits, and the type in the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
#[non_exhaustive]
pub enum Kind {
    /// A [`Request`] under a presence capability.
    Presence = 0x21,
    /// A [`Request`] under a punch capability.
    Punch = 0x22,
    /// A [`Request`] under a relay grant.
    Bind = 0x23,
    /// A [`Notice`] from the mediator.
    Notice = 0x24,
    /// A [`RelayHeader`] and a datagram for the other peer.
    Relay = 0x25,
    /// A [`Signal`] between peers.
    Signal = 0x26,
    /// A [`DataHeader`] and an encrypted [`Frame`] between peers.
    Data = 0x27,
}

impl Kind {
    /// The kind of `datagram`, or `None` if it is not Muster's or is of another version.
    #[inline]
    pub fn of(datagram: &[u8]) -> Option<Self> {
        Some(match datagram.strip_prefix(&MAGIC)?.first()? {
            0x21 => Self::Presence,
            0x22 => Self::Punch,
            0x23 => Self::Bind,
            0x24 => Self::Notice,
            0x25 => Self::Relay,
            0x26 => Self::Signal,
            0x27 => Self::Data,
            _ => return None,
        })
    }

    const fn prefix(self) -> [u8; 4] {
        [MAGIC[0], MAGIC[1], MAGIC[2], self as u8]
    }
}
