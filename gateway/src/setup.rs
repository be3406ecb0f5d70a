//! All that an operator gives the gateway, at its start and at each reload.

use std::{
    collections::BTreeMap,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
};

use muster_edge::{Certificate, ConfigError, Origins};
use muster_shared::Token;
use reqwest::Url;

use crate::{Config, config::ip_as_host, script::Scripts};

/// The settings and secrets of one gateway.
#[derive(Clone, Debug)]
pub struct Setup {
    /// The `[gateway]` table.
    pub config: Config,
    /// The secrets that the table names.
    pub secrets: BTreeMap<String, Token>,
    /// Where the gateway listens for the API.
    pub control_socket: PathBuf,
    /// The group, by name or number, that may connect there besides the gateway's own user.
    pub control_group: Option<String>,
    /// Where the relative paths in `config` start.
    pub base_dir: PathBuf,
}

impl Setup {
    /// Checks all that a start would, short of listening.
    pub fn validate(&self) -> Result<(), ConfigError> {
        Settings::new(self)?;
        self.load_scripts().map(drop)
    }

    pub(crate) fn load_scripts(&self) -> Result<Scripts, ConfigError> {
        Scripts::load(&self.config.games, &self.base_dir, &self.secrets)
    }

    /// This setup, but with the value `in_force` for each setting that only a restart applies, and the names
    /// of those that differ.
    pub(crate) fn applicable(&self, in_force: &Self) -> (Self, Vec<&'static str>) {
        let (mut setup, mut held) = (self.clone(), Vec::new());
        macro_rules! hold {
            ($name:expr, $($field:ident).+) => {
                if setup.$($field).+ != in_force.$($field).+ {
                    setup.$($field).+.clone_from(&in_force.$($field).+);
                    held.push($name);
                }
            };
        }
        hold!("gateway_socket", control_socket);
        hold!("mediator.control_group", control_group);
        hold!("gateway.listen", config.listen);
        hold!("gateway.quic", config.quic);
        hold!("gateway.enet", config.enet);
        hold!("gateway.host", config.host);
        hold!("gateway.public_url", config.public_url);
        hold!("gateway.insecure_http", config.insecure_http);
        // A certificate may change, but not the scheme: every player's URL names it.
        if self.config.tls.is_some() != in_force.config.tls.is_some() {
            hold!("gateway.tls", config.tls);
        }
        (setup, held)
    }
}

/// A [`Setup`] that is checked and ready for use. A reload replaces it whole.
pub(crate) struct Settings {
    pub(crate) config: Config,
    pub(crate) certificate: Option<Arc<Certificate>>,
    pub(crate) origins: Origins,
    host: Option<String>,
    proxy_url: Option<Url>,
}

impl Settings {
    pub(crate) fn new(setup: &Setup) -> Result<Self, ConfigError> {
        let config = setup.config.clone();
        config.validate()?;
        let load =
            |tls| Certificate::load(tls, &setup.base_dir, ["gateway.tls.certificate", "gateway.tls.key"]);
        Ok(Self {
            certificate: config.tls.as_ref().map(load).transpose()?,
            origins: Origins::new("gateway.origins", &config.origins)?,
            host: config.named_host()?,
            proxy_url: config.proxy_url()?,
            config,
        })
    }

    /// The WebSocket URL that players are told of a listener at `bound`.
    pub(crate) fn websocket_url(&self, bound: SocketAddr) -> String {
        let scheme = if self.certificate.is_some() { "wss" } else { "ws" };
        match &self.proxy_url {
            Some(url) => url.as_str().trim_end_matches('/').to_owned(),
            None => format!("{scheme}://{}:{}", self.host(), bound.port()),
        }
    }

    /// The host that players are told, as a URL spells it.
    pub(crate) fn host(&self) -> String {
        match (self.public_host(), self.config.listen.ip()) {
            (Some(host), _) => host.to_owned(),
            (None, IpAddr::V4(Ipv4Addr::UNSPECIFIED)) => ip_as_host(Ipv4Addr::LOCALHOST.into()),
            (None, IpAddr::V6(Ipv6Addr::UNSPECIFIED)) => ip_as_host(Ipv6Addr::LOCALHOST.into()),
            (None, ip) => ip_as_host(ip),
        }
    }

    fn public_host(&self) -> Option<&str> {
        self.host.as_deref().or_else(|| self.proxy_url.as_ref()?.host_str())
    }

    /// Warns of an address that players will probably fail to use.
    pub(crate) fn warn_of_unreachable_host(&self) {
        let is_ip = |host: &str| host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        let listen = self.config.listen.ip();
        if listen.is_unspecified() && self.public_host().is_none() {
            tracing::warn!(
                "players are told a loopback address, since gateway.listen is a wildcard; set gateway.host"
            );
        } else if self.certificate.is_some() && !listen.is_loopback() && self.public_host().is_none_or(is_ip)
        {
            tracing::warn!(
                "players are told an IP address; unless the certificate names it, set gateway.host"
            );
        }
    }
}
