//! The bearer credentials that the API issues, and players' pseudonyms.
//!
//! A credential is a prefix that names its kind and version, then in Base64 a key id, the claims and an
//! HMAC-SHA-256. The tag covers the prefix, so no kind can pass for another.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use muster_shared::{AttemptId, Epoch, KeyRing, Secret, Subject, TenantId, Timestamp, Token};
use ring::hmac;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use subtle::ConstantTimeEq;

use crate::{app::now, directory::title::Title, store::SessionKey};

const TAG_BYTES: usize = 32;
/// Room for a player token with the longest user id.
const MAX_BYTES: usize = 384;

/// What one kind of credential says.
pub(crate) trait Claims: Serialize + DeserializeOwned {
    const PREFIX: &str;
}

/// Who a host is asked to admit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Player {
    pub(crate) subject: Subject,
    pub(crate) guest: bool,
    /// A revocation at or after this time refuses the player.
    pub(crate) vouched_at: Timestamp,
}

impl Player {
    pub(crate) fn new_guest() -> Self {
        Self { subject: Subject::random(&mut rand::rng()), guest: true, vouched_at: now() }
    }
}

/// The studio's id for a player. It has no `Debug`, so that no log can show it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct UserId(pub(crate) String);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct PlayerClaims {
    pub(crate) tenant: TenantId,
    pub(crate) player: Player,
    /// No backend vouched for this guest, so the token works only while the tenant admits guests.
    pub(crate) walk_in: bool,
    pub(crate) expires_at: Timestamp,
    pub(crate) user_id: Option<UserId>,
}

/// Holds no expiry: a lease is good for as long as the store has this registration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LeaseClaims {
    pub(crate) session: SessionKey,
    pub(crate) epoch: Epoch,
    pub(crate) title: Title,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ReportClaims {
    pub(crate) tenant: TenantId,
    pub(crate) attempt: AttemptId,
    pub(crate) expires_at: Timestamp,
}

impl Claims for PlayerClaims {
    const PREFIX: &str = "mp1.";
}

impl Claims for LeaseClaims {
    const PREFIX: &str = "ml1.";
}

impl Claims for ReportClaims {
    const PREFIX: &str = "mr1.";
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

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::Index};

    use super::*;

    fn issuer(key: u8) -> Issuer {
        Issuer::new(&Secret::from_bytes([key; 32]).into(), &Secret::from_bytes([0; 32]))
    }

    fn claims() -> impl Strategy<Value = ReportClaims> {
        any::<([u8; 16], [u8; 16], u64)>().prop_map(|(tenant, attempt, expires_at)| ReportClaims {
            tenant: TenantId::from_bytes(tenant),
            attempt: AttemptId::from_bytes(attempt),
            expires_at: Timestamp(expires_at),
        })
    }

    #[test]
    fn a_credential_is_good_only_for_its_own_kind_and_key() {
        let checked = crate::seeded_runner().run(&claims(), |claims| {
            let token = issuer(1).issue(&claims);
            prop_assert_eq!(issuer(1).verify(token.expose()), Some(claims));
            prop_assert_eq!(issuer(2).verify::<ReportClaims>(token.expose()), None);
            let relabelled = token.expose().replace(ReportClaims::PREFIX, LeaseClaims::PREFIX);
            prop_assert_eq!(issuer(1).verify::<LeaseClaims>(&relabelled), None);
            Ok(())
        });
        checked.unwrap();
    }

    #[test]
    fn any_edit_voids_a_credential() {
        let edits = (claims(), any::<Index>(), 0..200_usize, "[A-Za-z0-9_=-]?|.{0,200}");
        let checked = crate::seeded_runner().run(&edits, |(claims, at, cut, insert)| {
            let token = issuer(1).issue(&claims);
            let mut edited = token.expose().to_owned();
            let start = at.index(edited.len() + 1);
            let cut = if cut < 100 { cut % 2 } else { cut - 100 };
            edited.replace_range(start..edited.len().min(start + cut), &insert);
            prop_assert_eq!(issuer(1).verify::<ReportClaims>(&edited).is_some(), edited == token.expose());
            Ok(())
        });
        checked.unwrap();
    }
}
