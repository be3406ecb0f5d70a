//! The header of an ENet datagram.

use std::time::Duration;

/// Stands for a peer's id until the other side has chosen one.
pub(super) const NO_PEER: u16 = 0x0fff;
const SENT_TIME: u16 = 0x8000;
const COMPRESSED: u16 = 0x4000;

/// A datagram, split after its header.
pub(super) struct Parts<'a> {
    /// The id that its receiver chose for this connection.
    pub(super) peer: u16,
    pub(super) header: &'a [u8],
    pub(super) commands: &'a [u8],
}

impl<'a> Parts<'a> {
    pub(super) fn of(datagram: &'a [u8]) -> Option<Self> {
        let word = u16::from_be_bytes(*datagram.first_chunk()?);
        let (header, commands) = datagram.split_at_checked(if word & SENT_TIME == 0 { 2 } else { 4 })?;
        (word & COMPRESSED == 0).then_some(Self { peer: word & NO_PEER, header, commands })
    }

    /// The header with peer 0 in place of its own, which is the only peer that a player's host has.
    pub(super) fn for_first_peer(&self) -> Vec<u8> {
        let mut datagram = Vec::with_capacity(self.header.len() + self.commands.len());
        datagram.extend((short(self.header, 0) & !NO_PEER).to_be_bytes());
        datagram.extend(&self.header[2..]);
        datagram
    }
}

/// Moves the time that an acknowledgement will echo. It stays a tick short, as ENet ignores one from the future.
pub(super) fn postdate(datagram: &mut [u8], by: Duration) {
    if short(datagram, 0) & SENT_TIME != 0 {
        let sent = short(datagram, 2).wrapping_add(by.as_millis().saturating_sub(1) as u16);
        datagram[2..4].copy_from_slice(&sent.to_be_bytes());
    }
}

pub(super) fn short(bytes: &[u8], at: usize) -> u16 {
    u16::from_be_bytes([bytes[at], bytes[at + 1]])
}

pub(super) fn long(bytes: &[u8], at: usize) -> u32 {
    u32::from(short(bytes, at)) << 16 | u32::from(short(bytes, at + 2))
}
