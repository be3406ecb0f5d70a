//! What the gateway's tasks share.

use std::sync::Arc;

use arc_swap::ArcSwap;
use muster_shared::{
    Epoch,
    control::Sample,
    gateway::{Addresses, Command},
};

use crate::{
    bridge::Bridge,
    hub::Hub,
    script::Scripts,
    setup::Settings,
    transport::{udp, websocket::Door},
};

pub(crate) struct App {
    pub(crate) settings: ArcSwap<Settings>,
    pub(crate) hub: Hub,
    pub(crate) scripts: Arc<Scripts>,
    pub(crate) bridge: Bridge,
    pub(crate) door: Door,
    pub(crate) udp: udp::Listeners,
    pub(crate) epoch: Epoch,
    pub(crate) websocket_url: String,
}

impl App {
    pub(crate) fn settings(&self) -> Arc<Settings> {
        self.settings.load_full()
    }

    /// What players are told.
    pub(crate) fn addresses(&self) -> Addresses {
        let udp::Addresses { quic, enet, certificate_hashes } = self.udp.addresses().borrow().clone();
        Addresses { websocket: self.websocket_url.clone(), quic, enet, certificate_hashes }
    }

    pub(crate) fn obey(&self, command: Command) {
        if let Command::Serve { tenants, mediators, .. } = &command {
            self.udp.set_tenants(tenants);
            self.bridge.set_mediators(mediators.iter().map(|target| target.send_to).collect());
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
