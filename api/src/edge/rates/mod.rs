//! Rate limits: who is counted for which request.
//!
//! The narrowest limit is drawn on first, so a caller that is over its own uses up nobody else's. A lease
//! and a report token draw on their own alone, so no other traffic can starve a running match.

mod buckets;
mod kind;

use std::{net::IpAddr, num::NonZeroU32, sync::Arc, time::Instant};

use muster_edge::Subscriber;
use muster_shared::{AttemptId, Outcome, SessionId, Subject, TenantId, ticket::ServerId};
use serde::Deserialize;

pub(super) use self::buckets::Buckets;
pub(crate) use self::kind::Kind;
use self::{buckets::Draw, kind::Rate};
use super::{AddressRange, Side};
use crate::{
    app::App,
    http::{Refusal, parse_json},
    identity::{Caller, Tenant},
    operations::{self, Happening},
    setup::Settings,
};

/// Whose limit a request was over.
#[derive(Clone, Copy)]
pub(super) enum Limited {
    Address,
    Player,
    Host,
    Tenant,
}

#[derive(Clone, Copy, Hash)]
enum Account {
    Address(Subscriber, Kind),
    Failures(Subscriber, Side),
    Player(TenantId, Subject, Kind),
    Client(AttemptId, Kind),
    Host(SessionId, Kind),
    Server(ServerId, Kind),
    Tenant(TenantId, Kind),
}

impl Account {
    fn holder(self) -> (Limited, &'static str) {
        match self {
            Self::Address(..) | Self::Failures(..) => (Limited::Address, "this address"),
            Self::Player(..) | Self::Client(..) => (Limited::Player, "this player"),
            Self::Host(..) | Self::Server(..) => (Limited::Host, "this host"),
            Self::Tenant(..) => (Limited::Tenant, "this tenant"),
        }
    }
}

/// Counts one request.
pub(crate) struct Meter<'a> {
    pub(crate) app: &'a App,
    pub(crate) source: IpAddr,
}

