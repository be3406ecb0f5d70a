//! One engine's place in a mediator.

use std::net::{IpAddr, SocketAddr};

use muster_shared::{Epoch, Secret};

/// One engine's place in a mediator.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The mediator's epoch.
    pub epoch: Epoch,
    /// Seals relay grants. Any mediator that holds it can resume a route.
    pub grant_key: Secret,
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
    /// The local addresses, which may be wildcards, that only tell a peer how it is seen.
    pub observers: Vec<SocketAddr>,
    /// Where peers reach the mediator. Beside a public address, private sources are counted.
    pub advertised: Vec<IpAddr>,
}

impl Settings {
    /// An engine that owns every shard, with room for this many presences, attempts and routes.
    pub fn new(
        epoch: Epoch,
        grant_key: Secret,
        max_sessions: usize,
        max_attempts: usize,
        max_routes: usize,
    ) -> Self {
        let (observers, advertised) = (Vec::new(), Vec::new());
        Self {
            epoch,
            grant_key,
            worker: 0,
            workers: 1,
            max_sessions,
            max_attempts,
            max_routes,
            observers,
            advertised,
        }
    }
}
