//! Sealing what goes into the store: a version, a key's id, a salt, and ChaCha20-Poly1305 under a key that
//! is derived for that salt alone. The place where it is kept or sent is authenticated with it.

use muster_shared::{KeyRing, Secret};
use ring::{
    aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey},
    hkdf::{HKDF_SHA256, Prk, Salt},
};

use super::metrics::Flaw;

const VERSION: u8 = 1;
const SALT_AT: usize = 5;
const HEADER_BYTES: usize = SALT_AT + 16;

/// Tells one write of a record from every other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp(pub(super) [u8; HEADER_BYTES]);

/// The token keys, the current one first.
pub(super) struct Sealer(Vec<Key>);

struct Key {
    id: [u8; 4],
    root: Prk,
}

impl Sealer {
    pub(super) fn new(ring: &KeyRing) -> Self {
        Self(ring.all().iter().map(Key::new).collect())
    }

    pub(super) fn key_id(&self) -> [u8; 4] {
        self.0[0].id
    }

    pub(super) fn seal(&self, place: &str, plain: &[u8]) -> (Stamp, Vec<u8>) {
        let mut header = [VERSION; HEADER_BYTES];
        header[1..SALT_AT].copy_from_slice(&self.key_id());
        rand::fill(&mut header[SALT_AT..]);
        let mut sealed = Vec::with_capacity(HEADER_BYTES + plain.len() + CHACHA20_POLY1305.tag_len());
        sealed.extend_from_slice(&header);
        sealed.extend_from_slice(plain);
        let (key, nonce) = self.0[0].for_header(&header);
        let tag = key.seal_in_place_separate_tag(nonce, Aad::from(place), &mut sealed[HEADER_BYTES..]);
        sealed.extend_from_slice(tag.expect("the cipher takes 256 GiB").as_ref());
        (Stamp(header), sealed)
    }

    pub(super) fn open<'a>(&self, place: &str, sealed: &'a mut [u8]) -> Result<(Stamp, &'a [u8]), Flaw> {
        let (header, body) = sealed.split_first_chunk_mut::<HEADER_BYTES>().ok_or(Flaw::Malformed)?;
        if header[0] != VERSION {
            return Err(Flaw::UnknownVersion);
        }
        let key = self.0.iter().find(|key| key.id == header[1..SALT_AT]).ok_or(Flaw::UnknownKey)?;
        let (key, nonce) = key.for_header(header);
        let plain = key.open_in_place(nonce, Aad::from(place), body).map_err(|_| Flaw::Forged)?;
        Ok((Stamp(*header), plain))
    }
}

impl Key {
    fn new(secret: &Secret) -> Self {
        let root = Salt::new(HKDF_SHA256, b"muster/1 fleet").extract(secret.as_bytes());
        let mut block = [0; 32];
        root.expand(&[b"id"], HKDF_SHA256).and_then(|id| id.fill(&mut block)).expect("it is one block long");
        Self { id: std::array::from_fn(|index| block[index]), root }
    }

    /// Each key seals once, so the nonce is fixed. Random nonces under one key would wear out on a busy bus.
    fn for_header(&self, header: &[u8; HEADER_BYTES]) -> (LessSafeKey, Nonce) {
        let info = [header.as_slice()];
        let key = self.root.expand(&info, &CHACHA20_POLY1305).expect("it is one block long");
        (LessSafeKey::new(UnboundKey::from(key)), Nonce::assume_unique_for_key([0; 12]))
    }
}
