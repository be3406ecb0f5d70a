//! One direction of one player's traffic, and how its server wants it wrapped.

use std::net::SocketAddr;

use muster_shared::{
    AttemptId,
    wire::{DataHeader, RelayHeader, Route},
};

/// A game frame's type byte.
const FRAME_BYTES: usize = 1;
const NOISE_TAG_BYTES: usize = 16;

pub(crate) struct Flow {
    /// The index of the sending socket.
    pub(crate) from: usize,
    /// The index of the socket at which its datagrams must arrive.
    pub(crate) to: usize,
    pub(crate) destination: SocketAddr,
    pub(crate) framing: Framing,
}

pub(crate) enum Framing {
    /// The same header before every payload, which arrives behind `arrives_behind` bytes.
    Prefixed { header: Box<[u8]>, arrives_behind: usize },
    /// A relayed game frame of the real size. The relay sees only bytes, so they are not encrypted.
    Muster { route: Route, attempt: AttemptId, counter: u32 },
}

impl Framing {
    /// What Muster adds to a relayed game datagram.
    pub(crate) const MUSTER_BYTES: usize =
        RelayHeader::BYTES + DataHeader::BYTES + FRAME_BYTES + NOISE_TAG_BYTES;

    /// Where the payload starts when it is sent, and when it arrives.
    pub(super) fn offsets(&self) -> (usize, usize) {
        const INNER: usize = DataHeader::BYTES + FRAME_BYTES;
        match self {
            Self::Prefixed { header, arrives_behind } => (header.len(), *arrives_behind),
            Self::Muster { .. } => (RelayHeader::BYTES + INNER, INNER),
        }
    }

    pub(super) fn overhead(&self) -> usize {
        match self {
            Self::Prefixed { header, .. } => header.len(),
            Self::Muster { .. } => Self::MUSTER_BYTES,
        }
    }

    /// Completes `datagram`, whose payload is in place.
    pub(super) fn wrap(&mut self, datagram: &mut [u8]) {
        match self {
            Self::Prefixed { header, .. } => datagram[..header.len()].copy_from_slice(header),
            Self::Muster { route, attempt, counter } => {
                let header = DataHeader { link: (*attempt).into(), counter: *counter }.encode();
                datagram[RelayHeader::BYTES..][..DataHeader::BYTES].copy_from_slice(&header);
                RelayHeader::write(datagram, route.id, &route.key, *counter);
                *counter = counter.wrapping_add(1);
            }
        }
    }
}
