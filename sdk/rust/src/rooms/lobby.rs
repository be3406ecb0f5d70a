//! The game's handle on the lobby.

use std::sync::Arc;

use muster_shared::{
    Outcome,
    http::{RoomPage, RoomTicket},
};

use super::{Room, RoomOptions, RoomQuery, desk::Desk, room::Start};
use crate::{Client, ClientOptions, Credential, Error};

/// A player's way to rooms. It owns one thread, which its clones and all its rooms share, and its methods may be
/// called inside or outside an async runtime.
#[derive(Clone, Debug)]
pub struct Lobby {
    pub(super) desk: Arc<Desk>,
    pub(super) client: Client,
}

impl Lobby {
    /// The lobby of the API at `api_url`. It connects to nothing yet.
    pub fn new(api_url: &str, credential: Credential) -> Result<Self, Error> {
        Self::with_options(api_url, credential, &ClientOptions::default())
    }

    /// As [`Self::new`], with options.
    pub fn with_options(
        api_url: &str,
        credential: Credential,
        options: &ClientOptions,
    ) -> Result<Self, Error> {
        let client = Client::with_options(api_url, credential.clone(), options)?;
        Ok(Self { desk: Arc::new(Desk::new(api_url, credential, options)), client })
    }

    /// Gives this lobby and its clones a new credential, such as a fresh JWT. Rooms go on.
    pub fn set_credential(&self, credential: Credential) {
        self.desk.set_credential(credential);
    }

    /// Fetches one page of rooms, and blocks until it has come.
    pub fn list(&self, query: &RoomQuery) -> Result<RoomPage, Error> {
        let (desk, query) = (self.desk.clone(), query.clone());
        self.wait_for(async move { desk.list(query).await })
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
        let (desk, request) = (self.desk.clone(), options.request());
        self.wait_for(async move { desk.ticket(request, None).await })
    }

    fn wait_for<T: Send + 'static>(
        &self,
        call: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Result<T, Error> {
        let (sender, receiver) = flume::bounded(1);
        self.client.runtime.spawn(async move { sender.send(call.await) });
        receiver
            .recv()
            .unwrap_or_else(|_| Err(Error::new(Outcome::Unavailable, "the SDK's thread has ended")))
    }
}
