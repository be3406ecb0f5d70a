//! Several machines as one service, through a shared Valkey or Redis: who is alive, sealed records, and a
//! bus between the APIs. `docs/fleet.md` describes it.

mod access;
mod address;
mod bus;
mod calls;
mod config;
mod error;
mod forward;
mod members;
mod metrics;
mod node;
mod records;
pub(crate) mod routing;
mod seal;
mod store;
#[cfg(test)]
pub(crate) mod tests;

use std::{sync::Arc, time::Duration};

use arc_swap::{ArcSwap, ArcSwapOption};
use muster_shared::Epoch;
use tokio::sync::watch;

pub use self::config::FleetConfig;
pub(crate) use self::{
    access::Access,
    bus::Call,
    error::FleetError,
    forward::forward,
    node::{Node, NodeId},
    records::{Record, Stored},
    seal::Stamp,
};
use self::{bus::Bus, members::Members, metrics::Counters, node::Process, store::Connection};
use crate::{Setup, app::App, setup::Settings};

/// This node's part in its fleet.
pub(crate) struct Fleet {
    name: String,
    process: Process,
    /// Begins every key and channel.
    prefix: String,
    timeout: Duration,
    access: ArcSwap<Access>,
    /// Present while the store answers and this node has its place there.
    connection: ArcSwapOption<Connection>,
    members: Members,
    bus: Bus,
    counters: Arc<Counters>,
}

impl Fleet {
    /// `None` without an `[api.fleet]` table.
    pub(crate) fn new(setup: &Setup, settings: &Settings) -> Option<Self> {
        let (config, access) = (setup.config.fleet.as_ref()?, settings.fleet.clone()?);
        let name = config.node_name(setup);
        Some(Self {
            process: Process { node: NodeId::of(&name), epoch: Epoch::random(&mut rand::rng()) },
            name,
            prefix: config.prefix.trim().to_ascii_lowercase(),
            timeout: config.node_timeout(),
            access: ArcSwap::new(access),
            connection: ArcSwapOption::empty(),
            members: Members::new(config.node_timeout()),
            bus: Bus::default(),
            counters: Arc::default(),
        })
    }

    pub(crate) fn me(&self) -> NodeId {
        self.process.node
    }

    /// This process's life as [`Self::me`].
    pub(crate) fn epoch(&self) -> Epoch {
        self.process.epoch
    }

    /// How long a node may go unheard before it is taken for gone.
    pub(crate) fn node_timeout(&self) -> Duration {
        self.timeout
    }

    /// The live nodes, this one too, sorted by id. The last list stays while the store is down, and there is
    /// none before the first contact.
    pub(crate) fn nodes(&self) -> watch::Receiver<Arc<[Node]>> {
        self.members.nodes.subscribe()
    }

    /// Whether this node's heartbeat holds, so that it may act as a home.
    pub(crate) fn check(&self) -> Result<(), FleetError> {
        let is_connected = self.connection.load().as_ref().is_some_and(|connection| connection.is_sound());
        if is_connected && self.members.holds_lease() { Ok(()) } else { Err(FleetError::StoreDown) }
    }

    /// Whether that process is fenced for sure, so that what it held may be adopted. For one that this node
    /// has never seen, the first answer is no: it may have joined a moment ago.
    pub(crate) fn is_gone(&self, node: NodeId, epoch: Epoch) -> bool {
        if self.check().is_err() {
            return false;
        }
        if node == self.me() { epoch != self.epoch() } else { self.members.is_gone(Process { node, epoch }) }
    }

    /// Rises from 0 at the first contact, and whenever records or messages may have been lost, this node may
    /// have been taken for gone, or the sealing key changed. It rises before [`Self::check`] passes again.
    pub(crate) fn generation(&self) -> watch::Receiver<u64> {
        self.members.generation.subscribe()
    }

    /// As [`Self::generation`], but not for lost messages. Those come with an overload, which reading or
    /// writing many records again would make worse.
    pub(crate) fn store_generation(&self) -> watch::Receiver<u64> {
        self.members.store_generation.subscribe()
    }

    /// How often this node may have been taken for gone. It rises before [`Self::check`] passes again.
    pub(crate) fn lapses(&self) -> u64 {
        self.members.lapses()
    }

    /// Whether the store has been whole for so long that [`Self::nodes`] lacks none that may act.
    pub(crate) fn knows_all_nodes(&self) -> bool {
        self.check().is_ok() && self.members.are_all_listed()
    }

    /// Sends a heartbeat now, and has the others read it.
    pub(crate) fn announce(&self) {
        self.members.announce();
    }

    /// Keys apply at once, and the store's credentials at the next connection.
    pub(crate) fn reload(&self, settings: &Settings) {
        let Some(access) = &settings.fleet else { return };
        if self.access.swap(access.clone()).sealer.key_id() != access.sealer.key_id() {
            self.members.note_new_key();
        }
    }

    fn connection(&self) -> Result<Arc<Connection>, FleetError> {
        self.connection.load_full().ok_or(FleetError::StoreDown)
    }
}

/// Keeps this node in its fleet, if it has one. Runs until it is dropped.
pub(crate) async fn run(app: Arc<App>) {
    let Some(fleet) = &app.fleet else { return };
    tokio::join!(members::keep_place(&app, fleet), members::measure_load(&app, fleet), bus::run(&app, fleet));
}
