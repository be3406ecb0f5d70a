//! Where envelopes begin and end.

use bytes::{Buf, BufMut, Bytes, BytesMut};

use crate::limits::ENVELOPE_BYTES;

/// The size of the length in front of a framed envelope. What follows it is the envelope as a datagram.
pub const LENGTH_BYTES: usize = 4;
pub(super) const KIND_BYTES: usize = 2;

/// An envelope whose body has not been read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Envelope {
    /// One of [`kind`](super::kind), or a game's.
    pub kind: u16,
    /// All that follows the kind.
    pub body: Bytes,
}

/// Bytes that are no envelope. A stream cannot be followed past them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FrameError {
    /// The length is over the limit.
    #[error("an envelope claims {0} bytes, over the limit of {ENVELOPE_BYTES}")]
    TooLarge(usize),
    /// There is no room for a kind, or fewer bytes than the length claims.
    #[error("an envelope is cut short")]
    Truncated,
}

impl Envelope {
    /// Reads a datagram or an ENet packet.
    pub fn from_datagram(mut datagram: Bytes) -> Result<Self, FrameError> {
        checked(datagram.len())?;
        Ok(Self { kind: datagram.get_u16(), body: datagram })
    }

    /// Takes the first envelope off a WebSocket message, which holds only whole ones.
    pub fn take(message: &mut Bytes) -> Result<Self, FrameError> {
        let length = claimed(message)?.filter(|length| LENGTH_BYTES + length <= message.len());
        let length = length.ok_or(FrameError::Truncated)?;
        message.advance(LENGTH_BYTES);
        Self::from_datagram(message.split_to(length))
    }

    /// Length, kind and body, as on a stream.
    pub fn encode(&self) -> Bytes {
        frame(self.kind, self.body.len(), |out| out.put_slice(&self.body))
    }
}

/// Cuts a stream into envelopes. It holds at most one unfinished envelope and the latest chunk, provided that
/// [`pop`](Self::pop) is called until it gives `None` before each [`push`](Self::push).
#[derive(Debug, Default)]
pub struct Splitter {
    pending: BytesMut,
}

impl Splitter {
    /// Adds what came next on the stream.
    pub fn push(&mut self, chunk: &[u8]) {
        self.pending.extend_from_slice(chunk);
    }

    /// The next whole envelope. A length over the limit fails as soon as its four bytes are in.
    pub fn pop(&mut self) -> Result<Option<Envelope>, FrameError> {
        let whole = claimed(&self.pending)?.filter(|length| LENGTH_BYTES + length <= self.pending.len());
        let Some(length) = whole else { return Ok(None) };
        self.pending.advance(LENGTH_BYTES);
        let envelope = self.pending.split_to(length).freeze();
        if self.pending.is_empty() {
            // An idle connection keeps no buffer.
            self.pending = BytesMut::new();
        }
        Envelope::from_datagram(envelope).map(Some)
    }

    /// Whether the stream could end here without cutting an envelope short.
    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }
}

fn claimed(bytes: &[u8]) -> Result<Option<usize>, FrameError> {
    bytes.first_chunk().map(|length| checked(u32::from_be_bytes(*length) as usize)).transpose()
}

fn checked(length: usize) -> Result<usize, FrameError> {
    match length {
        ..KIND_BYTES => Err(FrameError::Truncated),
        KIND_BYTES..=ENVELOPE_BYTES => Ok(length),
        _ => Err(FrameError::TooLarge(length)),
    }
}

/// Frames what `write` appends, in one allocation if that is `expected` bytes or fewer.
pub(super) fn frame(kind: u16, expected: usize, write: impl FnOnce(&mut Vec<u8>)) -> Bytes {
    let mut out = Vec::with_capacity(LENGTH_BYTES + KIND_BYTES + expected);
    out.put_u32(0);
    out.put_u16(kind);
    write(&mut out);
    let length = u32::try_from(out.len() - LENGTH_BYTES).unwrap_or(u32::MAX);
    out[..LENGTH_BYTES].copy_from_slice(&length.to_be_bytes());
    out.into()
}