impl Meter<'_> {
    pub(crate) fn admit(&self, kind: Kind, caller: Option<&Caller>, body: &[u8]) -> Result<(), Refusal> {
        let settings = self.app.settings();
        let Some(caller) = caller else { return self.anonymous(&settings, kind.outside_a_match(), body) };
        let Some(tenant) = settings.tenants.get(caller.tenant_id()) else { return Ok(()) };
        let admitted = self.known(&settings, kind, caller, &tenant);
        if let (Err(refusal), Kind::Join) = (&admitted, kind) {
            self.note_refused_join(caller, refusal);
        }
        admitted
    }

    /// Counts a login over a socket as the token request that it stands for.
    pub(crate) fn admit_login(&self, tenant: Option<&Tenant>) -> Result<(), Refusal> {
        self.address(&self.app.settings(), Kind::Token)?;
        tenant.map_or(Ok(()), |tenant| self.tenant(tenant, Kind::Token))
    }

    /// Passes a login's result on, having counted it if its credential was refused.
    pub(crate) fn judged<T>(&self, login: Result<T, Refusal>) -> Result<T, Refusal> {
        if login.as_ref().is_err_and(|refusal| refusal.code() == Outcome::Unauthorized) {
            self.fail(Side::Public)?;
        }
        login
    }

    /// Counts a refused credential.
    pub(super) fn fail(&self, side: Side) -> Result<(), Refusal> {
        self.failures(side, Draw::Take)
    }

    pub(super) fn check_failures(&self, side: Side) -> Result<(), Refusal> {
        self.failures(side, Draw::Look)
    }

    fn anonymous(&self, settings: &Settings, kind: Kind, body: &[u8]) -> Result<(), Refusal> {
        self.address(settings, kind)?;
        let tenant = (kind == Kind::Token).then(|| named_tenant(settings, body)).flatten();
        tenant.map_or(Ok(()), |tenant| self.tenant(&tenant, kind))
    }

    fn known(
        &self,
        settings: &Settings,
        kind: Kind,
        caller: &Caller,
        tenant: &Tenant,
    ) -> Result<(), Refusal> {
        let (rates, inside, outside) = (&tenant.config.rates, kind.in_a_match(), kind.outside_a_match());
        let of_host = ("tenant.rates.host_requests_per_minute", rates.host_requests_per_minute);
        match caller {
            Caller::Publisher(_) => self.tenant(tenant, outside),
            Caller::Player(_, claims) => {
                let account = Account::Player(tenant.id, claims.player.subject, outside);
                self.unless_exempt(settings, account, outside.of_player(rates), Draw::Take)?;
                self.address(settings, outside)?;
                self.tenant(tenant, outside)
            }
            Caller::Host(lease) => {
                self.unless_exempt(settings, Account::Host(lease.session.id, inside), of_host, Draw::Take)
            }
            Caller::Server(key) => {
                self.unless_exempt(settings, Account::Server(key.id, inside), of_host, Draw::Take)
            }
            Caller::Client(claims) => {
                let account = Account::Client(claims.attempt, inside);
                self.unless_exempt(settings, account, inside.of_player(rates), Draw::Take)
            }
        }
    }

    fn address(&self, settings: &Settings, kind: Kind) -> Result<(), Refusal> {
        let account = Account::Address(self.source.into(), kind);
        self.unless_exempt(settings, account, kind.of_address(&settings.config.rates), Draw::Take)
    }

    fn tenant(&self, tenant: &Tenant, kind: Kind) -> Result<(), Refusal> {
        self.draw(Account::Tenant(tenant.id, kind), kind.of_tenant(&tenant.config.rates), Draw::Take)
    }

    fn failures(&self, side: Side, draw: Draw) -> Result<(), Refusal> {
        let settings = self.app.settings();
        let rate = ("api.rates.failures_per_minute", settings.config.rates.failures_per_minute);
        self.unless_exempt(&settings, Account::Failures(self.source.into(), side), rate, draw)
    }

    fn unless_exempt(
        &self,
        settings: &Settings,
        account: Account,
        rate: Rate,
        draw: Draw,
    ) -> Result<(), Refusal> {
        if AddressRange::any_holds(&settings.config.rates.exempt, self.source) {
            return Ok(());
        }
        self.draw(account, rate, draw)
    }

    fn draw(&self, account: Account, (setting, rate): Rate, draw: Draw) -> Result<(), Refusal> {
        let Some(rate) = NonZeroU32::new(rate) else { return Ok(()) };
        self.app.edge.buckets.draw(account, rate, draw, Instant::now()).map_err(|wait| {
            let (limited, who) = account.holder();
            self.app.edge.counters.limited(limited);
            let detail =
                format!("{who} is over its limit of {rate} a minute (`{setting}`); wait for Retry-After");
            Refusal::new(Outcome::RateLimited, detail).retry_after(wait)
        })
    }

    /// The route never sees this request, yet an operator will ask why the player could not join.
    fn note_refused_join(&self, caller: &Caller, refusal: &Refusal) {
        let subject = if let Caller::Player(_, claims) = caller { Some(claims.player.subject) } else { None };
        let (tenant, source, outcome, detail) =
            (caller.tenant_id(), self.source, refusal.code(), refusal.detail());
        operations::note(
            self.app,
            Happening::JoinRefused { tenant, subject, session: None, source, outcome, detail },
        );
    }
}

/// The tenant that a token request names. Its route judges the rest of the body.
fn named_tenant(settings: &Settings, body: &[u8]) -> Option<Arc<Tenant>> {
    #[derive(Deserialize)]
    struct Named {
        tenant: String,
    }
    settings.tenants.get(TenantId::of(&parse_json::<Named>(body).ok()?.tenant))
}

#[cfg(test)]
mod tests {
    use axum::http::Method;

    use super::Kind;

    #[test]
    fn a_request_is_sorted_by_its_method_and_path() {
        for (method, path, kind) in [
            (Method::GET, "/readyz", None),
            (Method::GET, "/v1/sessions", Some(Kind::Other)),
            (Method::POST, "/v1/sessions/ab/host", Some(Kind::Registration)),
            (Method::POST, "/v1/sessions/ab/renew", Some(Kind::Renewal)),
            (Method::POST, "/v1/joins/ab/outcome", Some(Kind::Report)),
            (Method::POST, "/v1/rooms/tickets", Some(Kind::Join)),
            (Method::POST, "/v1/servers/ab/renew", Some(Kind::Renewal)),
            (Method::POST, "/v1/sessions/renew", Some(Kind::Other)),
        ] {
            assert_eq!(Kind::of(&method, path), kind, "{method} {path}");
        }
    }
}
