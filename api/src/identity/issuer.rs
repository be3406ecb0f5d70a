//! Issuing and verifying bearer credentials, and players' pseudonyms. The fuzz targets compile this file alone.
//!
//! A credential is a prefix that names its kind and version, then in Base64 a key id, the claims and an
//! HMAC-SHA-256. The tag covers the prefix, so no kind can pass for another.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use muster_shared::{KeyRing, Secret, Subject, TenantId, Token};
use ring::hmac;
use serde::{Serialize, de::DeserializeOwned};
use subtle::ConstantTimeEq;

const TAG_BYTES: usize = 32;
/// Room for a player token with the longest user id.
const MAX_BYTES: usize = 384;

/// What one kind of credential says.
pub(crate) trait Claims: Serialize + DeserializeOwned {
    const PREFIX: &str;
}

struct TokenKey {
    id: [u8; 4],
    key: hmac::Key,
}

impl TokenKey {
    fn new(secret: &Secret) -> Self {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        Self { id: mac(&key, &[b"muster/key-id/1"]), key }
    }

    fn tag<C: Claims>(&self, signed: &[u8]) -> [u8; TAG_BYTES] {
        mac(&self.key, &[C::PREFIX.as_bytes(), signed])
    }
}

pub(crate) struct Issuer {
    /// The current one first.
    keys: Vec<TokenKey>,
    subject_key: hmac::Key,
}

impl Issuer {
    pub(crate) fn new(token_keys: &KeyRing, subject_key: &Secret) -> Self {
        let keys = token_keys.all().iter().map(TokenKey::new).collect();
        Self { keys, subject_key: hmac::Key::new(hmac::HMAC_SHA256, subject_key.as_bytes()) }
    }

    pub(crate) fn issue<C: Claims>(&self, claims: &C) -> Token {
        let mut bytes = Vec::with_capacity(MAX_BYTES);
        let current = &self.keys[0];
        bytes.extend(current.id);
        postcard::to_io(claims, &mut bytes).expect("claims always encode");
        bytes.extend(current.tag::<C>(&bytes));
        let mut text = String::with_capacity(2 * bytes.len());
        text.push_str(C::PREFIX);
        BASE64_URL_SAFE_NO_PAD.encode_string(bytes, &mut text);
        Token::new(text)
    }

    /// The claims of a credential of this kind made under any key of the ring. Expiry is the caller's to judge.
    pub(crate) fn verify<C: Claims>(&self, text: &str) -> Option<C> {
        let encoded = text.strip_prefix(C::PREFIX)?;
        let mut buffer = [0; MAX_BYTES];
        let length = BASE64_URL_SAFE_NO_PAD.decode_slice(encoded, &mut buffer).ok()?;
        let (signed, tag) = buffer[..length].split_last_chunk::<TAG_BYTES>()?;
        let (id, claims) = signed.split_first_chunk()?;
        let authentic = self.keys.iter().any(|key| key.id == *id && key.tag::<C>(signed).ct_eq(tag).into());
        authentic.then(|| postcard::from_bytes(claims).ok())?
    }

    /// Stands for a secret in a key of the shared store.
    pub(crate) fn blind(&self, secret: &[&[u8]]) -> String {
        hex::encode(mac::<16>(&self.subject_key, &[b"muster/store-key/1", &secret.concat()]))
    }

    /// The same user is the same player within a tenant, and unrelated across tenants.
    pub(super) fn subject(&self, tenant: TenantId, user_id: &str) -> Subject {
        Subject::from_bytes(mac(
            &self.subject_key,
            &[b"muster/subject/1", tenant.as_bytes(), user_id.as_bytes()],
        ))
    }
}

fn mac<const N: usize>(key: &hmac::Key, parts: &[&[u8]]) -> [u8; N] {
    let mut context = hmac::Context::with_key(key);
    parts.iter().for_each(|part| context.update(part));
    let tag = context.sign();
    *tag.as_ref().first_chunk().expect("no caller takes more than SHA-256 gives")
}
