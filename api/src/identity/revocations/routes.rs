//! The routes by which a studio revokes a player.

use std::sync::Arc;

use axum::{body::Body, http::StatusCode, response::IntoResponse};
use muster_shared::{
    Outcome, Subject,
    http::{Revocation, RevokeRequest},
};

use crate::{
    Scope,
    app::State,
    http::{Id, Refusal, Reply, json, read_json},
    identity::{Caller, Tenant, lift, revoke},
    operations::audit,
};

/// Revoke a player
///
/// Voids the player's tokens and the JWTs issued so far, cuts their attempts and relay routes, and closes
/// the sessions that they host. With `seconds`, it also suspends them. Needs the scope `moderate`.
#[utoipa::path(
    post,
    path = "/v1/revocations",
    operation_id = "revoke_player",
    tag = "identity",
    request_body = RevokeRequest,
    responses((status = 200, description = "The revocation is in force on every node, and on disk", body = Revocation)),
    security(("publisher_key" = [])),
)]
pub(crate) async fn create(app: State, caller: Caller, body: Body) -> Reply {
    let (actor, tenant) = moderator(&caller)?;
    let request = read_json(body).await?;
    let subject = super::target(&app, tenant.id, &request)?;
    // A task of its own, so that a caller who hangs up cannot act without being audited.
    let revoking = tokio::spawn(async move {
        let result = revoke(&app, &tenant, request).await;
        // A revocation that could not be saved is in force all the same.
        if !result.as_ref().is_err_and(|refusal| refusal.code() != Outcome::Unavailable) {
            audit(&app, &actor, tenant.id, "revoke", subject);
        }
        result
    });
    Ok(json(StatusCode::OK, &revoking.await.map_err(stopping)??))
}

/// End a player's suspension
///
/// Revoked tokens stay void. It succeeds whether or not there was a suspension. Needs the scope `moderate`.
#[utoipa::path(
    delete,
    path = "/v1/revocations/{subject}",
    operation_id = "lift_suspension",
    tag = "identity",
    params(("subject" = Subject, Path, description = "What hosts know the player by")),
    responses((status = 204, description = "The player is not suspended")),
    security(("publisher_key" = [])),
)]
pub(crate) async fn remove(app: State, caller: Caller, Id(subject): Id<Subject>) -> Reply {
    let (actor, tenant) = moderator(&caller)?;
    audit(&app, &actor, tenant.id, "lift", subject);
    // A task of its own, so that a caller who hangs up cannot keep it from the other nodes.
    tokio::spawn(async move { lift(&app, &tenant, subject).await }).await.map_err(stopping)??;
    Ok(StatusCode::NO_CONTENT.into_response())
}

fn stopping(_: tokio::task::JoinError) -> Refusal {
    Refusal::new(Outcome::Unavailable, "the API is stopping; try again shortly")
}

/// The name and tenant of a publisher key that may moderate.
fn moderator(caller: &Caller) -> Result<(String, Arc<Tenant>), Refusal> {
    let Caller::Publisher(key) = caller else { return Err(Refusal::needs("a publisher key")) };
    Ok((key.name().to_owned(), key.allow(Scope::Moderate)?))
}
