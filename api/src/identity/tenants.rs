//! The tenants, and the publisher keys that name them.

use std::sync::Arc;

use ahash::AHashMap;
use muster_shared::{RelayPolicy, Secret, TenantId, Token, control::RelayTerms, http::Traversal};
use ring::digest::{SHA256, digest};

use super::{caller::Publisher, jwt::Jwt, verifier::Verifier};
use crate::{ConfigError, Setup, TenantConfig, webhooks::Endpoint};

/// Draws a publisher key. Returns the key, for the backend, and its hash, for `publisher_keys`.
pub fn new_publisher_key() -> (Token, String) {
    new_key("mk1.")
}

/// Draws a key that begins with `prefix`. Returns the key, and its SHA-256 in hexadecimal.
pub fn new_key(prefix: &str) -> (Token, String) {
    let key = format!("{prefix}{}", hex::encode(Secret::random(&mut rand::rng()).as_bytes()));
    (Token::new(&key), hex::encode(hash(&key)))
}

fn hash(key: &str) -> [u8; 32] {
    let digest = digest(&SHA256, key.as_bytes());
    std::array::from_fn(|index| digest.as_ref()[index])
}

/// What one tenant allows.
pub(crate) struct Tenant {
    pub(crate) id: TenantId,
    /// In lower case.
    pub(crate) name: String,
    pub(crate) config: TenantConfig,
    pub(crate) relay: RelayTerms,
    pub(crate) traversal: Traversal,
    pub(crate) webhooks: Vec<Endpoint>,
    pub(super) jwt: Option<Jwt>,
    pub(super) verifier: Option<Verifier>,
}

impl Tenant {
    fn new(config: &TenantConfig, setup: &Setup) -> Result<Self, ConfigError> {
        let secrets = &setup.secrets.named;
        let TenantConfig { port_prediction, many_sockets, .. } = *config;
        let relay = RelayTerms {
            policy: config.relay,
            route_bytes_per_s: config.route_bytes_per_second,
            tenant_bytes_per_s: config.relay_bytes_per_second,
        };
        let traversal = Traversal { port_prediction, many_sockets };
        Ok(Self {
            id: TenantId::of(&config.name),
            name: config.name.trim().to_ascii_lowercase(),
            config: config.clone(),
            relay,
            traversal,
            webhooks: config
                .webhooks
                .iter()
                .map(|webhook| Endpoint::new(webhook, secrets))
                .collect::<Result<_, _>>()?,
            jwt: config.jwt.as_ref().map(|jwt| Jwt::new(jwt, setup)).transpose()?,
            verifier: config
                .verifier
                .as_ref()
                .map(|verifier| Verifier::new(verifier, secrets))
                .transpose()?,
        })
    }

    /// Whether a host may ask for `policy`. The other two are promises, of cost and of privacy.
    pub(crate) fn allows(&self, policy: RelayPolicy) -> bool {
        self.relay.policy == RelayPolicy::Fallback || self.relay.policy == policy
    }
}

#[derive(Default)]
pub(crate) struct Tenants {
    by_id: AHashMap<TenantId, Arc<Tenant>>,
    by_key_hash: AHashMap<[u8; 32], Publisher>,
}

impl Tenants {
    pub(crate) fn new(setup: &Setup) -> Result<Self, ConfigError> {
        TenantConfig::validate_all(&setup.tenants)?;
        let mut tenants = Self::default();
        setup.tenants.iter().try_for_each(|config| tenants.add(config, setup))?;
        Ok(tenants)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<Tenant>> {
        self.by_id.values()
    }

    fn add(&mut self, config: &TenantConfig, setup: &Setup) -> Result<(), ConfigError> {
        let tenant = Arc::new(Tenant::new(config, setup).map_err(|error| {
            ConfigError::new(error.key, format!("in {:?}, {}", config.name, error.problem))
        })?);
        for (hash, key) in config.key_hashes()?.into_iter().zip(&config.publisher_keys) {
            let (name, scopes) = (key.name.as_str().into(), key.scopes.as_deref().map(Into::into));
            self.by_key_hash.insert(hash, Publisher { tenant: tenant.clone(), name, scopes });
        }
        self.by_id.insert(tenant.id, tenant);
        Ok(())
    }

    pub(crate) fn find(&self, id: TenantId) -> Option<&Arc<Tenant>> {
        self.by_id.get(&id)
    }

    pub(crate) fn get(&self, id: TenantId) -> Option<Arc<Tenant>> {
        self.find(id).cloned()
    }

    /// The look-up's timing can reveal only something of a hash, which is of no use without its preimage.
    pub(crate) fn of_publisher_key(&self, key: &str) -> Option<Publisher> {
        self.by_key_hash.get(&hash(key)).cloned()
    }
}
