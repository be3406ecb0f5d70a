//! Muster's datagram daemon.

mod config;
mod error;

use std::{
    net::{SocketAddr, UdpSocket},
    path::Path,
};

pub use config::{Backend, Config, ConfigError, UnknownBackend};
pub use error::StartError;

/// A mediator's bound sockets.
#[derive(Debug)]
pub struct Mediator {
    _sockets: Vec<UdpSocket>,
    local: Vec<SocketAddr>,
    advertised: Vec<SocketAddr>,
    backend: Backend,
}

impl Mediator {
    /// Binds the sockets.
    pub fn start(config: &Config, _control_socket: &Path) -> Result<Self, StartError> {
        config.validate()?;
        let bind = |address| UdpSocket::bind(address).map_err(|error| StartError::Listen(address, error));
        let sockets = config.listeners().map(bind).collect::<Result<Vec<_>, _>>()?;
        let local: Vec<_> = sockets.iter().flat_map(UdpSocket::local_addr).collect();
        let advertised = local.iter().map(|&address| config.advertised(address)).collect();
        Ok(Self { _sockets: sockets, local, advertised, backend: config.backend })
    }

    /// The addresses bound.
    pub fn local_addresses(&self) -> &[SocketAddr] {
        &self.local
    }

    /// The addresses that peers are given.
    pub fn addresses(&self) -> &[SocketAddr] {
        &self.advertised
    }

    /// The backend in use.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// Why a thread has died, if one has.
    pub fn failed(&self) -> Option<String> {
        None
    }
}
