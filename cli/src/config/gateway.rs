//! The gateway's part of the file. What that leaves out follows the API's and the mediator's settings.

use std::{
    net::{IpAddr, SocketAddr},
    path::PathBuf,
};

use anyhow::{Error, Result};
use muster_gateway::{ConfigError, Setup};

use super::{Config, GatewayFlags};

const DEFAULT_SOCKET: &str = "gateway.sock";

impl Config {
    pub(crate) fn gateway_socket(&self) -> PathBuf {
        match &self.gateway_socket {
            Some(path) => self.source.resolve(path),
            None => self.control_socket().with_file_name(DEFAULT_SOCKET),
        }
    }

    /// Fills in the gateway's settings that neither the file nor a flag gives. Flags for the other roles come before.
    pub(crate) fn complete_gateway(&mut self, flags: &GatewayFlags) {
        let Self { gateway, api, mediator, source, .. } = self;
        let lacks = |key: &str| !source.sets(&format!("gateway.{key}"));
        macro_rules! inherit {
            ($($field:ident),+) => {
                $(if lacks(stringify!($field)) { gateway.$field.clone_from(&api.$field); })+
            };
        }
        inherit!(insecure_http, trusted_proxies, forwarding_header, tls);
        if lacks("listen") {
            gateway.listen = beside(api.listen, gateway.listen.port());
        }
        gateway.listen = flags.gateway.unwrap_or(gateway.listen);
        gateway.quic.listen = flags.quic.or(gateway.quic.listen);
        gateway.enet.listen = flags.enet.or(gateway.enet.listen);
        if lacks("host") && lacks("public_url") {
            gateway.host = public_host(gateway.listen, mediator);
        }
    }

    /// Validates the gateway's settings, and reads its secrets.
    pub(crate) fn gateway_setup(&self) -> Result<Setup> {
        let setup = Setup {
            config: self.gateway.clone(),
            secrets: self.read_named(self.gateway_secrets())?,
            control_socket: self.gateway_socket(),
            control_group: self.mediator.control_group.clone(),
            base_dir: self.source.folder().to_owned(),
        };
        if setup.control_socket == self.control_socket() {
            return Err(self.blame("gateway_socket", "equals control_socket; give it another name"));
        }
        setup.validate().map_err(|error| self.blame_gateway(&error))?;
        Ok(setup)
    }

    /// The secrets that the gateway's settings name, each with its table.
    pub(crate) fn gateway_secrets(&self) -> Vec<(String, &str)> {
        self.gateway.secret_names().into_iter().map(|name| ("gateway".to_owned(), name)).collect()
    }

    pub(crate) fn blame_gateway(&self, error: &ConfigError) -> Error {
        let inherited = error.key.replacen("gateway.", "api.", 1);
        let is_inherited = error.key.starts_with("gateway.tls") && !self.source.sets("gateway.tls");
        self.blame(if is_inherited { &inherited } else { error.key }, &error.problem)
    }
}

/// An API on any but its own or a well-known port is usually a second service, which must not want the first
/// one's ports.
fn beside(api: SocketAddr, usual_port: u16) -> SocketAddr {
    let is_first =
        api.port() == muster_api::Config::default().listen.port() || (1..1024).contains(&api.port());
    SocketAddr::new(api.ip(), if is_first { usual_port } else { 0 })
}

/// Where the mediator says that this machine is, if a listener at `listen` is reached there too.
fn public_host(listen: SocketAddr, mediator: &muster_mediator::Config) -> Option<String> {
    let is_wildcard = listen.ip().is_unspecified();
    let bound = mediator.listen.iter().map(SocketAddr::ip).filter(|ip| is_wildcard && !ip.is_unspecified());
    // An IPv6 wildcard takes IPv4 too, which more players have.
    let fits = |ip: &IpAddr| ip.is_ipv4() == listen.is_ipv4() || (is_wildcard && listen.is_ipv6());
    let ip = mediator.advertise.iter().copied().chain(bound).filter(fits).min_by_key(|ip| ip.is_ipv6())?;
    (!listen.ip().to_canonical().is_loopback() && !ip.is_loopback()).then(|| ip.to_string())
}
