//! What the gateway's tasks share.

use std::sync::Arc;

use arc_swap::ArcSwap;
use muster_shared::{
    Epoch,
    control::Sample,
    gateway::{Addresses, Command},
};
use tokio::sync::watch;

use crate::{bridge::Bridge, hub::Hub, script::Scripts, setup::Settings, transport::websocket::Door};

pub(crate) struct App {
    pub(crate) settings: ArcSwap<Settings>,
    pub(crate) hub: Hub,
    pub(crate) scripts: Arc<Scripts>,
    pub(crate) bridge: Bridge,
    pub(crate) door: Door,
    pub(crate) epoch: Epoch,
    /// What players are told.
    pub(crate) addresses: watch::Sender<Addresses>,
}

impl App {
    pub(crate) fn settings(&self) -> Arc<Settings> {
        self.settings.load_full()
    }

    pub(crate) fn obey(&self, command: Command) {
        if let Command::Serve { mediators, .. } = &command {
            self.bridge.set_mediators(mediators.clone());
        }
        self.hub.command(command);
    }

    pub(crate) async fn samples(&self) -> Vec<Sample> {
        let mut samples = muster_edge::process_samples("gateway").await;
        samples.extend(self.door.samples());
        samples.extend(self.hub.samples());
        samples.extend(self.bridge.samples());
        samples.extend(self.scripts.samples());
        samples
    }
}
