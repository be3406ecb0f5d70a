//! Authentication: who a request's credential says is calling.

use std::sync::Arc;

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, header, request::Parts},
};
use muster_shared::{Outcome, SessionId};

use super::Refusal;
use crate::{
    app::{App, now},
    credential::{LeaseClaims, Player, PlayerClaims, ReportClaims},
    store::{SessionKey, Store, StoreError},
    tenants::Tenant,
};

pub(crate) enum Caller {
    /// A studio's backend, by its publisher key.
    Publisher(Tenant),
    Player(Tenant, Player),
    /// A host, by a lease that is running.
    Host(SessionKey),
    /// The client of one attempt, by its report token.
    Client(ReportClaims),
}

impl Caller {
    pub(crate) async fn authenticate(app: &App, credential: &str) -> Result<Self, Refusal> {
        let caller = if let Some(claims) = app.issuer.verify::<PlayerClaims>(credential) {
            let tenant = app.tenants.get(claims.tenant).filter(|_| now() < claims.expires_at);
            tenant.map(|tenant| Self::Player(tenant, claims.player))
        } else if let Some(claims) = app.issuer.verify::<LeaseClaims>(credential) {
            let session = app.store.session(claims.session, now()).await.map_err(Refusal::for_host)?;
            (session.host.epoch == claims.epoch).then_some(Self::Host(claims.session))
        } else if let Some(claims) = app.issuer.verify::<ReportClaims>(credential) {
            (now() < claims.expires_at).then_some(Self::Client(claims))
        } else {
            app.tenants.of_publisher_key(credential).map(Self::Publisher)
        };
        caller.ok_or_else(Refusal::bad_credential)
    }

    /// The tenant of a caller who may browse and join.
    pub(crate) fn visitor(&self) -> Result<Tenant, Refusal> {
        match *self {
            Self::Publisher(tenant) | Self::Player(tenant, _) => Ok(tenant),
            _ => Err(Refusal::needs("a player token or a publisher key")),
        }
    }

    /// The session `id`, if the caller holds its lease.
    pub(crate) fn host_of(&self, id: SessionId) -> Result<SessionKey, Refusal> {
        match *self {
            Self::Host(session) if session.id == id => Ok(session),
            Self::Host(_) => Err(StoreError::NoSession.into()),
            _ => Err(Refusal::needs("the session's lease")),
        }
    }
}

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Refusal> {
        Self::authenticate(app, bearer(&parts.headers)?).await
    }
}

/// The credential in the `Authorization` header, which is never empty.
pub(crate) fn bearer(headers: &HeaderMap) -> Result<&str, Refusal> {
    let mut values = headers.get_all(header::AUTHORIZATION).iter();
    let value = values.next().and_then(|value| value.to_str().ok());
    if values.next().is_some() {
        return Err(Refusal::invalid("there are several Authorization headers; send one"));
    }
    match value.and_then(|value| value.trim().split_once([' ', '\t'])) {
        Some((scheme, credential)) if scheme.eq_ignore_ascii_case("bearer") => Ok(credential.trim()),
        _ => Err(Refusal::new(Outcome::Unauthorized, "send the header `Authorization: Bearer CREDENTIAL`")),
    }
}
