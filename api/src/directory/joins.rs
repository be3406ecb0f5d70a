//! Asking to join: the API takes a seat, opens the attempt at the mediator, and tells both peers.

use std::net::IpAddr;

use axum::{body::Body, http::StatusCode};
use muster_shared::{
    AttemptId, Outcome, SessionId, Subject, TenantId, Timestamp, Token,
    http::{JoinRequest, JoinResponse},
    limits::SESSION_PEERS,
};
use serde::{Deserialize, Serialize};

use super::{code::Code, filter::Filter, homes, meeting::Attempt};
use crate::{
    Scope,
    app::{App, State, now},
    edge::Source,
    http::{Refusal, Reply, json, read_json},
    identity::{
        Caller, check_admission,
        credential::{Claims, Player},
        vouched_player,
    },
    operations::{Happening, admit_new_work, note},
    store::{Guesser, JoinLimits, NewAttempt, Store, StoreError, Target},
};

/// Holds no expiry: it is good for as long as the store has the reservation.
#[derive(Serialize, Deserialize)]
struct ReservationClaims {
    tenant: TenantId,
    /// The leader's.
    attempt: AttemptId,
    session: SessionId,
}

impl Claims for ReservationClaims {
    const PREFIX: &str = "ms1.";
}

/// What was known of a request by the time it was refused.
#[derive(Default)]
pub(super) struct Known {
    pub(super) subject: Option<Subject>,
    pub(super) session: Option<SessionId>,
}

impl Known {
    pub(super) fn note_refusal(&self, app: &App, caller: &Caller, source: IpAddr, refusal: &Refusal) {
        let (tenant, &Self { subject, session }) = (caller.tenant_id(), self);
        let (outcome, detail) = (refusal.code(), refusal.detail());
        note(app, Happening::JoinRefused { tenant, subject, session, source, outcome, detail });
    }
}

/// Ask to join a match, by id, by code, by terms or with a party's reservation
#[utoipa::path(
    post, path = "/v1/joins", operation_id = "join", tag = "joins",
    request_body = JoinRequest,
    responses((status = 201, description = "The attempt, which holds a seat", body = JoinResponse)),
    security(("publisher_key" = []), ("player_token" = [])),
)]
pub(super) async fn request(app: State, Source(source): Source, caller: Caller, body: Body) -> Reply {
    let mut known = Known::default();
    let opened = open(&app, &caller, source, body, &mut known).await;
    let (attempt, reserved_until) =
        opened.inspect_err(|refusal| known.note_refusal(&app, &caller, source, refusal))?;
    let mut response = attempt.offer(&app, source).await?;
    if reserved_until.is_some() {
        let claims = ReservationClaims {
            tenant: caller.tenant_id(),
            attempt: response.attempt,
            session: response.session,
        };
        response.reservation = Some(app.settings().keys.issuer.issue(&claims));
        response.reservation_expires_at_ms = reserved_until;
    }
    Ok(json(StatusCode::CREATED, &response))
}

/// Returns an attempt that the mediator has, and until when it has reserved seats, if it has.
async fn open(
    app: &App,
    caller: &Caller,
    source: IpAddr,
    body: Body,
    known: &mut Known,
) -> Result<(Attempt, Option<Timestamp>), Refusal> {
    let tenant = caller.visitor(Scope::Join)?;
    let request: JoinRequest = read_json(body).await?;
    let player = joining_player(app, caller, &request)?;
    *known = Known { subject: Some(player.subject), session: request.session };
    check_admission(app, tenant.id, player.subject, player.vouched_at)?;
    let filters =
        request.terms.as_ref().map(|terms| Filter::of_terms(terms, &request.version)).transpose()?;
    let guessers = [Guesser::Player(player.subject), Guesser::at(source)];
    let target = match (request.session, &request.code, &filters, &request.reservation) {
        (Some(id), None, None, None) => Target::Session(id),
        (None, Some(code), None, None) => Target::Code(Code::parse(code), counted(&guessers, caller, player)),
        (None, None, Some(filters), None) => Target::Match(filters),
        (None, None, None, Some(token)) => Target::Reservation(reservation(app, tenant.id, token)?),
        _ => {
            return Err(Refusal::invalid(
                "name the match by exactly one of `session`, `code`, `match` and `reservation`",
            ));
        }
    };
    let (seats, now) = (seats(&request, caller)?, now());
    // A fleet's node serves its sessions until each has moved.
    match &app.fleet {
        Some(fleet) => fleet.check()?,
        None => admit_new_work(app)?,
    }
    let welcome = app.link.welcome().ok_or_else(Refusal::mediator_down)?;
    let new = {
        let config = &app.settings().config;
        NewAttempt {
            id: homes::mark_attempt(app, AttemptId::random(&mut rand::rng())),
            tenant: tenant.id,
            subject: player.subject,
            target,
            version: &request.version,
            seats,
            expires_at: now + config.attempt(),
            reserved_until: now + std::time::Duration::from_secs(config.reservation_seconds),
            limits: JoinLimits::of(config),
        }
    };
    let begun = app.store.begin_attempt(new, now).await?;
    known.session = Some(begun.host.session.id);
    let attempt = Attempt::new(begun, tenant, welcome, player, request.client_key, now..new.expires_at);
    attempt.open(app).await?;
    Ok((attempt, (seats > 1).then_some(new.reserved_until)))
}

pub(super) fn joining_player(app: &App, caller: &Caller, request: &JoinRequest) -> Result<Player, Refusal> {
    match (caller, request.user_id.as_deref()) {
        (Caller::Player(_, claims), None) => Ok(claims.player),
        (Caller::Player(..), Some(_)) => Err(Refusal::needs("a publisher key, or leave `user_id` out")),
        (_, user_id) => vouched_player(app, caller.tenant_id(), user_id),
    }
}

/// Which of the player and their network a wrong code counts against.
pub(super) fn counted<'a>(guessers: &'a [Guesser; 2], caller: &Caller, player: Player) -> &'a [Guesser] {
    match caller {
        // Guest tokens are free, so the player alone would be no limit.
        Caller::Player(..) => guessers,
        // A backend speaks for all its players from one address, and its guests are new each time.
        _ if player.guest => &[],
        _ => &guessers[..1],
    }
}

fn reservation(app: &App, tenant: TenantId, token: &Token) -> Result<AttemptId, StoreError> {
    let claims = app.settings().keys.issuer.verify::<ReservationClaims>(token.expose().trim());
    claims
        .filter(|claims| claims.tenant == tenant)
        .map(|claims| claims.attempt)
        .ok_or(StoreError::NoReservation)
}

pub(super) fn reserved_session(app: &App, token: &Token) -> Option<SessionId> {
    app.settings().keys.issuer.verify(token.expose().trim()).map(|claims: ReservationClaims| claims.session)
}

fn seats(request: &JoinRequest, caller: &Caller) -> Result<u16, Refusal> {
    let most = match caller {
        Caller::Player(tenant, _) => tenant.config.party_seats.max(1),
        _ => SESSION_PEERS,
    };
    match request.seats.unwrap_or(1) {
        2.. if request.reservation.is_some() => {
            Err(Refusal::invalid("a `reservation` seats one member at a time; leave `seats` out"))
        }
        seats @ 1..=SESSION_PEERS if seats <= most => Ok(seats),
        seats @ 1..=SESSION_PEERS => Err(Refusal::new(
            Outcome::Forbidden,
            format!("`seats` is {seats}, over the limit tenant.party_seats of {most}; let the backend ask"),
        )),
        seats => Err(Refusal::invalid(format!("`seats` is {seats}; use 1 to {SESSION_PEERS}"))),
    }
}
