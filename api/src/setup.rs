//! All that an operator gives the API, at its start and at each reload.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use muster_shared::{KeyRing, Secret, Token};

use crate::{
    Config, ConfigError, OperatorConfig, TenantConfig,
    edge::EdgeSettings,
    fleet::Access,
    identity::{Keys, Tenants},
    operations::Operators,
};

/// The settings and secrets of one API.
#[derive(Clone, Debug)]
pub struct Setup {
    /// The `[api]` table.
    pub config: Config,
    /// The `[[tenant]]` tables.
    pub tenants: Vec<TenantConfig>,
    /// The `[[operator]]` tables.
    pub operators: Vec<OperatorConfig>,
    /// The secrets.
    pub secrets: Secrets,
    /// Where the mediator listens.
    pub control_socket: PathBuf,
    /// Whether the mediator shares that socket with a group, and so may run as another user.
    pub control_shared: bool,
    /// Where the gateway listens, if there is one. `control_shared` holds for it too.
    pub gateway_socket: Option<PathBuf>,
    /// An existing folder for what must outlast the process: revocations and the audit log.
    pub state_dir: PathBuf,
    /// Where the relative paths in `config` and `tenants` start.
    pub base_dir: PathBuf,
}

/// The API's secrets.
#[derive(Clone, Debug)]
pub struct Secrets {
    /// The Ed25519 seeds that sign tickets.
    pub ticket_seeds: KeyRing,
    /// Authenticate player tokens, leases and report tokens.
    pub token_keys: KeyRing,
    /// Turns user ids into subjects. Changing it gives every player a new subject.
    pub subject_key: Secret,
    /// The operator listener's credential for every tenant.
    pub operator_key: Token,
    /// Those that [`Config::secret_names`] and [`TenantConfig::secret_names`] ask for.
    pub named: BTreeMap<String, Token>,
}

impl Setup {
    /// Checks all that a start would, short of listening.
    pub fn validate(&self) -> Result<(), ConfigError> {
        Settings::new(self).map(drop)
    }
}

/// A [`Setup`] that is checked and ready for use. A reload replaces it whole.
pub(crate) struct Settings {
    pub(crate) config: Config,
    pub(crate) edge: EdgeSettings,
    pub(crate) tenants: Tenants,
    pub(crate) keys: Keys,
    pub(crate) operators: Operators,
    pub(crate) fleet: Option<Arc<Access>>,
}

impl Settings {
    pub(crate) fn new(setup: &Setup) -> Result<Self, ConfigError> {
        setup.config.validate()?;
        Ok(Self {
            config: setup.config.clone(),
            edge: EdgeSettings::new(setup)?,
            tenants: Tenants::new(setup)?,
            keys: Keys::new(&setup.secrets),
            operators: Operators::new(setup)?,
            fleet: Access::new(setup)?,
        })
    }
}
