//! What the nodes know of each other.

use std::{fmt, net::SocketAddr};

use muster_shared::{Epoch, gateway::Addresses};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The start of the SHA-256 of a node's name. It is written as 8 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct NodeId(pub(crate) [u8; 4]);

/// One run of a node's API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Process {
    pub(super) node: NodeId,
    pub(super) epoch: Epoch,
}

/// A node, as its last heartbeat told. A field that is added later needs a default.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Node {
    pub(crate) id: NodeId,
    pub(crate) name: String,
    pub(crate) region: String,
    pub(crate) version: String,
    pub(crate) epoch: Epoch,
    pub(crate) draining: bool,
    pub(crate) sessions: usize,
    pub(crate) max_sessions: usize,
    pub(crate) routes: u64,
    pub(crate) room_players: usize,
    /// Of the busiest resource: the sessions' table, or a mediator worker's core.
    pub(crate) load_percent: u8,
    /// `None` while its link is down.
    pub(crate) mediator: Option<Vec<SocketAddr>>,
    pub(crate) gateway: Option<Addresses>,
}

impl Node {
    pub(super) fn process(&self) -> Process {
        Process { node: self.id, epoch: self.epoch }
    }
}

impl NodeId {
    pub(crate) fn of(name: &str) -> Self {
        let hash = digest(&SHA256, name.as_bytes());
        Self(std::array::from_fn(|index| hash.as_ref()[index]))
    }

    pub(super) fn parse(text: &[u8]) -> Option<Self> {
        let mut id = [0; 4];
        hex::decode_to_slice(text, &mut id).ok().map(|()| Self(id))
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", u32::from_be_bytes(self.0))
    }
}

impl fmt::Debug for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for NodeId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for NodeId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Self::parse(text.as_bytes()).ok_or_else(|| de::Error::custom("a node's id is 8 hexadecimal digits"))
    }
}
