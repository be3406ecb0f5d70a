//! Seats on the gateway. It alone counts them, so none is given twice; the API only chooses where to ask.

use std::time::Duration;

use muster_shared::{
    Outcome, Timestamp, Token,
    gateway::Command,
    http::{NewRoom, RoomTerms},
    room::{RoomId, RoomInfo},
    ticket::{RoomClaims, ServerId, TicketId},
};
use ring::digest::{SHA256, digest};
use tokio::time::{sleep, timeout};

use super::{
    Applicant, Wish,
    registry::Choice,
    wish::{new_room_id, room_for},
};
use crate::app::{App, now};

/// Bounds the wait behind others who want the same room.
pub(super) const PLACED_WITHIN: Duration = Duration::from_secs(5);
/// Time for the news of a room that a player has just opened, or left empty, at the gateway itself.
pub(super) const NEWS: Duration = Duration::from_millis(10);

pub(super) struct Held {
    pub(super) room: RoomInfo,
    pub(super) ticket: Token,
    pub(super) expires_at: Timestamp,
}

pub(super) struct Placement<'a> {
    pub(super) app: &'a App,
    pub(super) applicant: &'a Applicant,
}

impl Placement<'_> {
    pub(super) async fn place(&self, wish: &Wish) -> Result<Held, Outcome> {
        let placing = async {
            match wish {
                Wish::Room(room) => self.hold(*room, None).await,
                Wish::Create { room, .. } if room.name.is_empty() => self.open(room).await,
                Wish::Create { room, .. } => self.by_name(room).await,
                Wish::Match { terms, .. } => self.by_terms(terms).await,
            }
        };
        timeout(PLACED_WITHIN, placing).await.unwrap_or(Err(Outcome::Unavailable))
    }

    async fn by_name(&self, new: &NewRoom) -> Result<Held, Outcome> {
        let (rooms, tenant) = (&self.app.rooms, self.applicant.tenant.id);
        loop {
            let turn = rooms.turns.take((tenant, &new.name)).await;
            let (held, outdated) = if let Some(room) = rooms.registry.named(tenant, false, &new.name) {
                drop(turn);
                (self.hold(room, None).await, Outcome::NotFound)
            } else {
                (self.open(new).await, Outcome::Conflict)
            };
            match held {
                Err(outcome) if outcome == outdated => sleep(NEWS).await,
                held => return held,
            }
        }
    }

    async fn by_terms(&self, terms: &RoomTerms) -> Result<Held, Outcome> {
        let (rooms, Applicant { tenant, player, .. }) = (&self.app.rooms, self.applicant);
        let mut tried = Vec::new();
        loop {
            let turn = rooms.turns.take((tenant.id, &terms.mode, &terms.map, terms.capacity)).await;
            let asking = loop {
                match rooms.registry.choose(tenant.id, player.subject, terms, &tried) {
                    Choice::Ask(asking) => break asking,
                    Choice::Wait(answered) => answered.await,
                    Choice::Open => return self.open(&room_for(terms)).await,
                }
            };
            drop(turn);
            match self.hold(asking.room, None).await {
                Err(Outcome::Full | Outcome::Closed | Outcome::NotFound) => tried.push(asking.room),
                held => return held,
            }
        }
    }

    async fn open(&self, new: &NewRoom) -> Result<Held, Outcome> {
        self.hold(new_room_id(), Some(new)).await
    }

    async fn hold(&self, room: RoomId, new: Option<&NewRoom>) -> Result<Held, Outcome> {
        let Self { app, applicant } = *self;
        let (tenant, person) = (applicant.tenant.id, applicant.person());
        let expires_at = now() + app.settings().config.attempt();
        let ticket = app.settings().keys.signer.sign_room(&RoomClaims {
            tenant,
            id: TicketId::random(&mut rand::rng()),
            audience: ServerId::GATEWAY,
            epoch: app.gateway.welcome().ok_or(Outcome::Unavailable)?.epoch,
            room,
            capacity: 0,
            subject: person.subject,
            expires_at,
        });
        let hash = digest(&SHA256, ticket.expose().as_bytes());
        let (hash, open) =
            (std::array::from_fn(|at| hash.as_ref()[at]), new.cloned().map(|new| (new.name, new.label)));
        let command =
            |request| Command::Hold { request, tenant, room, open, person, ticket: hash, expires_at };
        Ok(Held { room: app.gateway.hold(app, applicant, command).await?, ticket, expires_at })
    }
}
