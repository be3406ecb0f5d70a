//! A studio's issuer of JWTs. It shares no code with what verifies them.

use std::time::UNIX_EPOCH;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use muster_api::JwtConfig;
use ring::{hmac, rand::SystemRandom, signature};
use serde_json::{Value, json};

use crate::service::merged;

pub(super) const ISSUER: &str = "https://login.studio.test";
pub(super) const HMAC_SECRET: &str = "an HMAC secret that is long enough";

pub(super) fn seconds_now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap().as_secs()
}

pub(super) fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

pub(super) fn jwt_config(extra: Value) -> Option<JwtConfig> {
    Some(super::table(json!({"issuer": ISSUER, "audience": "demo", "algorithms": ["ES256"]}), extra))
}

/// Ada's claims, with `changes`, in which null removes one.
pub(super) fn claims(changes: Value) -> Value {
    let now = seconds_now();
    let mut all =
        merged(json!({"iss": ISSUER, "aud": "demo", "sub": "ada", "iat": now, "exp": now + 600}), changes);
    all.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    all
}

/// The body that presents a JWT.
pub(super) fn proof(header: Value, claims: &Value, sign: impl FnOnce(&[u8]) -> Vec<u8>) -> Value {
    let signed = format!("{}.{}", encode(header.to_string()), encode(claims.to_string()));
    json!({"jwt": format!("{signed}.{}", encode(sign(signed.as_bytes())))})
}

pub(super) fn hs256(secret: &str, claims: &Value) -> Value {
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
    proof(json!({"alg": "HS256"}), claims, |signed| hmac::sign(&key, signed).as_ref().into())
}

/// An ES256 key.
pub(super) struct Signer {
    pub(super) id: String,
    pub(super) pair: rcgen::KeyPair,
}

impl Signer {
    pub(super) fn new(id: &str) -> Self {
        Self { id: id.into(), pair: rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap() }
    }

    pub(super) fn jwk(&self) -> Value {
        let (x, y) = self.pair.public_key_raw()[1..].split_at(32);
        json!({"kty": "EC", "crv": "P-256", "kid": self.id, "x": encode(x), "y": encode(y)})
    }

    pub(super) fn sign(&self, changes: Value) -> Value {
        self.sign_with_header(json!({"alg": "ES256", "kid": self.id}), changes)
    }

    pub(super) fn sign_with_header(&self, header: Value, changes: Value) -> Value {
        let (scheme, random) = (&signature::ECDSA_P256_SHA256_FIXED_SIGNING, SystemRandom::new());
        let key = signature::EcdsaKeyPair::from_pkcs8(scheme, &self.pair.serialize_der(), &random).unwrap();
        proof(header, &claims(changes), |signed| key.sign(&random, signed).unwrap().as_ref().into())
    }
}
