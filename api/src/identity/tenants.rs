//! The tenants, and the publisher keys that name them.

use ahash::AHashMap;
use muster_shared::{RelayPolicy, Secret, TenantId, Token, control::RelayTerms, http::Traversal};
use ring::digest::{SHA256, digest};

use std::sync::Arc;

use super::caller::Publisher;
use crate::{ConfigError, Setup, TenantConfig};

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
}

impl Tenant {
    fn new(config: &TenantConfig) -> Self {
        let TenantConfig { port_prediction, many_sockets, .. } = *config;
        let relay = RelayTerms {
            policy: config.relay,
            route_bytes_per_s: config.route_bytes_per_second,
            tenant_bytes_per_s: config.relay_bytes_per_second,
        };
        let traversal = Traversal { port_prediction, many_sockets };
        Self {
            id: TenantId::of(&config.name),
            name: config.name.trim().to_ascii_lowercase(),
            config: config.clone(),
            relay,
            traversal,
        }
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
        Self::of(&setup.tenants)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<Tenant>> {
        self.by_id.values()
    }

    pub(super) fn of(configs: &[TenantConfig]) -> Result<Self, ConfigError> {
        let mut tenants = Self::default();
        configs.iter().try_for_each(|config| tenants.add(config))?;
        Ok(tenants)
    }

    fn add(&mut self, config: &TenantConfig) -> Result<(), ConfigError> {
        config.validate()?;
        let (name, tenant) = (&config.name, Arc::new(Tenant::new(config)));
        if self.by_id.insert(tenant.id, tenant.clone()).is_some() {
            let problem = format!("{name:?} is listed twice (letter case is ignored); remove or rename one");
            return Err(ConfigError::new("tenant.name", problem));
        }
        for (hash, key) in config.key_hashes()?.into_iter().zip(&config.publisher_keys) {
            let publisher =
                Publisher { tenant: tenant.clone(), scopes: key.scopes.as_deref().map(Into::into) };
            if self.by_key_hash.insert(hash, publisher).is_some_and(|other| other.tenant.id != tenant.id) {
                let problem = format!("{name:?} shares a key with another tenant; give each its own");
                return Err(ConfigError::new("tenant.publisher_keys", problem));
            }
        }
        Ok(())
    }

    pub(crate) fn get(&self, id: TenantId) -> Option<Arc<Tenant>> {
        self.by_id.get(&id).cloned()
    }

    /// The look-up's timing can reveal only something of a hash, which is of no use without its preimage.
    pub(crate) fn of_publisher_key(&self, key: &str) -> Option<Publisher> {
        self.by_key_hash.get(&hash(key)).cloned()
    }
}
