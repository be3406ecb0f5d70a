//! Which certificate each listener serves.

use std::sync::Arc;

use muster_edge::{Certificate, TlsConfig};
use tokio_rustls::TlsAcceptor;

use super::Side;
use crate::{ConfigError, Setup};

pub(super) struct Certificates {
    public: Option<Arc<Certificate>>,
    operator: Option<Arc<Certificate>>,
}

impl Certificates {
    pub(super) fn load(setup: &Setup) -> Result<Self, ConfigError> {
        let load = |config: &Option<TlsConfig>, settings| {
            config.as_ref().map(|config| Certificate::load(config, &setup.base_dir, settings)).transpose()
        };
        let config = &setup.config;
        let public = load(&config.tls, ["api.tls.certificate", "api.tls.key"])?;
        let own = load(&config.operator_tls, ["api.operator_tls.certificate", "api.operator_tls.key"])?;
        let operator = own.or_else(|| public.clone()).filter(|_| config.operator_serves_tls());
        Ok(Self { public, operator })
    }

    pub(super) fn acceptor(&self, side: Side) -> Option<TlsAcceptor> {
        let certificate = if side == Side::Public { &self.public } else { &self.operator };
        certificate.as_ref().map(|certificate| certificate.server().into())
    }

    pub(super) async fn refresh(&self) {
        for certificate in [&self.public, &self.operator].into_iter().flatten() {
            certificate.follow().await;
        }
    }
}
