//! The sealed envelope of requests, notices and signals: prefix, id, nonce, ciphertext, tag.
//!
//! The cipher is ChaCha20-Poly1305, and all that precedes the ciphertext is its associated data. Nonces are
//! random, so no restart can reuse one.

use rand::CryptoRng;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};

use super::{
    Datagram, Kind, Malformed, Reader,
    codec::{Put, pad},
};
use crate::{AttemptId, CapabilityId, Secret, limits::PROBED_DATAGRAM_BYTES};

pub(super) const TAG_BYTES: usize = 16;

/// Why a sealed datagram was not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejected {
    /// It was not sealed with this secret, or was altered since.
    #[error("the datagram's tag is wrong")]
    BadTag,
    /// It is authentic, but does not hold the message expected.
    #[error("malformed message")]
    Malformed,
}

impl From<Malformed> for Rejected {
    fn from(_: Malformed) -> Self {
        Self::Malformed
    }
}

/// A sealed datagram whose clear part has been read. Nothing in it is authenticated yet.
#[derive(Clone, Copy, Debug)]
pub struct Envelope<'a> {
    kind: Kind,
    id: [u8; 16],
    nonce: [u8; NONCE_LEN],
    grant: &'a [u8],
    clear: &'a [u8],
    sealed: &'a [u8],
}

impl<'a> Envelope<'a> {
    /// Reads the clear part of a request, a notice or a signal.
    pub fn parse(datagram: &'a [u8]) -> Result<Self, Malformed> {
        let kind = Kind::of(datagram).filter(|kind| !matches!(kind, Kind::Relay | Kind::Data));
        let kind = kind.ok_or(Malformed)?;
        let mut reader = Reader::new(&datagram[4..]);
        let (id, nonce) = (reader.array()?, reader.array()?);
        let grant = if kind == Kind::Bind { reader.bytes()? } else { &[] };
        let sealed = reader.rest();
        if sealed.len() < TAG_BYTES || datagram.len() > PROBED_DATAGRAM_BYTES {
            return Err(Malformed);
        }
        Ok(Self { kind, id, nonce, grant, clear: &datagram[..datagram.len() - sealed.len()], sealed })
    }

    /// What the envelope claims to hold.
    pub const fn kind(&self) -> Kind {
        self.kind
    }

    /// The capability whose secret opens a request or a notice.
    pub const fn capability(&self) -> CapabilityId {
        CapabilityId::from_bytes(self.id)
    }

    /// The attempt whose link secret opens a signal.
    pub const fn attempt(&self) -> AttemptId {
        AttemptId::from_bytes(self.id)
    }

    /// The sealed relay grant of a [`Kind::Bind`] request; empty for other kinds.
    pub const fn grant(&self) -> &'a [u8] {
        self.grant
    }

    pub(super) const fn len(&self) -> usize {
        self.clear.len() + self.sealed.len()
    }

    pub(super) fn open<T>(
        &self,
        secret: &Secret,
        read: impl FnOnce(&[u8]) -> Result<T, Malformed>,
    ) -> Result<T, Rejected> {
        let mut buffer = Datagram::new();
        buffer.put(self.sealed);
        let nonce = Nonce::assume_unique_for_key(self.nonce);
        let plain = cipher(secret).open_in_place(nonce, Aad::from(self.clear), &mut buffer);
        Ok(read(plain.map_err(|_| Rejected::BadTag)?)?)
    }
}

/// A datagram being written: the clear part is done, and the plaintext follows.
pub(super) struct Sealer {
    datagram: Datagram,
    nonce: [u8; NONCE_LEN],
    clear_bytes: usize,
}

impl Sealer {
    pub(super) fn new(kind: Kind, id: &[u8; 16], grant: &[u8], rng: &mut impl CryptoRng) -> Self {
        let mut nonce = [0; NONCE_LEN];
        rng.fill_bytes(&mut nonce);
        let mut datagram = Datagram::new();
        [&kind.prefix()[..], id, &nonce].into_iter().for_each(|part| datagram.put(part));
        if kind == Kind::Bind {
            datagram.put_bytes(grant);
        }
        Self { clear_bytes: datagram.len(), datagram, nonce }
    }

    pub(super) fn pad_plaintext(&mut self, length: usize) {
        pad(&mut self.datagram, self.clear_bytes + length);
    }

    pub(super) fn pad_datagram(&mut self, length: usize) {
        pad(&mut self.datagram, length.min(PROBED_DATAGRAM_BYTES).saturating_sub(TAG_BYTES));
    }

    pub(super) fn seal(mut self, secret: &Secret) -> Datagram {
        let (clear, plain) = self.datagram.split_at_mut(self.clear_bytes);
        let nonce = Nonce::assume_unique_for_key(self.nonce);
        let tag = cipher(secret).seal_in_place_separate_tag(nonce, Aad::from(&*clear), plain);
        self.datagram.put(tag.expect("a datagram is within the cipher's limit").as_ref());
        self.datagram
    }
}

impl Put for Sealer {
    fn put(&mut self, bytes: &[u8]) {
        self.datagram.put(bytes);
    }
}

fn cipher(secret: &Secret) -> LessSafeKey {
    LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, secret.as_bytes()).expect("a secret is 32 bytes"))
}
