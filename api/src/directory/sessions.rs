//! What a host does with its listing: register, renew, update and remove.

use std::sync::Arc;

use axum::{body::Body, http::StatusCode, response::IntoResponse};
use muster_shared::{
    Capability, Epoch, Outcome, RelayPolicy, SessionId, TenantId, Timestamp,
    control::Command,
    http::{Register, Registration, Renewal},
};

use crate::app::State;
use crate::{
    app::{App, now},
    directory::code::Code,
    directory::listing,
    http::{Id, Refusal, Reply, json, read_json},
    identity::Caller,
    identity::Tenant,
    identity::credential::LeaseClaims,
    store::{Host, Session, SessionKey, Store, StoreError},
};

/// Even with a million sessions in a tenant, one code in 850,000 is taken.
const CODE_DRAWS: usize = 4;
/// A presence outlives two lost reports.
const REPORTS_PER_PRESENCE: u64 = 3;

pub(super) async fn register(app: State, caller: Caller, body: Body) -> Reply {
    let tenant = hosting_tenant(&caller)?;
    let request: Register = read_json(body).await?;
    let session = create(
        &app,
        tenant.id,
        &request,
        relay_policy(&tenant, request.relay)?,
        if let Caller::Player(_, player) = &caller { Some(player.subject) } else { None },
    )
    .await?;
    let host = &session.host;
    let registration = Registration {
        id: host.session.id,
        code: host.code.to_string(),
        lease: app.settings().keys.issuer.issue(&LeaseClaims { session: host.session, epoch: host.epoch }),
        tenant_id: tenant.id,
        epoch: host.epoch,
        presence: host.presence.clone(),
        presence_interval_ms: app.settings().config.presence_seconds * 1000 / REPORTS_PER_PRESENCE,
        renewal: grant_presence(&app, &session),
    };
    Ok(json(StatusCode::CREATED, &registration))
}

fn hosting_tenant(caller: &Caller) -> Result<Arc<Tenant>, Refusal> {
    match caller {
        Caller::Publisher(key) => key.allow(crate::Scope::Host),
        Caller::Player(tenant, _) if tenant.config.players_host => Ok(tenant.clone()),
        Caller::Player(..) => Err(Refusal::needs("a publisher key, or set the tenant's `players_host`")),
        _ => Err(Refusal::needs("a publisher key or a player token")),
    }
}

fn relay_policy(tenant: &Tenant, chosen: Option<RelayPolicy>) -> Result<RelayPolicy, Refusal> {
    let (own, policy) = (tenant.relay.policy, chosen.unwrap_or(tenant.relay.policy));
    if tenant.allows(policy) {
        return Ok(policy);
    }
    let detail = format!(
        "`relay` is `{policy}`, but this tenant's policy is `{own}`; leave it out, or have the operator set \
         the tenant's `relay` to `fallback`, which lets hosts choose"
    );
    Err(Refusal::new(Outcome::Forbidden, detail))
}

async fn create(
    app: &App,
    tenant: TenantId,
    request: &Register,
    relay: RelayPolicy,
    subject: Option<muster_shared::Subject>,
) -> Result<Session, Refusal> {
    let key = SessionKey { tenant, id: SessionId::random(&mut rand::rng()) };
    let listing = Arc::new(listing::new(key.id, request)?);
    app.link.welcome().ok_or_else(Refusal::mediator_down)?;
    for _ in 0..CODE_DRAWS {
        let session = Session {
            host: Arc::new(new_host(app, key, request, relay, subject)),
            listing: listing.clone(),
            leased_until: now() + app.settings().config.lease(),
            fresh_until: Timestamp::default(),
        };
        match app.store.register(session.clone()).await {
            Ok(()) => return Ok(session),
            Err(StoreError::CodeTaken) => continue,
            Err(error) => return Err(error.into()),
        }
    }
    Err(StoreError::CodeTaken.into())
}

fn new_host(
    app: &App,
    session: SessionKey,
    request: &Register,
    relay: RelayPolicy,
    subject: Option<muster_shared::Subject>,
) -> Host {
    let rng = &mut rand::rng();
    Host {
        session,
        code: Code::random(rng),
        epoch: Epoch::random(rng),
        key: request.host_key,
        key_hash: request.host_key.digest(),
        presence: Capability::random_in(app.directory.next_shard(), rng),
        relay,
        subject,
    }
}

/// Tells the mediator how long the lease now runs, and returns the same news for the host.
fn grant_presence(app: &App, session: &Session) -> Renewal {
    app.link.send(&session.presence_grant(app.settings().config.presence()));
    Renewal {
        now_ms: now(),
        lease_expires_at_ms: session.leased_until,
        mediator: app.link.last_addresses(),
        keys: app.settings().keys.published.clone(),
    }
}

pub(super) async fn renew(app: State, caller: Caller, Id(id): Id<SessionId>) -> Reply {
    let (key, now) = (caller.host_of(id)?.session, now());
    let session =
        app.store.renew(key, now + app.settings().config.lease(), now).await.map_err(Refusal::for_host)?;
    Ok(json(StatusCode::OK, &grant_presence(&app, &session)))
}

pub(super) async fn update(app: State, caller: Caller, Id(id): Id<SessionId>, body: Body) -> Reply {
    let key = caller.host_of(id)?.session;
    let update = read_json(body).await?;
    let listing = app.store.update(key, update, now()).await.map_err(Refusal::for_host)?;
    Ok(json(StatusCode::OK, &*listing))
}

pub(super) async fn remove(app: State, caller: Caller, Id(id): Id<SessionId>) -> Reply {
    let key = match caller {
        Caller::Publisher(key) => SessionKey { tenant: key.allow(crate::Scope::Moderate)?.id, id },
        Caller::Host(_) => caller.host_of(id)?.session,
        _ => return Err(Refusal::needs("the session's lease or a publisher key")),
    };
    let session = app.store.remove(key, now()).await?;
    app.link.send(&Command::RevokePresence(session.host.presence.id));
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// Whether a lease is still that of its session's host.
pub(crate) async fn check_lease(app: &App, lease: LeaseClaims) -> Result<(), Refusal> {
    let session = app.store.session(lease.session, now()).await.map_err(Refusal::for_host)?;
    (session.host.epoch == lease.epoch).then_some(()).ok_or_else(Refusal::bad_credential)
}
