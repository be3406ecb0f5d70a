//! The ways that might lead to the other peer, and the addresses that it may be answered at.

use std::{
    net::{IpAddr, SocketAddr},
    time::{Duration, Instant},
};

use muster_shared::{
    Path,
    wire::{PeerView, is_local_candidate},
};

use super::super::{courier::Via, traversal::FIRST_PORT};
use crate::node::SocketId;

/// Bounds the probes that a peer can draw by sending from many ports.
const MOST_CANDIDATES: usize = 16;
/// Over a link's life: enough for a peer that changes networks several times.
const MOST_LOCAL_ADDRESSES: usize = 16;
/// How long one reason to believe in a path keeps it probed.
const SEARCH: Duration = Duration::from_secs(3);
/// After this, the peer is not using the path either.
const FORGOTTEN: Duration = Duration::from_secs(5);

pub(super) struct Candidate {
    pub(super) number: u16,
    pub(super) via: Via,
    pub(super) kind: Path,
    /// An own probe was once echoed, which shows that the path works both ways.
    pub(super) proven: bool,
    pub(super) heard_at: Option<Instant>,
    pub(super) search_until: Instant,
    pub(super) next_probe: Instant,
}

impl Candidate {
    pub(super) fn search(&mut self, now: Instant) {
        self.search_until = now + SEARCH;
    }

    pub(super) fn is_stale(&self, now: Instant) -> bool {
        self.heard_at.is_none_or(|heard_at| now >= heard_at + FORGOTTEN)
    }
}

#[derive(Default)]
pub(super) struct Candidates {
    pub(super) list: Vec<Candidate>,
    /// The peer's addresses, as the mediator proved them or passed them on.
    public: Vec<IpAddr>,
    local: Vec<IpAddr>,
    /// Every local candidate that was ever probed.
    tried: Vec<SocketAddr>,
    last_number: u16,
}

impl Candidates {
    /// Takes the mediator's word for where the peer now is, and forgets where it was.
    pub(super) fn learn(&mut self, peer: &PeerView, keep: Option<u16>, now: Instant) {
        for endpoint in &peer.endpoints {
            self.public.retain(|known| known.is_ipv4() != endpoint.is_ipv4());
            self.public.push(endpoint.ip());
        }
        let local: Vec<_> = peer.report.candidates.iter().filter(|address| self.may_try(**address)).collect();
        self.local = local.iter().map(|address| address.ip()).collect();
        let known = |ip| self.public.contains(&ip) || self.local.contains(&ip);
        self.list
            .retain(|path| Some(path.number) == keep || path.via.address().is_none_or(|to| known(to.ip())));
        local.into_iter().for_each(|address| self.search(Via::main(*address), keep, now));
    }

    /// Local candidates are only the peer's claims, so it must not be able to sweep a network with them.
    fn may_try(&mut self, address: SocketAddr) -> bool {
        let plausible = is_local_candidate(address) && address.port() >= FIRST_PORT;
        if plausible && self.tried.len() < MOST_LOCAL_ADDRESSES && !self.tried.contains(&address) {
            self.tried.push(address);
        }
        self.tried.contains(&address)
    }

    /// What kind of path `via` is, or `None` if it does not lead to the peer.
    pub(super) fn kind(&self, via: Via) -> Option<Path> {
        let Some(ip) = via.address().map(|to| to.ip()) else { return Some(Path::Relay) };
        let local = self.local.contains(&ip).then_some(Path::Lan);
        let known = || self.list.iter().find(|path| path.via == via).map(|path| path.kind);
        local.or(self.public.contains(&ip).then_some(Path::Direct)).or_else(known)
    }

    pub(super) fn search(&mut self, via: Via, keep: Option<u16>, now: Instant) {
        if let Some(path) = self.entry(via, keep, now) {
            path.search(now);
        }
    }

    /// Finds or adds the candidate. Only one that is stale gives way to a new one.
    pub(super) fn entry(&mut self, via: Via, keep: Option<u16>, now: Instant) -> Option<&mut Candidate> {
        if let Some(index) = self.list.iter().position(|path| path.via == via) {
            return self.list.get_mut(index);
        }
        let kind = self.kind(via)?;
        if self.list.len() >= MOST_CANDIDATES {
            let spare =
                |path: &Candidate| path.is_stale(now) && path.via != Via::Relay && Some(path.number) != keep;
            self.list.remove(self.list.iter().position(spare)?);
        }
        self.last_number = self.last_number.checked_add(1).unwrap_or(1);
        let number = self.last_number;
        self.list.push(Candidate {
            number,
            via,
            kind,
            proven: false,
            heard_at: None,
            search_until: now,
            next_probe: now,
        });
        self.list.last_mut()
    }

    /// Says whether a path on `socket` is in use, and if not, forgets those that are on it.
    pub(super) fn holds(&mut self, socket: SocketId, keep: Option<u16>, now: Instant) -> bool {
        let on_socket =
            |path: &Candidate| matches!(path.via, Via::Straight { socket: own, .. } if own == socket);
        self.list.retain(|path| !on_socket(path) || Some(path.number) == keep || !path.is_stale(now));
        self.list.iter().any(on_socket)
    }
}

#[cfg(test)]
#[expect(clippy::disallowed_methods, reason = "any instant serves")]
mod tests {
    use super::*;

    #[test]
    fn a_peer_cannot_sweep_a_network_with_its_local_candidates() {
        let (mut candidates, mut probed) = (Candidates::default(), std::collections::BTreeSet::new());
        for host in 0..=u8::MAX {
            let mut view = PeerView::default();
            view.report.candidates.extend([53, 5000].map(|port| SocketAddr::from(([10, 77, 0, host], port))));
            candidates.learn(&view, None, Instant::now());
            probed.extend(candidates.list.iter().filter_map(|path| path.via.address()));
        }
        assert_eq!(probed.len(), MOST_LOCAL_ADDRESSES);
        assert!(probed.iter().all(|address| address.port() == 5000));
    }
}
