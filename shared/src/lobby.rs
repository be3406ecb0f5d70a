//! The lobby's messages: each is one JSON object in one WebSocket text message, on `GET /v1/lobby`.
//!
//! A client sends `HELLO`, then `AUTH`, then any number of requests, which are answered in order.

use serde::{Deserialize, Serialize};

use crate::{
    Outcome, Subject, Timestamp, Token,
    http::{NewRoom, RoomFilter, RoomPage, RoomTerms, RoomTicket, whole},
    room::RoomId,
};

/// The version that this release speaks.
pub const VERSION: u16 = 1;

/// From a client to the lobby. Unknown fields are refused, but for those of `HELLO`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Request {
    /// The first message.
    Hello(Hello),
    /// The second.
    Auth(Auth),
    /// Asks for a seat.
    JoinRoomRequest(JoinRoom),
    /// Asks for a page of rooms.
    ListRoomsRequest(ListRooms),
}

/// From the lobby to a client. Any message may gain fields.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum Response {
    /// Answers `HELLO`.
    HelloAck(HelloAck),
    /// Answers `AUTH`.
    AuthOk(AuthOk),
    /// Answers `JOIN_ROOM_REQUEST`.
    JoinRoomResponse {
        /// The request's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        id: Option<u64>,
        /// The seat.
        #[serde(flatten)]
        seat: Box<RoomTicket>,
    },
    /// Answers `LIST_ROOMS_REQUEST`.
    ListRoomsResponse {
        /// The request's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        id: Option<u64>,
        /// The rooms.
        #[serde(flatten)]
        page: RoomPage,
    },
    /// Refuses a request, or says why the connection closes next.
    Error {
        /// The request's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        id: Option<u64>,
        /// The stable word that programs act on.
        code: Outcome,
        /// The cause, for people.
        detail: String,
        /// When it is worth trying again, if waiting helps.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        retry_after_ms: Option<u64>,
    },
    /// A message from a later release, to be ignored.
    #[serde(other)]
    Unknown,
}

/// What a client speaks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hello {
    /// The newest version that it speaks.
    #[serde(deserialize_with = "whole::within")]
    pub version: u16,
    /// The oldest; the first if absent.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "whole::optional")]
    pub min_version: Option<u16>,
    /// The optional features that it would use. Unknown ones are ignored.
    #[serde(default)]
    pub capabilities: Vec<String>,
    /// Its name, for the service's log.
    #[serde(default)]
    pub app: String,
}

impl Default for Hello {
    fn default() -> Self {
        Self { version: VERSION, min_version: None, capabilities: Vec::new(), app: String::new() }
    }
}

/// What the lobby has agreed to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HelloAck {
    /// The version chosen.
    pub version: u16,
    /// Those of the client's that the lobby has: `list_rooms`, `matchmaking` and `dedicated`.
    pub capabilities: Vec<String>,
    /// The connection's limits.
    pub limits: Limits,
    /// The service's time.
    pub now_ms: Timestamp,
}

/// What a lobby connection must keep within.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// The largest message from the client.
    pub message_bytes: usize,
    /// How many messages it may send in a minute, pings included.
    pub messages_per_minute: u32,
    /// From the connection's opening until `AUTH` must have arrived.
    pub handshake_ms: u64,
    /// How often the lobby pings. A client that is silent for three intervals is closed.
    pub ping_ms: u64,
    /// The most rooms on one page.
    pub page_rooms: usize,
}

/// Who a client is: `token`; or `tenant` with `jwt`, with `platform` and `ticket`, or alone for a guest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Auth {
    /// A player token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<Token>,
    /// The tenant's name. Beside `token`, it must be the token's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    /// The studio's own token for the player.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jwt: Option<Token>,
    /// Who issued `ticket`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub platform: Option<String>,
    /// The platform's proof of who the player is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticket: Option<Token>,
}

/// The claims of an accepted player.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AuthOk {
    /// The tenant's name.
    pub tenant: String,
    /// What other members know the player by.
    pub subject: Subject,
    /// The studio's id for the player; `null` for a guest.
    pub user_id: Option<String>,
    /// Whether the player is a guest.
    pub guest: bool,
    /// A player token, with which a guest too can come back as the same player.
    pub token: Token,
    /// When the token ends, and the connection with it.
    pub expires_at_ms: Timestamp,
}

/// A request for a seat, with exactly one of `room`, `create` and `match`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JoinRoom {
    /// Echoed in the answer.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "whole::within")]
    pub id: Option<u64>,
    /// This room.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub room: Option<RoomId>,
    /// The room of this name, which is opened if need be.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "whole::within")]
    pub create: Option<NewRoom>,
    /// The fullest open room that fits, or else a new one.
    #[serde(rename = "match", skip_serializing_if = "Option::is_none", deserialize_with = "whole::within")]
    pub terms: Option<RoomTerms>,
    /// Whether `create` and `match` use dedicated servers rather than the gateway.
    pub dedicated: bool,
}

/// A request for a page of rooms.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ListRooms {
    /// Echoed in the answer.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "whole::within")]
    pub id: Option<u64>,
    /// Which rooms.
    #[serde(deserialize_with = "whole::within")]
    pub filter: RoomFilter,
    /// The most on the page; 50 if absent.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "whole::optional")]
    pub limit: Option<u16>,
    /// The `next` of the page before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
}
