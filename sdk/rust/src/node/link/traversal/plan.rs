//! Which techniques a round uses, from the two NATs' kinds. Both peers reach the same answer.

use std::net::SocketAddr;

use muster_shared::{
    Mapping,
    http::Traversal,
    wire::{Nat, PeerView},
};

/// Covers the ports that other traffic takes from a sequential NAT while the peers meet.
const PREDICTED_PORTS: u16 = 16;

/// This peer's part in the many-socket method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Birthday {
    /// Open many sockets, each with a mapping towards this endpoint.
    Open(SocketAddr),
    /// Probe random ports at this endpoint's address, until one hits such a mapping.
    Spray(SocketAddr),
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Plan {
    /// Where the mediator saw the peer.
    pub(super) endpoints: Vec<SocketAddr>,
    /// Where the peer's NAT should put its next mappings, in the order that it will.
    pub(super) predicted: Vec<SocketAddr>,
    /// What to do if those fail.
    pub(super) birthday: Option<Birthday>,
}

impl Plan {
    pub(super) fn new(own: Nat, peer: &PeerView, allowed: Traversal) -> Self {
        let mut plan = Self { endpoints: peer.endpoints.to_vec(), ..Self::default() };
        let Some(endpoint) = peer.endpoints.iter().copied().find(SocketAddr::is_ipv4) else { return plan };
        let theirs = peer.report.nat;
        if allowed.port_prediction && theirs.mapping == Mapping::Sequential {
            let ports = (0..PREDICTED_PORTS).filter_map(|step| theirs.next_port.checked_add(step));
            plan.predicted = ports
                .filter(|port| *port >= FIRST_PORT)
                .map(|port| SocketAddr::new(endpoint.ip(), port))
                .collect();
        }
        if allowed.many_sockets {
            plan.birthday = match (is_symmetric(own), is_symmetric(theirs)) {
                (true, false) if own.many_sockets => Some(Birthday::Open(endpoint)),
                (false, true) if theirs.many_sockets => Some(Birthday::Spray(endpoint)),
                _ => None,
            };
        }
        plan
    }

    /// Two sequential NATs meet only if each one's n-th new mapping leads to the other's n-th port, so the
    /// predicted ports come first.
    pub(super) fn targets(&self) -> impl Iterator<Item = SocketAddr> {
        self.predicted.iter().chain(&self.endpoints).copied()
    }
}

/// NATs do not hand out the ports below this, and services listen there.
pub(in crate::node::link) const FIRST_PORT: u16 = 1024;

fn is_symmetric(nat: Nat) -> bool {
    matches!(nat.mapping, Mapping::Sequential | Mapping::Random)
}
