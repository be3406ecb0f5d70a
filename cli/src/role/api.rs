//! `muster api`.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::Result;
use muster_api::{Api, Setup};
use serde_json::json;

use super::{
    Role,
    process::{Served, gateway_socket_within_reach},
};
use crate::{
    address,
    config::{ApiFlags, Config},
    files,
    output::Output,
};

pub(crate) struct Running {
    api: Api,
    urls: [String; 2],
    control_socket: PathBuf,
    /// As the file names it, and as it is reached.
    gateway_socket: [PathBuf; 2],
    state_dir: PathBuf,
    lease: Duration,
    /// By then every host has renewed since the last reload, or has lost its listing.
    all_renewed: Instant,
}

impl Served for Running {
    const ROLE: Role = Role::Api;
    type Flags = ApiFlags;

    fn apply(flags: &ApiFlags, config: &mut Config) {
        flags.apply(&mut config.api);
    }

    async fn start(config: &Config, control_socket: PathBuf) -> Result<Self> {
        let gateway_socket = [config.gateway_socket(), gateway_socket_within_reach(config)?];
        let setup = Setup {
            control_socket: control_socket.clone(),
            gateway_socket: Some(gateway_socket[1].clone()),
            ..config.api_setup()?
        };
        let state_dir = setup.state_dir.clone();
        files::create_private(&state_dir).map_err(|error| {
            let remedy = "give a folder that this user may write";
            config.blame("state_dir", format!("cannot create {}: {error}; {remedy}", state_dir.display()))
        })?;
        let api = Api::start(setup).await?;
        let urls = address::urls(&config.api, api.public_address(), api.operator_address());
        let lease = Duration::from_secs(config.api.lease_seconds);
        Ok(Self { api, urls, control_socket, gateway_socket, state_dir, lease, all_renewed: Instant::now() })
    }

    fn announce(&self, output: Output) -> Result<()> {
        let ([url, operator], listen) =
            (&self.urls, [self.api.public_address(), self.api.operator_address()]);
        output.event(
            json!({"event": "ready", "api": url, "operator": operator, "listen": listen}),
            format!("The API is at {url}, and at {operator} for operators."),
        );
        Ok(())
    }

    fn reload(&mut self, config: &Config) -> Result<Vec<String>> {
        let (control_socket, state_dir) = (self.control_socket.clone(), self.state_dir.clone());
        let [named, reached] = &self.gateway_socket;
        let setup =
            Setup { control_socket, gateway_socket: Some(reached.clone()), state_dir, ..config.api_setup()? };
        let mut keys = self.api.reload(&setup).map_err(|error| config.blame_api(&setup, &error))?;
        keys.extend((config.state_dir() != self.state_dir).then_some("state_dir"));
        keys.extend((config.gateway_socket() != *named).then_some("gateway_socket"));
        self.all_renewed = self.all_renewed.max(Instant::now() + self.lease);
        self.lease = Duration::from_secs(config.api.lease_seconds);
        Ok(keys.into_iter().map(Into::into).collect())
    }

    fn reload_refused(&self) {
        self.api.audit_refused_reload();
    }

    fn settles_in(&self) -> Duration {
        self.all_renewed.saturating_duration_since(Instant::now())
    }

    async fn stop(self) {
        self.api.shutdown().await;
    }
}
