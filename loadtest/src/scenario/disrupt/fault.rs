//! What can be done to the service, and the evidence that it was.

use std::{collections::BTreeMap, time::Instant};

use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Copy, Debug, clap::ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Fault {
    /// SIGKILL the API, which `muster up` then restarts
    KillApi,
    /// SIGKILL the mediator, likewise, beside some direct matches
    KillMediator,
    /// SIGKILL the gateway, likewise, beside some bridged matches
    KillGateway,
    /// Run `muster upgrade`
    Upgrade,
    /// Run `muster upgrade` to an executable that ends at once
    BrokenUpgrade,
    /// Send junk and forged datagrams to the mediator
    Flood,
    /// Drain the node of a fleet that relays the most
    Drain,
    /// SIGKILL every process of that node
    KillNode,
    /// Kill a fleet's store, and start it again empty
    StoreDown,
}

impl Fault {
    pub(super) fn needs_fleet(self) -> bool {
        matches!(self, Self::Drain | Self::KillNode | Self::StoreDown)
    }

    pub(super) fn can_last(self) -> bool {
        !matches!(self, Self::Upgrade | Self::BrokenUpgrade | Self::Drain | Self::KillNode)
    }
}

/// Figures that only some faults have, by name.
#[derive(Default, Serialize)]
pub(super) struct Evidence(pub(super) BTreeMap<String, Value>);

impl Evidence {
    pub(super) fn note(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.to_owned(), value.into());
    }
}

pub(super) fn ms_since(then: Instant) -> u64 {
    then.elapsed().as_millis() as u64
}
