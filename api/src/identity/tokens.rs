//! Player tokens: for a studio's users, and for guests.

use std::time::Duration;

use axum::{
    body::Body,
    http::{HeaderMap, StatusCode, header},
};
use muster_shared::{
    Outcome, TenantId,
    http::{PlayerToken, TokenRequest},
};

use crate::app::State;
use crate::{
    app::{App, now},
    http::{Refusal, Reply, json, read_json},
    identity::Caller,
    identity::bearer,
    identity::credential::{Player, PlayerClaims},
};

const USER_ID_BYTES: usize = 256;

pub(super) async fn issue(app: State, headers: HeaderMap, body: Body) -> Reply {
    let walk_in = !headers.contains_key(header::AUTHORIZATION);
    let (tenant, player) = if !walk_in {
        let Caller::Publisher(key) = Caller::authenticate(&app, bearer(&headers)?).await? else {
            return Err(Refusal::needs("a publisher key, or no credential for a guest"));
        };
        let tenant = key.allow(crate::Scope::Tokens)?;
        (tenant.id, for_backend(&app, tenant.id, &read_json(body).await?)?)
    } else {
        (guest_tenant(&app, &read_json(body).await?)?, Player::new_guest())
    };
    let expires_at = now() + Duration::from_secs(app.settings().config.token_seconds);
    let token = app.settings().keys.issuer.issue(&PlayerClaims { tenant, player, walk_in, expires_at });
    let Player { subject, guest } = player;
    Ok(json(StatusCode::OK, &PlayerToken { token, subject, guest, expires_at_ms: expires_at }))
}

fn for_backend(app: &App, tenant: TenantId, request: &TokenRequest) -> Result<Player, Refusal> {
    if request.tenant.as_deref().is_some_and(|name| TenantId::of(name) != tenant) {
        return Err(Refusal::new(Outcome::NotFound, "`tenant` is not this publisher key's; leave it out"));
    }
    vouched_player(app, tenant, request.user_id.as_deref())
}

/// The player that a backend names, or a fresh guest if it names none.
pub(crate) fn vouched_player(app: &App, tenant: TenantId, user_id: Option<&str>) -> Result<Player, Refusal> {
    match user_id {
        None => Ok(Player::new_guest()),
        Some(id) if id.trim().is_empty() || id.len() > USER_ID_BYTES => {
            Err(Refusal::invalid(format!("`user_id` must be 1 to {USER_ID_BYTES} bytes, and not blank")))
        }
        Some(id) => Ok(app.settings().keys.issuer.player(tenant, id)),
    }
}

fn guest_tenant(app: &App, request: &TokenRequest) -> Result<TenantId, Refusal> {
    let unauthorized = |detail| Refusal::new(Outcome::Unauthorized, detail);
    match request {
        TokenRequest { user_id: Some(_), .. } => {
            Err(unauthorized("`user_id` needs the header `Authorization: Bearer PUBLISHER_KEY`"))
        }
        TokenRequest { tenant: None, .. } => Err(unauthorized(
            "send a publisher key, or for a guest the body {\"tenant\":\"GAME/ENVIRONMENT\"}",
        )),
        TokenRequest { tenant: Some(name), .. } => {
            let tenant = app.settings().tenants.get(TenantId::of(name)).filter(|tenant| tenant.config.guests);
            tenant.map(|tenant| tenant.id).ok_or_else(|| {
                unauthorized(
                    "the tenant is unknown or admits no guests; check its name, or use a player token",
                )
            })
        }
    }
}
