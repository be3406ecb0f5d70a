//! What is remembered of the other peer's NAT from one round to the next.

use std::net::SocketAddr;

use muster_shared::{Mapping, wire::PeerView};

#[derive(Default)]
pub(super) struct Counterpart {
    endpoint: Option<SocketAddr>,
    mapping: Mapping,
    /// Whether its endpoint has changed since there was last a direct path.
    moved: bool,
}

impl Counterpart {
    /// Says whether this view is the first of a new endpoint.
    pub(super) fn update(&mut self, peer: &PeerView) -> bool {
        let endpoint = peer.endpoints.iter().copied().find(SocketAddr::is_ipv4);
        let moved = self.endpoint.is_some() && endpoint != self.endpoint;
        self.moved |= moved;
        (self.endpoint, self.mapping) = (endpoint, peer.report.nat.mapping);
        moved
    }

    pub(super) fn settle(&mut self) {
        self.moved = false;
    }

    /// Where it is sent to, unless that is a newly predicted port in each round.
    pub(super) fn fixed_endpoint(&self) -> Option<SocketAddr> {
        self.endpoint.filter(|_| self.mapping != Mapping::Sequential)
    }

    /// A peer sends from its new endpoint before it knows that it has moved, so before any opener. A NAT that
    /// tracks those datagrams then gives the flow to that one endpoint another port.
    pub(super) fn may_have_remapped_us(&self) -> bool {
        self.moved && self.mapping == Mapping::Stable
    }
}
