//! A lobby connection's first two messages. Any refusal here closes it.

use muster_shared::{
    Outcome, TenantId, Token,
    http::TokenRequest,
    lobby::{Auth, AuthOk, Hello, HelloAck, Limits, Request, Response, VERSION},
};
use tokio::time::{Instant, timeout_at};

use super::socket::{End, Socket};
use crate::{
    app::now,
    edge::Meter,
    http::{Refusal, parse_json},
    identity,
    rooms::login,
};

const CAPABILITIES: [&str; 3] = ["list_rooms", "matchmaking", "dedicated"];
/// So much of a client's name is logged.
const APP_CHARS: usize = 64;

/// Both messages must have arrived by `deadline`.
pub(super) async fn shake(meter: &Meter<'_>, socket: &mut Socket, deadline: Instant) -> Result<AuthOk, End> {
    let Request::Hello(hello) = next(socket, deadline).await? else {
        return Err(out_of_order("the first message must be HELLO"));
    };
    socket.send(&Response::HelloAck(negotiate(hello, socket.limits)?)).await?;
    let Request::Auth(auth) = next(socket, deadline).await? else {
        return Err(out_of_order("the second message must be AUTH"));
    };
    let accepted = authenticate(meter, auth).await.map_err(coarse)?;
    socket.send(&Response::AuthOk(accepted.clone())).await?;
    Ok(accepted)
}

pub(super) fn out_of_order(rule: &str) -> End {
    Refusal::invalid(format!("this message is out of order: {rule}")).into()
}

async fn next(socket: &mut Socket, deadline: Instant) -> Result<Request, End> {
    let late =
        |_| Refusal::new(Outcome::TimedOut, "HELLO and AUTH must both arrive within 5 s of connecting");
    Ok(parse_json(timeout_at(deadline, socket.receive()).await.map_err(late)??.as_bytes())?)
}

fn negotiate(
    Hello { version, min_version, capabilities, app }: Hello,
    limits: Limits,
) -> Result<HelloAck, Refusal> {
    tracing::debug!(app = ?app.chars().take(APP_CHARS).collect::<String>(), version, "a client greeted the lobby");
    if !(min_version.unwrap_or(1)..=version).contains(&VERSION) {
        let detail =
            format!("this lobby speaks version {VERSION}, which is not from `min_version` to `version`");
        return Err(Refusal::new(Outcome::Incompatible, detail));
    }
    let common = CAPABILITIES
        .into_iter()
        .filter(|own| capabilities.iter().any(|asked| asked.trim().eq_ignore_ascii_case(own)));
    Ok(HelloAck { version: VERSION, capabilities: common.map(Into::into).collect(), limits, now_ms: now() })
}

async fn authenticate(meter: &Meter<'_>, auth: Auth) -> Result<AuthOk, Refusal> {
    let named = auth.tenant.as_deref().map(TenantId::of);
    let token = token_for(meter, auth, named).await?;
    let (tenant, claims) = login::by_token(meter, &token, named)?;
    Ok(AuthOk {
        tenant: tenant.name.clone(),
        subject: claims.player.subject,
        user_id: claims.user_id.map(|id| id.0),
        guest: claims.player.guest,
        token,
        expires_at_ms: claims.expires_at,
    })
}

/// The client's token, or the one that `POST /v1/tokens` would give it.
async fn token_for(meter: &Meter<'_>, auth: Auth, named: Option<TenantId>) -> Result<Token, Refusal> {
    let Auth { token, tenant, jwt, platform, ticket } = auth;
    match token.map(|token| Token::new(token.expose())).filter(|token| !token.expose().is_empty()) {
        Some(token) if jwt.is_none() && platform.is_none() && ticket.is_none() => Ok(token),
        None if tenant.is_some() => {
            meter.admit_login(named.and_then(|id| meter.app.settings().tenants.get(id)).as_deref())?;
            let request = TokenRequest { user_id: None, tenant, jwt, platform, ticket };
            meter.judged(identity::for_game(meter.app, &request).await).map(|issued| issued.token)
        }
        _ => Err(Refusal::invalid(
            "send `token`; or `tenant` with `jwt`, with `platform` and `ticket`, or alone for a guest",
        )),
    }
}

/// Whatever is wrong with a credential or its player, the answer is the same.
fn coarse(refusal: Refusal) -> Refusal {
    if matches!(refusal.code(), Outcome::Unauthorized | Outcome::Revoked) {
        Refusal::bad_credential()
    } else {
        refusal
    }
}
