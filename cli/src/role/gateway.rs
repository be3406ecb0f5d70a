//! `muster gateway`.

use std::path::PathBuf;

use anyhow::Result;
use muster_gateway::{Gateway, Setup};
use serde_json::json;

use super::{
    Role,
    process::{Served, gateway_socket_within_reach},
};
use crate::{
    config::{Config, GatewayRoleFlags},
    output::Output,
};

pub(crate) struct Running {
    gateway: Gateway,
    /// As the file names it, and as it is bound.
    socket: [PathBuf; 2],
}

impl Served for Running {
    const ROLE: Role = Role::Gateway;
    type Flags = GatewayRoleFlags;

    fn apply(flags: &GatewayRoleFlags, config: &mut Config) {
        flags.apply(config);
    }

    async fn start(config: &Config, _: PathBuf) -> Result<Self> {
        let bound = gateway_socket_within_reach(config)?;
        let gateway =
            Gateway::start(Setup { control_socket: bound.clone(), ..config.gateway_setup()? }).await?;
        Ok(Self { gateway, socket: [config.gateway_socket(), bound] })
    }

    fn announce(&self, output: Output) -> Result<()> {
        let addresses = self.gateway.addresses();
        let url = &addresses.websocket;
        output.event(
            json!({
                "event": "ready", "websocket": url, "quic": addresses.quic,
                "enet": addresses.enet, "listen": [self.gateway.address()],
                "listen_udp": self.gateway.udp_addresses(),
            }),
            format!("The gateway is at {url}."),
        );
        Ok(())
    }

    fn reload(&mut self, config: &Config) -> Result<Vec<String>> {
        let [named, bound] = &self.socket;
        let setup = Setup { control_socket: bound.clone(), ..config.gateway_setup()? };
        let mut keys = self.gateway.reload(&setup).map_err(|error| config.blame_gateway(&error))?;
        keys.extend((config.gateway_socket() != *named).then_some("gateway_socket"));
        Ok(keys.into_iter().map(Into::into).collect())
    }

    async fn drain(&self) {
        self.gateway.drain().await;
    }

    async fn stop(self) {
        self.gateway.shutdown().await;
    }
}
