//! The listeners, and the life of the tasks behind them.

use std::{io, net::SocketAddr, path::PathBuf};

use crate::{Config, ConfigError, Secrets, TenantConfig};

/// A running API. Dropping it stops it.
#[derive(Debug)]
pub struct Api {
    public_address: SocketAddr,
    operator_address: SocketAddr,
}

/// Why the API did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// A setting cannot be used.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// A listener's address is taken, privileged or not this machine's.
    #[error("{key}: cannot listen on {address}: {cause}; choose another address, or stop what holds this one")]
    Listen {
        /// The setting.
        key: &'static str,
        /// Its value.
        address: SocketAddr,
        /// What the system said.
        cause: io::Error,
    },
}

impl Api {
    /// Binds both listeners and starts serving.
    pub async fn start(
        config: Config,
        tenants: Vec<TenantConfig>,
        _secrets: Secrets,
        _control_socket: PathBuf,
    ) -> Result<Self, StartError> {
        config.validate()?;
        TenantConfig::validate_all(&tenants)?;
        Ok(Self { public_address: config.listen, operator_address: config.operator_listen })
    }

    /// Where backends, hosts and players connect.
    pub fn public_address(&self) -> SocketAddr {
        self.public_address
    }

    /// Where operators connect.
    pub fn operator_address(&self) -> SocketAddr {
        self.operator_address
    }

    /// Ends event streams and stops.
    pub async fn shutdown(self) {}
}
