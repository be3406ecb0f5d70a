//! Between the peers, encrypted end to end: a header, then one Noise transport message that holds a frame.

use super::{Kind, Malformed, Reader};
use crate::{AttemptId, Outcome};

/// Tells a peer's links apart. It is the last four bytes of the attempt id, so it may rarely collide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LinkId([u8; 4]);

impl From<AttemptId> for LinkId {
    fn from(attempt: AttemptId) -> Self {
        let [.., a, b, c, d] = *attempt.as_bytes();
        Self([a, b, c, d])
    }
}

/// The clear part of a data datagram.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataHeader {
    /// The link whose keys open it.
    pub link: LinkId,
    /// The low 32 bits of the Noise nonce.
    pub counter: u32,
}

impl DataHeader {
    /// The header's length.
    pub const BYTES: usize = 12;

    /// The header's bytes.
    pub fn encode(self) -> [u8; Self::BYTES] {
        let parts = [Kind::Data.prefix(), self.link.0, self.counter.to_be_bytes()];
        std::array::from_fn(|index| parts[index / 4][index % 4])
    }

    /// Splits a data datagram into its header and its ciphertext.
    pub fn parse(datagram: &[u8]) -> Result<(Self, &[u8]), Malformed> {
        let mut reader = Reader::new(datagram.strip_prefix(&Kind::Data.prefix()).ok_or(Malformed)?);
        Ok((Self { link: LinkId(reader.array()?), counter: reader.u32()? }, reader.rest()))
    }

    /// The whole nonce: the one with these low bits that is nearest to `expected`.
    pub fn nonce(self, expected: u64) -> u64 {
        let distance = self.counter.wrapping_sub(expected as u32) as i32;
        expected.checked_add_signed(distance.into()).unwrap_or(self.counter.into())
    }
}

/// A message from the host that the client confirms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The second Noise message.
    Welcome = 0,
    /// A [`Frame::Verdict`].
    Verdict = 1,
}

/// The plaintext of a data datagram.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Frame<'a> {
    /// A whole game datagram.
    Game(&'a [u8]),
    /// One of the two parts of a game datagram that is too large for the path.
    Part {
        /// Counts the sender's split datagrams.
        message: u32,
        /// Whether this is the second part.
        second: bool,
        /// This part's bytes.
        bytes: &'a [u8],
    },
    /// The client has this message from the host.
    Confirm(Step),
    /// The host's last word on a ticket that was shown through the game's own transport.
    Verdict(Outcome),
    /// The sender has left.
    Close(Outcome),
}

impl<'a> Frame<'a> {
    /// Appends the frame to `out`.
    pub fn encode(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Game(bytes) => [&[0], bytes].into_iter().for_each(|part| out.extend_from_slice(part)),
            Self::Part { message, second, bytes } => {
                out.push(1);
                out.extend(message.to_be_bytes());
                out.push(second.into());
                out.extend_from_slice(bytes);
            }
            Self::Confirm(step) => out.extend([2, step as u8]),
            Self::Verdict(outcome) => out.extend([3, outcome as u8]),
            Self::Close(outcome) => out.extend([4, outcome as u8]),
        }
    }

    /// Reads a decrypted frame.
    pub fn parse(plain: &'a [u8]) -> Result<Self, Malformed> {
        let mut reader = Reader::new(plain);
        Ok(match reader.u8()? {
            0 => Self::Game(reader.rest()),
            1 => Self::Part { message: reader.u32()?, second: reader.flag()?, bytes: reader.rest() },
            2 => Self::Confirm(if reader.flag()? { Step::Verdict } else { Step::Welcome }),
            3 => Self::Verdict(reader.code(Outcome::from_code)?),
            4 => Self::Close(reader.code(Outcome::from_code)?),
            _ => return Err(Malformed),
        })
    }
}
