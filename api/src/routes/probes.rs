//! Probes: asking the mediator how it sees a socket, with no match.

use std::{net::SocketAddr, time::Duration};

use axum::{extract::ConnectInfo, http::StatusCode};
use muster_shared::{
    Capability, SessionId,
    control::{Command, PresenceGrant},
    http::Probe,
};

use super::State;
use crate::{
    app::now,
    http::{Caller, Refusal, Reply, json},
    link,
};

pub(super) async fn grant(app: State, source: ConnectInfo<SocketAddr>, caller: Caller) -> Reply {
    let tenant = caller.visitor()?.id;
    let welcome = app.link.welcome().ok_or_else(Refusal::mediator_down)?;
    let (now, rng) = (now(), &mut rand::rng());
    let expires_at = app.probes.admit(source.ip(), now)?;
    let capability = Capability::random_in(app.next_shard(), rng);
    // A presence that is never fresh, of a session that does not exist, lists nothing and admits nobody.
    app.link.send(&Command::GrantPresence(PresenceGrant {
        capability: capability.clone(),
        tenant,
        session: SessionId::random(rng),
        fresh_for: Duration::ZERO,
        expires_at,
    }));
    let mediator = link::addresses(&welcome);
    let probe = Probe { tenant_id: tenant, capability, mediator, now_ms: now, expires_at_ms: expires_at };
    Ok(json(StatusCode::CREATED, &probe))
}
