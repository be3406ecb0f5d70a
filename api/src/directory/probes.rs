//! Probes: asking the mediator how it sees a socket, with no match.

use std::time::Duration;

use axum::http::StatusCode;
use muster_shared::{
    Capability, SessionId,
    control::{Command, PresenceGrant},
    http::Probe,
};

use crate::app::State;
use crate::{
    Scope,
    app::now,
    edge::Source,
    http::{Refusal, Reply, json},
    identity::Caller,
    link,
};

pub(super) async fn grant(app: State, Source(source): Source, caller: Caller) -> Reply {
    let tenant = caller.visitor(Scope::Browse)?.id;
    let welcome = app.link.welcome().ok_or_else(Refusal::mediator_down)?;
    let (now, rng) = (now(), &mut rand::rng());
    let expires_at = app.directory.probes.admit(source, now)?;
    let capability = Capability::random_in(app.directory.next_shard(), rng);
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
