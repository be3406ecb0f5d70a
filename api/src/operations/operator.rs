//! Operator keys, and how far each reaches.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use ahash::AHashMap;
use axum::{extract::FromRequestParts, http::request::Parts};
use muster_shared::{Outcome, TenantId};
use ring::digest::{SHA256, digest};

use crate::{
    ConfigError, OperatorConfig, Setup,
    app::App,
    http::Refusal,
    identity::{Tenant, bearer},
};

/// What the audit log calls the holder of the `operator-key` secret.
const ROOT: &str = "root";
const NAME_BYTES: usize = 64;

type KeyHash = [u8; 32];

fn hash(key: &str) -> KeyHash {
    let digest = digest(&SHA256, key.as_bytes());
    std::array::from_fn(|index| digest.as_ref()[index])
}

/// A look-up's timing can reveal only something of a hash, which is of no use without its preimage.
pub(crate) struct Operators(AHashMap<KeyHash, Operator>);

impl Operators {
    pub(crate) fn new(setup: &Setup) -> Result<Self, ConfigError> {
        let root = Operator { name: ROOT.into(), tenants: None, read_only: false };
        let mut all = Self([(hash(setup.secrets.operator_key.expose()), root)].into_iter().collect());
        setup.operators.iter().try_for_each(|config| all.add(config, setup))?;
        Ok(all)
    }

    fn add(&mut self, config: &OperatorConfig, setup: &Setup) -> Result<(), ConfigError> {
        let name = self.check_name(config.name.trim())?;
        // The entry is never quoted: the likeliest mistake is to paste the key itself.
        let bad_key = |problem: &str| ConfigError::new("operator.sha256", format!("{name:?} {problem}"));
        let key: KeyHash = hex::FromHex::from_hex(config.sha256.trim())
            .map_err(|_| bad_key("needs its key's SHA-256 as 64 hexadecimal digits, not the key itself"))?;
        let mut publishers = setup.tenants.iter().flat_map(|tenant| &tenant.publisher_keys);
        if publishers.any(|other| other.sha256.trim().eq_ignore_ascii_case(config.sha256.trim())) {
            return Err(bad_key("has a publisher's key; give it its own"));
        }
        let tenants = config.tenants.as_deref().map(|names| reach(name, names, setup)).transpose()?;
        match self.0.insert(key, Operator { name: name.into(), tenants, read_only: config.read_only }) {
            Some(other) => Err(bad_key(&format!("has the same key as {:?}; give each its own", other.name))),
            None => Ok(()),
        }
    }

    fn check_name<'a>(&self, name: &'a str) -> Result<&'a str, ConfigError> {
        let problem = if name.is_empty() || name.len() > NAME_BYTES || name.contains(char::is_control) {
            format!("a name must be 1 to {NAME_BYTES} bytes, without control characters")
        } else if self.0.values().any(|other| other.name.eq_ignore_ascii_case(name)) {
            format!("{name:?} is taken (letter case is ignored, and {ROOT:?} is the root key's); rename it")
        } else {
            return Ok(name);
        };
        Err(ConfigError::new("operator.name", problem))
    }
}

fn reach(operator: &str, names: &[String], setup: &Setup) -> Result<Arc<[TenantId]>, ConfigError> {
    let exists = |name: &str| setup.tenants.iter().any(|t| TenantId::of(&t.name) == TenantId::of(name));
    let problem = match names.iter().find(|name| !exists(name)) {
        Some(name) => format!("{operator:?} names {name:?}, which is no tenant; correct or remove it"),
        None if names.is_empty() => {
            format!("{operator:?} names no tenant; list some, or leave `tenants` out")
        }
        None => return Ok(names.iter().map(|name| TenantId::of(name)).collect()),
    };
    Err(ConfigError::new("operator.tenants", problem))
}

/// The caller of an operator route.
#[derive(Clone)]
pub(super) struct Operator {
    name: Arc<str>,
    tenants: Option<Arc<[TenantId]>>,
    read_only: bool,
}

impl Operator {
    /// As the audit log names it.
    pub(super) fn actor(&self) -> String {
        format!("operator:{}", self.name)
    }

    pub(super) fn is_scoped(&self) -> bool {
        self.tenants.is_some()
    }

    pub(super) fn reaches(&self, tenant: TenantId) -> bool {
        self.tenants.as_ref().is_none_or(|tenants| tenants.contains(&tenant))
    }

    pub(super) fn require_whole_service(&self) -> Result<(), Refusal> {
        if self.is_scoped() { Err(Refusal::needs("an operator key without `tenants`")) } else { Ok(()) }
    }

    pub(super) fn require_write(&self) -> Result<(), Refusal> {
        if self.read_only { Err(Refusal::needs("an operator key without `read_only`")) } else { Ok(()) }
    }

    /// A tenant beyond its reach does not exist for it.
    pub(super) fn tenant(&self, app: &App, name: &str) -> Result<Arc<Tenant>, Refusal> {
        let found = app.settings().tenants.get(TenantId::of(name)).filter(|tenant| self.reaches(tenant.id));
        found.ok_or_else(|| {
            Refusal::new(Outcome::NotFound, "there is no such tenant; /v1/ops/usage lists them")
        })
    }

    /// The tenant that is `named`, or else all that it reaches, by name.
    pub(super) fn tenants(&self, app: &App, named: Option<&str>) -> Result<Vec<Arc<Tenant>>, Refusal> {
        if let Some(name) = named {
            return Ok(vec![self.tenant(app, name)?]);
        }
        let mut all: Vec<_> = app.settings().tenants.all().filter(|t| self.reaches(t.id)).cloned().collect();
        all.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(all)
    }
}

impl FromRequestParts<Arc<App>> for Operator {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Refusal> {
        let found = app.settings().operators.0.get(&hash(bearer(&parts.headers)?)).cloned();
        found.ok_or_else(|| {
            app.operations.unknown_keys.fetch_add(1, Relaxed);
            Refusal::bad_credential()
        })
    }
}
