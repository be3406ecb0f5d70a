//! Between the peers, sealed with the attempt's link secret: probes, and the Noise handshake.

use rand::CryptoRng;
use subtle::ConstantTimeEq;

use super::{Datagram, Envelope, Kind, Malformed, Reader, Rejected, codec::Put, envelope::Sealer};
use crate::{AttemptId, Blob, Outcome, Role, Secret};

/// Room for a Noise handshake message that carries the largest ticket.
const HANDSHAKE_BYTES: usize = 384;
/// In the byte of the role.
const BRIDGED: u8 = 0x80;

/// One signal. Each is accepted once, so a repeat is sealed anew with the next sequence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signal {
    /// The sender's role. Both peers share the secret, so this is what stops a reflected copy.
    pub from: Role,
    /// Whether the sender reaches the relay through a bridge.
    pub bridged: bool,
    /// Counts the sender's signals.
    pub sequence: u32,
    /// What it says.
    pub body: SignalBody,
}

/// What a signal says.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SignalBody {
    /// Asks for an echo on the path that it came by.
    Probe {
        /// Means something to the sender only.
        token: u64,
        /// The size that the datagram is padded to, if it is smaller. On receipt, its real size.
        size: u16,
    },
    /// Answers a probe, and is as small as the smallest probe.
    Echo {
        /// The probe's token.
        token: u64,
    },
    /// The first Noise message, from the client. Its payload is the ticket.
    Hello(Blob<HANDSHAKE_BYTES>),
    /// The second Noise message, from the host. Its payload is an [`Answer`].
    Welcome(Blob<HANDSHAKE_BYTES>),
}

impl Signal {
    /// Seals this for the other peer.
    pub fn seal(&self, attempt: AttemptId, secret: &Secret, rng: &mut impl CryptoRng) -> Datagram {
        let mut out = Sealer::new(Kind::Signal, attempt.as_bytes(), &[], rng);
        out.put(&[self.from as u8 | if self.bridged { BRIDGED } else { 0 }]);
        out.put(&self.sequence.to_be_bytes());
        match &self.body {
            SignalBody::Probe { token, size } => {
                out.put(&[1]);
                out.put(&token.to_be_bytes());
                out.pad_datagram(usize::from(*size));
            }
            SignalBody::Echo { token } => {
                out.put(&[2]);
                out.put(&token.to_be_bytes());
            }
            SignalBody::Hello(message) => {
                out.put(&[3]);
                out.put_bytes(message);
            }
            SignalBody::Welcome(message) => {
                out.put(&[4]);
                out.put_bytes(message);
            }
        }
        out.seal(secret)
    }

    /// Authenticates and reads a signal.
    pub fn open(envelope: &Envelope<'_>, secret: &Secret) -> Result<Self, Rejected> {
        if envelope.kind() != Kind::Signal {
            return Err(Rejected::Malformed);
        }
        envelope.open(secret, |plain| {
            let mut reader = Reader::new(plain);
            let (first, sequence) = (reader.u8()?, reader.u32()?);
            let (from, bridged) = (Role::from_code(first & !BRIDGED).ok_or(Malformed)?, first & BRIDGED != 0);
            let body = match reader.u8()? {
                1 => SignalBody::Probe { token: reader.u64()?, size: envelope.len() as u16 },
                2 => SignalBody::Echo { token: reader.u64()? },
                3 => SignalBody::Hello(reader.blob()?),
                4 => SignalBody::Welcome(reader.blob()?),
                _ => return Err(Malformed),
            };
            Ok(Self { from, bridged, sequence, body })
        })
    }
}

byte_string!(
    /// Chosen by the host and readable only with the client's key. It follows a ticket that is shown
    /// through the game's own transport.
    #[derive(Clone, Eq)]
    Proof,
    16
);

impl PartialEq for Proof {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl std::fmt::Debug for Proof {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Proof(..)")
    }
}

/// The host's answer to a ticket in the handshake.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The last word: [`Outcome::Connected`] admits, and anything else refuses.
    Verdict(Outcome),
    /// Show the ticket and this proof through the game's own transport. The verdict follows as a frame.
    ShowTicket(Proof),
}

impl Answer {
    /// The payload of the second Noise message.
    pub fn encode(&self) -> Datagram {
        let mut out = Datagram::new();
        match self {
            Self::Verdict(outcome) => out.put(&[1, *outcome as u8]),
            Self::ShowTicket(proof) => [&[2], &proof.0[..]].into_iter().for_each(|part| out.put(part)),
        }
        out
    }

    /// Reads the payload of the second Noise message.
    pub fn parse(payload: &[u8]) -> Result<Self, Malformed> {
        let mut reader = Reader::new(payload);
        match reader.u8()? {
            1 => reader.code(Outcome::from_code).map(Self::Verdict),
            2 => Ok(Self::ShowTicket(Proof(reader.array()?))),
            _ => Err(Malformed),
        }
    }
}
