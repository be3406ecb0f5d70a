//! The part of the fleet's settings that holds secrets, and that a reload replaces.

use std::sync::Arc;

use muster_shared::Secret;
use ring::hmac;

use super::{seal::Sealer, store::Dialer};
use crate::{ConfigError, Setup};

pub(crate) struct Access {
    pub(super) dialer: Dialer,
    pub(super) sealer: Sealer,
    /// Fingerprints, by which nodes find that their other keys differ.
    pub(super) subject_key: String,
    /// The current one first.
    pub(super) ticket_keys: Vec<String>,
}

impl Access {
    pub(crate) fn new(setup: &Setup) -> Result<Option<Arc<Self>>, ConfigError> {
        let Some(config) = &setup.config.fleet else { return Ok(None) };
        Ok(Some(Arc::new(Self {
            dialer: Dialer::new(config, setup)?,
            sealer: Sealer::new(&setup.secrets.token_keys),
            subject_key: fingerprint(&setup.secrets.subject_key),
            ticket_keys: setup.secrets.ticket_seeds.all().iter().map(fingerprint).collect(),
        })))
    }
}

fn fingerprint(key: &Secret) -> String {
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), b"muster/1 fleet fingerprint");
    hex::encode(&tag.as_ref()[..8])
}
