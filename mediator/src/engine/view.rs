//! What one peer is shown of the other.

use muster_shared::wire::{PeerView, Report, is_local_candidate, same_site};

use super::endpoints::Endpoint;

/// The view of a peer that sent `report` from `theirs`, for one that is at `viewer`.
///
/// All bridged peers are at their gateway's address. It is no place to probe, and makes nobody neighbours.
pub(super) fn of(
    report: &Report,
    theirs: impl Iterator<Item = Endpoint>,
    viewer: impl Iterator<Item = Endpoint> + Clone,
) -> PeerView {
    if report.is_bridged() {
        return PeerView { report: report.bridged(), ..PeerView::default() };
    }
    let viewer = viewer.filter(|endpoint| !endpoint.bridged).map(|endpoint| endpoint.link.peer.ip());
    // The flag is only a claim, and without it a peer on a local gateway would have the other probe itself.
    let is_here = viewer.clone().any(|ip| ip.is_loopback());
    let shown =
        theirs.filter(|endpoint| !endpoint.bridged && (is_here || !endpoint.link.peer.ip().is_loopback()));
    let mut view =
        PeerView { endpoints: shown.map(|endpoint| endpoint.link.peer).collect(), report: report.clone() };
    let neighbours = view.endpoints.iter().any(|at| viewer.clone().any(|ip| same_site(ip, at.ip())));
    view.report.candidates.retain(|candidate| neighbours && is_local_candidate(*candidate));
    view
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Link;

    /// How many endpoints and candidates are shown.
    fn shown(theirs: (&str, bool), viewer: (&str, bool)) -> (usize, usize) {
        let at = |(peer, bridged): (&str, bool)| {
            let link = Link { peer: peer.parse().unwrap(), local: "192.0.2.1:7701".parse().unwrap() };
            [Endpoint { link, sequence: 1, bridged }].into_iter()
        };
        let mut report = if theirs.1 { Report::default().bridged() } else { Report::default() };
        report.candidates.push("10.0.0.2:5000".parse().unwrap());
        let view = of(&report, at(theirs), at(viewer));
        (view.endpoints.len(), view.report.candidates.len())
    }

    #[test]
    fn sharing_an_address_with_a_gateway_makes_no_neighbour() {
        assert_eq!(shown(("192.0.2.2:1", false), ("192.0.2.2:2", false)), (1, 1));
        assert_eq!(shown(("192.0.2.2:1", false), ("192.0.2.2:2", true)), (1, 0));
        assert_eq!(shown(("192.0.2.2:1", true), ("192.0.2.2:2", false)), (0, 0));
    }

    #[test]
    fn loopback_is_shown_only_on_loopback() {
        assert_eq!(shown(("127.0.0.1:1", false), ("127.0.0.1:2", false)), (1, 1));
        assert_eq!(shown(("127.0.0.1:1", false), ("203.0.113.1:2", false)), (0, 0));
    }
}
