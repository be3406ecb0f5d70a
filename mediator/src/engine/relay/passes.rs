//! What an introduction hands to the two peers: their grants, and the route if one was opened.

use std::net::SocketAddr;

use muster_shared::{
    Capability, Role, Timestamp, limits,
    wire::{Binding, Cookie, Route, RouteId, RouteKey},
};
use serde::{Deserialize, Serialize};

use super::{
    grant::{Claims, Pair},
    route::End,
};
use crate::engine::{
    context::{Context, Resources},
    endpoints::Endpoint,
};

/// Kept with the attempt, so that a repeated introduction says the same. The arrays are indexed by role.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::engine) struct Passes {
    pair: Pair,
    expires_at: Timestamp,
    capabilities: [Capability; 2],
    routes: Option<[Opened; 2]>,
}

/// One end of the route.
#[derive(Clone, Serialize, Deserialize)]
struct Opened {
    /// The one endpoint that is told of it.
    at: SocketAddr,
    id: u32,
    key: RouteKey,
}

impl Passes {
    /// Where the policy allows and there is room, this opens the route with its ends at `ends`.
    pub(in crate::engine) fn issue(pair: Pair, ends: [Endpoint; 2], cx: &mut Context<'_>) -> Self {
        let mut passes = Self {
            pair,
            expires_at: cx.now + limits::GRANT,
            capabilities: ends.map(|_| Capability::random_in(pair.attempt.shard(), &mut cx.resources.rng)),
            routes: None,
        };
        if cx.resources.relay.service(&pair).forwards {
            passes.routes = passes.open_route(ends, cx);
        }
        passes
    }

    /// The binding in the copy of `role`'s introduction that goes to `endpoint`.
    pub(in crate::engine) fn binding(
        &self,
        role: Role,
        endpoint: SocketAddr,
        cx: &mut Context<'_>,
    ) -> Binding {
        let Capability { id, secret } = self.capabilities[role as usize].clone();
        let claims = Claims { secret, pair: self.pair, role, expires_at: self.expires_at };
        let own = self.routes.as_ref().map(|routes| &routes[role as usize]);
        Binding {
            grant: cx.resources.relay.seal.issue(id, &claims, &mut cx.resources.rng),
            route: own
                .filter(|own| own.at == endpoint)
                .map(|own| Route { id: RouteId(own.id), key: own.key.clone() }),
            advice: cx.resources.relay.herald.advice(),
        }
    }

    fn open_route(&self, ends: [Endpoint; 2], cx: &mut Context<'_>) -> Option<[Opened; 2]> {
        let Resources { relay, counters, rng, .. } = &mut *cx.resources;
        let slot = relay.find_or_open(&self.pair, cx.now, counters)?;
        relay.adopt_tenant_quota(slot, &self.pair);
        let mut attach = |role| {
            let (end, at) = (End { slot, role }, ends[role as usize]);
            let (capability, key) = (&self.capabilities[role as usize], RouteKey::random(rng));
            relay.attach(
                end,
                capability,
                (Endpoint { sequence: 0, ..at }, Cookie::default()),
                Some(key),
                cx.now,
            )?;
            relay.route(end).map(|Route { id, key }| Opened { at: at.link.peer, id: id.0, key })
        };
        Some([attach(Role::Host)?, attach(Role::Client)?])
    }
}
