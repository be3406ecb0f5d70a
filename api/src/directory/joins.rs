//! Asking to join: the API signs a ticket, opens the attempt at the mediator, and tells both peers.

use std::{net::IpAddr, sync::atomic::Ordering::Relaxed};

use axum::{body::Body, http::StatusCode};
use muster_shared::{
    AttemptId, Capability, Outcome, PeerKey, Secret, TenantId, Timestamp,
    control::{AttemptGrant, RelayTerms, Welcome},
    http::{JoinGrant, JoinRequest, JoinResponse, Meeting, Offer},
    ticket::Claims,
};

use crate::{Scope, app::State, edge::Source, identity::vouched_player};
use crate::{
    app::{App, now},
    directory::code::Code,
    http::{Refusal, Reply, json, read_json},
    identity::Caller,
    identity::Tenant,
    identity::credential::{Player, ReportClaims},
    link,
    store::{Guesser, Host, NewAttempt, STATUS_KEPT, Session, SessionKey, Store, StoreError},
};

pub(super) async fn request(app: State, Source(source): Source, caller: Caller, body: Body) -> Reply {
    let joined = join(&app, &caller, source, body).await;
    match &joined {
        Ok(_) => drop(app.operations.metrics.joins_granted.fetch_add(1, Relaxed)),
        Err(refusal) => app.operations.metrics.joins_refused.count(refusal.code()),
    }
    Ok(json(StatusCode::CREATED, &joined?))
}

async fn join(app: &App, caller: &Caller, source: IpAddr, body: Body) -> Result<JoinResponse, Refusal> {
    let tenant = caller.visitor(Scope::Join)?;
    let request: JoinRequest = read_json(body).await?;
    let player = match (caller, request.user_id.as_deref()) {
        (Caller::Player(_, player), None) => *player,
        (Caller::Player(..), Some(_)) => {
            return Err(Refusal::needs("a publisher key, or leave `user_id` out"));
        }
        (_, user_id) => vouched_player(app, tenant.id, user_id)?,
    };
    let guessers = [Guesser::Player(player.subject), Guesser::at(source)];
    let guessers = match caller {
        // Guest tokens are free, so the player alone would be no limit.
        Caller::Player(..) => &guessers[..],
        // A backend speaks for all its players from one address, and its guests are new each time.
        _ if player.guest => &[],
        _ => &guessers[..1],
    };
    let welcome = app.link.welcome().ok_or_else(Refusal::mediator_down)?;
    let session = find(app, tenant.id, &request, guessers).await?;
    let attempt = Attempt::new(app, tenant, &session.host, player, request.client_key);
    app.store.begin_attempt(attempt.record(), &request.version, attempt.issued_at).await?;
    let opened = attempt.open(app, &welcome).await;
    if opened.is_err() {
        app.store.abandon_attempt(attempt.id).await?;
    }
    opened
}

async fn find(
    app: &App,
    tenant: TenantId,
    request: &JoinRequest,
    by: &[Guesser],
) -> Result<Session, Refusal> {
    match (request.session, &request.code) {
        (Some(id), None) => Ok(app.store.session(SessionKey { tenant, id }, now()).await?),
        (None, Some(code)) => Ok(app.store.guess(tenant, Code::parse(code), by, now()).await?),
        _ => Err(Refusal::invalid("name the match by exactly one of `session` and `code`")),
    }
}

/// An attempt in the making. Its id and both its capabilities are in the session's shard.
struct Attempt<'a> {
    id: AttemptId,
    tenant: std::sync::Arc<Tenant>,
    host: &'a Host,
    player: Player,
    client_key: PeerKey,
    host_capability: Capability,
    client_capability: Capability,
    link_secret: Secret,
    issued_at: Timestamp,
    expires_at: Timestamp,
}

impl<'a> Attempt<'a> {
    fn new(
        app: &App,
        tenant: std::sync::Arc<Tenant>,
        host: &'a Host,
        player: Player,
        client_key: PeerKey,
    ) -> Self {
        let (shard, rng, issued_at) = (host.presence.id.shard(), &mut rand::rng(), now());
        Self {
            id: AttemptId::random_in(shard, rng),
            tenant,
            host,
            player,
            client_key,
            host_capability: Capability::random_in(shard, rng),
            client_capability: Capability::random_in(shard, rng),
            link_secret: Secret::random(rng),
            issued_at,
            expires_at: issued_at + app.settings().config.attempt(),
        }
    }

    fn record(&self) -> NewAttempt {
        let Self { id, host, player, expires_at, .. } = *self;
        NewAttempt { id, session: host.session, subject: player.subject, expires_at }
    }

    /// Neither peer hears of the attempt before the mediator has it, so no first punch is wasted.
    async fn open(&self, app: &App, welcome: &Welcome) -> Result<JoinResponse, Refusal> {
        app.link.open_attempt(self.mediator_grant(app, welcome)).await.map_err(not_opened)?;
        let Player { subject, guest, .. } = self.player;
        let meeting = self.meeting(welcome, &self.host_capability, self.client_key);
        app.store.offer(Box::new(Offer { subject, guest, meeting }), now()).await?;

        let SessionKey { tenant, id: session } = self.host.session;
        let report = ReportClaims { tenant, attempt: self.id, expires_at: self.expires_at + STATUS_KEPT };
        let meeting = self.meeting(welcome, &self.client_capability, self.host.key);
        let grant = JoinGrant { meeting, report_token: app.settings().keys.issuer.issue(&report) }.encode();
        Ok(JoinResponse {
            attempt: self.id,
            session,
            grant,
            expires_at_ms: self.expires_at,
            reservation: None,
            reservation_expires_at_ms: None,
        })
    }

    fn mediator_grant(&self, app: &App, welcome: &Welcome) -> AttemptGrant {
        let claims = Claims {
            tenant: self.host.session.tenant,
            attempt: self.id,
            audience: self.host.session.id,
            host_epoch: self.host.epoch,
            subject: self.player.subject,
            host_key: self.host.key_hash,
            client_key: self.client_key.digest(),
            expires_at: self.expires_at,
        };
        AttemptGrant {
            attempt: self.id,
            epoch: welcome.epoch,
            tenant: claims.tenant,
            presence: self.host.presence.id,
            subject: claims.subject,
            host: self.host_capability.clone(),
            client: self.client_capability.clone(),
            ticket: app.settings().keys.signer.sign(&claims),
            expires_at: self.expires_at,
            relay: RelayTerms { policy: self.host.relay, ..self.tenant.relay },
        }
    }

    fn meeting(&self, welcome: &Welcome, capability: &Capability, peer_key: PeerKey) -> Meeting {
        Meeting {
            attempt: self.id,
            tenant_id: self.host.session.tenant,
            capability: capability.clone(),
            mediator: link::addresses(welcome),
            peer_key,
            link_secret: self.link_secret.clone(),
            relay: self.host.relay,
            traversal: self.tenant.traversal,
            issued_at_ms: self.issued_at,
            expires_at_ms: self.expires_at,
        }
    }
}

fn not_opened(outcome: Outcome) -> Refusal {
    match outcome {
        Outcome::HostUnreachable => StoreError::HostAbsent.into(),
        Outcome::Overloaded => Refusal::new(outcome, "the mediator's attempt table is full; try again later"),
        Outcome::Unavailable => Refusal::mediator_down(),
        _ => Refusal::new(
            Outcome::Unavailable,
            format!("the mediator refused the attempt ({outcome}); try again"),
        ),
    }
}
