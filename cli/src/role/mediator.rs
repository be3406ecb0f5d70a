//! `muster mediator`.

use std::{
    os::fd::OwnedFd,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Error, Result, anyhow};
use muster_mediator::{Heir, Mediator};
use serde_json::json;

use super::{Role, process::Served};
use crate::{
    config::{Config, MediatorFlags},
    output::Output,
};

/// How long a dead thread may go unnoticed.
const HEALTH_CHECK: Duration = Duration::from_millis(250);

pub(crate) struct Running(Mediator);

impl Served for Running {
    const ROLE: Role = Role::Mediator;
    type Flags = MediatorFlags;

    fn apply(flags: &MediatorFlags, config: &mut Config) {
        flags.apply(&mut config.mediator);
    }

    async fn start(config: &Config, control_socket: PathBuf) -> Result<Self> {
        Ok(Self(Mediator::start(&config.mediator, &config.mediator_setup()?, &control_socket)?))
    }

    fn take_over(heir: &mut Heir, config: &Config, control_socket: &Path) -> Result<(Self, Vec<OwnedFd>)> {
        let (mediator, files) =
            heir.take_over(&config.mediator, &config.mediator_setup()?, control_socket)?;
        Ok((Self(mediator), files))
    }

    fn upgradable<'a>(
        &'a mut self,
        flags: &'a MediatorFlags,
    ) -> Option<(&'a mut Mediator, &'a MediatorFlags)> {
        Some((&mut self.0, flags))
    }

    fn announce(&self, output: Output) -> Result<()> {
        let udp = *self.0.addresses().first().context("the mediator has no address")?;
        let backend = self.0.backend().to_string();
        output.event(
            json!({
                "event": "ready", "udp": udp, "backend": backend,
                "listen": self.0.local_addresses(), "observe": self.0.local_observers(),
            }),
            format!("The mediator is at {udp} (UDP, {backend})."),
        );
        Ok(())
    }

    fn reload(&mut self, config: &Config) -> Result<Vec<String>> {
        let keys = self.0.reload(&config.mediator, &config.mediator_setup()?);
        let keys = keys.map_err(|error| config.blame_mediator(error))?;
        Ok(keys.into_iter().map(|key| format!("mediator.{key}")).collect())
    }

    async fn failure(&self) -> Error {
        loop {
            if let Some(cause) = self.0.failed() {
                return anyhow!("the mediator failed: {cause}; start it again");
            }
            tokio::time::sleep(HEALTH_CHECK).await;
        }
    }
}
