//! Who a player is, for connections that carry no `Authorization` header. The rules and limits are HTTP's.

use std::{net::IpAddr, sync::Arc};

use muster_shared::{TenantId, Token, room::Person};

use crate::{
    app::App,
    edge::{Kind, Meter},
    http::Refusal,
    identity::{
        self, Caller, Tenant,
        credential::{Player, PlayerClaims, UserId},
    },
};

/// A player who wants a seat.
pub(crate) struct Applicant {
    pub(crate) tenant: Arc<Tenant>,
    pub(crate) player: Player,
    pub(crate) user_id: Option<UserId>,
}

impl Applicant {
    pub(crate) fn new(tenant: Arc<Tenant>, claims: PlayerClaims) -> Self {
        Self { tenant, player: claims.player, user_id: claims.user_id }
    }

    pub(crate) fn person(&self) -> Person {
        Person { subject: self.player.subject, user_id: self.user_id.clone().map(|id| id.0) }
    }
}

/// The player whose token this is, if it is of the tenant that they `named`.
pub(crate) fn by_token(
    meter: &Meter<'_>,
    token: &Token,
    named: Option<TenantId>,
) -> Result<(Arc<Tenant>, PlayerClaims), Refusal> {
    let found = identity::player_of(meter.app, token.expose().trim(), named);
    let caller = found.clone().ok().map(|(tenant, claims)| Caller::Player(tenant, claims));
    meter.admit(Kind::Other, caller.as_ref(), &[])?;
    meter.judged(found)
}

/// The player behind a gateway's `AUTH`, where an empty token asks to be a guest.
pub(crate) fn at_gateway(
    app: &App,
    source: IpAddr,
    token: &Token,
    named: Option<TenantId>,
) -> Result<Applicant, Refusal> {
    let meter = Meter { app, source: source.to_canonical() };
    if !token.expose().is_empty() {
        return by_token(&meter, token, named).map(|(tenant, claims)| Applicant::new(tenant, claims));
    }
    let tenant = named.and_then(|id| app.settings().tenants.get(id));
    meter.admit_login(tenant.as_deref())?;
    let claims = meter.judged(identity::for_guest(app, tenant.as_deref()))?;
    Ok(Applicant::new(tenant.ok_or_else(Refusal::bad_credential)?, claims))
}
