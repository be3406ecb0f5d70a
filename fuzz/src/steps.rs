//! Reading an input as a script, and sealing bytes that no honest peer would.

use muster_shared::{Secret, wire::Envelope};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};

const MOST_STEPS: usize = 32;
/// After the prefix and the id.
const NONCE_AT: usize = 20;

pub(crate) struct Step<'a> {
    pub(crate) action: u8,
    pub(crate) whom: usize,
    pub(crate) bytes: &'a [u8],
}

/// Each step is an action, whom it is for, a 16-bit length and up to that many bytes.
pub(crate) fn steps(mut input: &[u8]) -> impl Iterator<Item = Step<'_>> {
    let next = move || {
        let (&[action, whom, high, low], rest) = input.split_first_chunk()?;
        let bytes;
        (bytes, input) = rest.split_at(rest.len().min(u16::from_be_bytes([high, low]).into()));
        Some(Step { action, whom: whom.into(), bytes })
    };
    std::iter::from_fn(next).take(MOST_STEPS)
}

/// `honest`, changed by pairs of a place and a mask, and lengthened by an odd byte at the end.
pub(crate) fn edited(honest: &[u8], edits: &[u8]) -> Vec<u8> {
    let (mut bytes, (pairs, rest)) = (honest.to_vec(), edits.as_chunks());
    let mut place = 0;
    for &[step, mask] in pairs {
        place = (place + usize::from(step)) % honest.len();
        bytes[place] ^= mask;
    }
    bytes.extend(rest);
    bytes
}

/// An honest sealed datagram with another plaintext, and a valid tag.
pub(crate) fn resealed(honest: &[u8], secret: &Secret, change: impl FnOnce(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let grant = Envelope::parse(honest).unwrap().grant();
    let grant_end = || grant.as_ptr_range().end.addr() - honest.as_ptr().addr();
    let (clear, sealed) = honest.split_at(if grant.is_empty() { NONCE_AT + NONCE_LEN } else { grant_end() });
    let key = LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, secret.as_bytes()).unwrap());
    let nonce = || Nonce::try_assume_unique_for_key(&clear[NONCE_AT..][..NONCE_LEN]).unwrap();
    let mut plain = change(key.open_in_place(nonce(), Aad::from(clear), &mut sealed.to_vec()).unwrap());
    key.seal_in_place_append_tag(nonce(), Aad::from(clear), &mut plain).unwrap();
    [clear, &plain].concat()
}
