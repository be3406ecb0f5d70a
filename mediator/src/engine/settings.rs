//! One engine's place in a mediator.

use std::net::{IpAddr, SocketAddr};

use muster_shared::{Epoch, KeyRing, wire::is_local_candidate};

/// One engine's place in a mediator.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The mediator's epoch.
    pub epoch: Epoch,
    /// The first seals relay grants, and all open them. Any mediator that holds a grant's key can resume its route.
    pub grant_keys: KeyRing,
    /// This engine's number, below `workers`.
    pub worker: usize,
    /// How many engines share the shards; at least one.
    pub workers: usize,
    /// The most presences that this engine holds.
    pub max_sessions: usize,
    /// The most attempts that this engine holds.
    pub max_attempts: usize,
    /// The most routes that this engine holds.
    pub max_routes: usize,
    /// The most cuts of a session or a subject that this engine remembers exactly.
    pub max_cuts: usize,
    /// The local addresses, which may be wildcards, that only tell a peer how it is seen.
    pub observers: Vec<SocketAddr>,
    /// Where peers reach the mediator. Beside a public address, private sources are counted.
    pub advertised: Vec<IpAddr>,
}

impl Settings {
    /// An engine that owns every shard, with room for this many presences, attempts and routes.
    pub fn new(
        epoch: Epoch,
        grant_keys: impl Into<KeyRing>,
        max_sessions: usize,
        max_attempts: usize,
        max_routes: usize,
    ) -> Self {
        let (observers, advertised) = (Vec::new(), Vec::new());
        Self {
            epoch,
            grant_keys: grant_keys.into(),
            worker: 0,
            workers: 1,
            max_sessions,
            max_attempts,
            max_routes,
            max_cuts: Self::room_for_cuts(max_routes),
            observers,
            advertised,
        }
    }

    /// Every engine hears of every cut, so this goes by the routes of the whole mediator.
    pub(crate) fn room_for_cuts(max_routes: usize) -> usize {
        max_routes.clamp(1 << 10, 1 << 16)
    }

    #[inline]
    pub(super) fn is_observer(&self, local: SocketAddr) -> bool {
        self.observers.iter().any(|observer| {
            let is_wildcard = || observer.ip().is_unspecified() && observer.is_ipv4() == local.is_ipv4();
            observer.port() == local.port() && (observer.ip() == local.ip() || is_wildcard())
        })
    }

    /// Whether `source` is private though peers are sent to a public address, as behind a proxy.
    pub(super) fn is_unexpectedly_private(&self, source: SocketAddr) -> bool {
        let is_private =
            |ip: IpAddr| ip.is_loopback() || is_local_candidate(SocketAddr::new(ip, source.port()));
        is_private(source.ip())
            && self.advertised.iter().any(|&ip| ip.is_ipv4() == source.is_ipv4() && !is_private(ip))
    }
}
