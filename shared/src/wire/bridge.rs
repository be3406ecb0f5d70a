//! The binary messages of a bridge's WebSocket.

use std::net::SocketAddr;

use super::{Malformed, Reader, codec::Put};
use crate::limits::PROBED_DATAGRAM_BYTES;

/// Where an address would have its family.
const MOVE: u8 = 0;

/// One message between a peer and a gateway. A reader skips one that it cannot parse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BridgeMessage<'a> {
    /// A datagram to or from a mediator.
    Datagram {
        /// An address that peers know the mediator by.
        mediator: SocketAddr,
        /// The datagram.
        bytes: &'a [u8],
    },
    /// The gateway is draining: move to another, if there is one. This one works meanwhile.
    Move,
}

impl<'a> BridgeMessage<'a> {
    /// The largest message: an IPv6 address and a whole datagram.
    pub const MAX_BYTES: usize = 19 + PROBED_DATAGRAM_BYTES;

    /// Reads a message.
    pub fn parse(message: &'a [u8]) -> Result<Self, Malformed> {
        if message.first() == Some(&MOVE) {
            return Ok(Self::Move);
        }
        let mut reader = Reader::new(message);
        Ok(Self::Datagram { mediator: reader.address()?, bytes: reader.rest() })
    }

    /// The message's bytes.
    pub fn encode(self) -> Vec<u8> {
        let Self::Datagram { mediator, bytes } = self else { return vec![MOVE] };
        let mut message = Vec::with_capacity(Self::MAX_BYTES - PROBED_DATAGRAM_BYTES + bytes.len());
        message.put_address(mediator);
        message.put(bytes);
        message
    }
}

impl Put for Vec<u8> {
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}
