//! Probes: asking the mediator how it sees a socket, with no match.

use std::{sync::Arc, time::Duration};

use axum::{body::Body, http::StatusCode};
use muster_shared::{
    Capability, SessionId,
    control::{Command, PresenceGrant},
    http::{Probe, ProbeRequest},
};
use utoipa::openapi::RefOr;
use utoipa_axum::{router::UtoipaMethodRouter, routes};

use crate::{
    Scope,
    app::{App, State, now},
    edge::Source,
    http::{Refusal, Reply, json, read_json},
    identity::Caller,
    link,
};

/// The body may be left out. Declaring it an `Option` would also promise to take `null`.
pub(super) fn route() -> UtoipaMethodRouter<Arc<App>> {
    let (schemas, mut paths, router) = routes!(grant);
    for path in paths.paths.values_mut() {
        if let Some(RefOr::T(body)) = path.post.as_mut().and_then(|post| post.request_body.as_mut()) {
            body.required = None;
        }
    }
    (schemas, paths, router)
}

/// Get a capability for measuring the way to a region's mediator
#[utoipa::path(
    post, path = "/v1/probes", operation_id = "create_probe", tag = "regions",
    request_body = ProbeRequest,
    responses((status = 201, description = "The capability", body = Probe)),
    security(("publisher_key" = []), ("player_token" = [])),
)]
async fn grant(app: State, Source(source): Source, caller: Caller, body: Body) -> Reply {
    let tenant = caller.visitor(Scope::Browse)?.id;
    let ProbeRequest { region } = read_json(body).await?;
    let config = &app.settings().config;
    region.map_or(Ok(()), |region| config.region.check_served_here(&region))?;
    let welcome = app.link.welcome().ok_or_else(Refusal::mediator_down)?;
    let (now, rng) = (now(), &mut rand::rng());
    let expires_at = app.directory.probes.admit(source, config, now)?;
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
