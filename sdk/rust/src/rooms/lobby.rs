//! The game's handle on the lobby.

use muster_shared::http::{RoomPage, RoomTicket};

use super::{Room, RoomOptions, RoomQuery, desk::Desk, room::Start};
use crate::{Client, Error};

/// A player's way to rooms, from [`Client::lobby`]. It has that client's token, CA and thread, and its methods may be
/// called inside or outside an async runtime.
#[derive(Clone, Debug)]
pub struct Lobby {
    pub(super) client: Client,
}

impl Lobby {
    pub(crate) fn new(client: Client) -> Self {
        Self { client }
    }

    /// Fetches one page of rooms, and blocks until it has come.
    pub fn list(&self, query: &RoomQuery) -> Result<RoomPage, Error> {
        let (desk, query) = (self.desk(), query.clone());
        self.client.wait_for(async move { desk.list(query).await })
    }

    /// Takes a seat at a gateway. It returns at once, and the room's first event says how that went.
    pub fn join(&self, options: &RoomOptions) -> Room {
        Room::new(self, Start::Ask(options.request()))
    }

    /// As [`Self::join`], with a ticket from [`Self::ticket`] or from the studio's backend.
    pub fn enter(&self, ticket: RoomTicket) -> Room {
        Room::new(self, Start::Ticket(Box::new(ticket)))
    }

    /// Holds a seat for the game's own transport to take, and blocks until the lobby has answered.
    pub fn ticket(&self, options: &RoomOptions) -> Result<RoomTicket, Error> {
        let (desk, request) = (self.desk(), options.request());
        self.client.wait_for(async move { desk.ticket(request, None).await })
    }

    pub(super) fn desk(&self) -> Desk {
        Desk { api: self.client.api().clone() }
    }
}
