//! Rooms: finding one, and getting a seat in it, on the gateway or on a dedicated server.

pub(crate) mod discovery;
pub(crate) mod fleet;
pub(crate) mod login;
mod placement;
mod registry;
pub(crate) mod seating;
mod servers;
mod turns;
mod wish;

use std::{sync::Arc, time::Duration};

use muster_shared::{Outcome, Subject, TenantId, room::RoomId};
use utoipa_axum::routes;

use self::{fleet::Spread, registry::Registry, turns::Turns};
pub(crate) use self::{
    login::Applicant,
    registry::{RoomCensus, ServerKey},
    wish::Wish,
};
use crate::{
    app::{App, Routes, now},
    http::Refusal,
};

/// Reads check leases themselves, so this only bounds how late an unused seat is given up.
const TICK: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Rooms {
    pub(crate) registry: Registry,
    turns: Turns,
    spread: Spread,
}

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(discovery::list))
        .routes(routes!(discovery::realtime))
        .routes(routes!(seating::request))
        .routes(routes!(servers::register))
        .routes(routes!(servers::remove))
        .routes(routes!(servers::renew))
        .routes(routes!(servers::events))
        .routes(routes!(servers::report))
}

pub(crate) async fn run(app: Arc<App>) {
    loop {
        tokio::time::sleep(TICK).await;
        app.rooms.registry.expire(now());
        app.rooms.turns.forget_idle();
    }
}

/// Takes a revoked player's seats and tickets away, and closes their lobby connections.
pub(crate) fn turn_out(app: &App, tenant: TenantId, subject: Subject) {
    app.gateway.cut(tenant, Some(subject), Outcome::Revoked);
    app.rooms.registry.expel(tenant, subject, now());
    app.lobby.alert(subject);
}

/// Closes the room of this id in one of `tenants`, wherever it is. Returns that tenant.
pub(crate) async fn close(
    app: &Arc<App>,
    tenants: Vec<TenantId>,
    room: RoomId,
) -> Result<Option<TenantId>, Refusal> {
    match (tenants.iter().find(|&&tenant| close_here(app, tenant, room)), &app.fleet) {
        (Some(&tenant), _) => Ok(Some(tenant)),
        (None, Some(fleet)) => fleet::close(app, fleet, tenants, room).await,
        (None, None) if app.gateway.is_missing() => Err(gateway_down()),
        (None, None) => Ok(None),
    }
}

/// Returns whether this node has the room.
fn close_here(app: &App, tenant: TenantId, room: RoomId) -> bool {
    let Some(dedicated) = app.rooms.registry.is_dedicated(tenant, room) else { return false };
    if dedicated {
        app.rooms.registry.close_dedicated(tenant, Some(room), now());
    } else {
        app.gateway.close_room(tenant, room);
    }
    true
}

fn gateway_down() -> Refusal {
    Refusal::new(Outcome::Unavailable, "the API cannot reach a gateway, which rooms need; try again shortly")
}

fn no_room() -> Refusal {
    Refusal::new(Outcome::NotFound, "there is no such room; a room goes when it is empty")
}

fn no_server() -> Refusal {
    let detail =
        "no dedicated server is present that runs this mode and has a room to spare; try again later";
    Refusal::new(Outcome::Unavailable, detail)
}

/// Why a room gave no seat.
fn not_seated(outcome: Outcome) -> Refusal {
    let detail = match outcome {
        Outcome::NotFound => return no_room(),
        Outcome::Unavailable => {
            "the gateway is down or draining, or the game's logic failed; try again shortly"
        }
        Outcome::Full => "the room has no free seat",
        Outcome::Closed => "the room admits no new members",
        Outcome::Revoked => "the player was revoked just now; get a new token",
        Outcome::Overloaded => "the gateway is at its limit of rooms or seats; try again later",
        Outcome::HostUnreachable => "the room's server has not been heard from at the mediator lately",
        _ => "the room's game logic refused this request",
    };
    Refusal::new(outcome, detail)
}
