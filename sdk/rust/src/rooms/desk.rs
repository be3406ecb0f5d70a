//! Asking the lobby. Each question has a connection of its own, so that a player in a room costs the API nothing.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use muster_shared::{
    Outcome, Subject, Token,
    http::{RoomPage, RoomTicket},
    lobby::{Auth, AuthOk, Hello, JoinRoom, ListRooms, Request, Response},
};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;

use super::{RoomQuery, route};
use crate::{Error, http::Api, websocket::WebSocket};

/// As for a request over HTTP.
const TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Desk {
    pub(super) api: Api,
}

impl Desk {
    pub(super) async fn list(&self, query: RoomQuery) -> Result<RoomPage, Error> {
        let RoomQuery { filter, limit, cursor } = query;
        match self.ask(Request::ListRoomsRequest(ListRooms { id: None, filter, limit, cursor }), None).await?
        {
            Response::ListRoomsResponse { page, .. } => Ok(page),
            _ => Err(not_a_lobby()),
        }
    }

    /// With `only_for`, it takes no seat if the credential is another player's.
    pub(super) async fn ticket(
        &self,
        request: JoinRoom,
        only_for: Option<Subject>,
    ) -> Result<RoomTicket, Error> {
        match self.ask(Request::JoinRoomRequest(request), only_for).await? {
            Response::JoinRoomResponse { seat, .. } => Ok(*seat),
            _ => Err(not_a_lobby()),
        }
    }

    async fn ask(&self, request: Request, only_for: Option<Subject>) -> Result<Response, Error> {
        let exchange = async {
            let (mut socket, player) = self.api.with_token(|token| self.sign_in(token)).await?;
            if only_for.is_some_and(|subject| subject != player.subject) {
                let detail =
                    "the client's credential is not that of the player who had the seat; join afresh";
                return Err(Error::new(Outcome::Unauthorized, detail));
            }
            send(&mut socket, &[request]).await?;
            let response = receive(&mut socket).await;
            let _ = socket.close(None).await;
            response
        };
        let late = |_| Err(Error::new(Outcome::TimedOut, "the lobby did not answer in time"));
        timeout(TIMEOUT, exchange).await.unwrap_or_else(late)
    }

    async fn sign_in(&self, token: Token) -> Result<(WebSocket, AuthOk), Error> {
        let mut socket = route::connect(&self.api.url("lobby"), self.api.options()).await?;
        let auth = Auth { token: Some(token), ..Auth::default() };
        let hello = Hello {
            capabilities: ["list_rooms", "matchmaking", "dedicated"].map(str::to_owned).into(),
            app: concat!("muster-sdk/", env!("CARGO_PKG_VERSION")).into(),
            ..Hello::default()
        };
        send(&mut socket, &[Request::Hello(hello), Request::Auth(auth)]).await?;
        match (receive(&mut socket).await?, receive(&mut socket).await?) {
            (Response::HelloAck(_), Response::AuthOk(player)) => Ok((socket, player)),
            _ => Err(not_a_lobby()),
        }
    }
}

async fn send(socket: &mut WebSocket, requests: &[Request]) -> Result<(), Error> {
    for request in requests {
        let text = serde_json::to_string(request).expect("a request is plain data");
        socket.feed(Message::text(text)).await.map_err(|_| hung_up())?;
    }
    socket.flush().await.map_err(|_| hung_up())
}

async fn receive(socket: &mut WebSocket) -> Result<Response, Error> {
    while let Some(Ok(message)) = socket.next().await {
        let Message::Text(text) = message else { continue };
        // The cause is left out: it could quote a message that holds credentials.
        match serde_json::from_str(&text).map_err(|_| not_a_lobby())? {
            Response::Unknown => {}
            Response::Error { code, detail, retry_after_ms, .. } => {
                let mut error = Error::new(code, detail);
                error.retry_after = retry_after_ms.map(Duration::from_millis);
                return Err(error);
            }
            response => return Ok(response),
        }
    }
    Err(hung_up())
}

fn hung_up() -> Error {
    Error::new(Outcome::Unavailable, "the connection to the lobby broke before its answer; try again")
}

fn not_a_lobby() -> Error {
    Error::new(Outcome::Unavailable, "the answer is not that of Muster's lobby; check the API's URL")
}
