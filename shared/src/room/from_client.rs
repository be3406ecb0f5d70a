//! What a client sends to a gateway.

use bytes::Bytes;

use super::{
    Delivery, EnvelopeError, Label, Nonce, ParticipantId, RoomId,
    fields::{framed, game_kind, take, text},
    kind,
};
use crate::Token;

/// An envelope from a client.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FromClient {
    /// Opaque state for the rest of the room, delivered best effort.
    Position(Bytes),
    /// A call to the room's game logic.
    RpcRequest {
        /// The caller's own number for it, which the answer repeats.
        id: u64,
        /// What is called.
        method: String,
        /// Its argument.
        payload: Bytes,
    },
    /// A player token, a join ticket or a reconnect token. Empty for a guest.
    Auth(Token),
    /// Joins the room of this name, creating it if need be. An empty name always creates one.
    RoomCreate(String),
    /// Joins a room.
    RoomJoin(RoomId),
    /// Gives up the seat in this room.
    RoomLeave(RoomId),
    /// The map is loaded, and the room's traffic may start.
    RoomMapReady(RoomId),
    /// As `RoomCreate`, with the label that the room gets if it is new.
    RoomOpen {
        /// The room's name.
        name: String,
        /// Its label.
        label: Label,
    },
    /// A game message.
    Send {
        /// One member, or the rest of the room.
        to: Option<ParticipantId>,
        /// Whether it may be lost.
        delivery: Delivery,
        /// The game's kind, from 1024.
        kind: u16,
        /// The game's bytes.
        body: Bytes,
    },
    /// Asks for a `Pong` with the same number, which follows the effects of all that was sent before.
    Ping(u64),
    /// Takes the place of `Auth` on ENet.
    RudpJoin {
        /// A join ticket.
        ticket: Token,
        /// Random bytes.
        nonce: Nonce,
    },
    /// A game message for the rest of the room, under the game's own kind.
    Game {
        /// From 1024.
        kind: u16,
        /// The game's bytes.
        body: Bytes,
    },
}

impl FromClient {
    /// Length, kind and body, as on a stream.
    pub fn encode(&self) -> Bytes {
        match self {
            Self::Position(body) => framed!(kind::POSITION; ; body),
            Self::RpcRequest { id, method, payload } => framed!(kind::RPC_REQUEST; id, method; payload),
            Self::Auth(token) => framed!(kind::AUTH; ; token.expose().as_bytes()),
            Self::RoomCreate(name) => framed!(kind::ROOM_CREATE; name),
            Self::RoomJoin(room) => framed!(kind::ROOM_JOIN; room),
            Self::RoomLeave(room) => framed!(kind::ROOM_LEAVE; room),
            Self::RoomMapReady(room) => framed!(kind::ROOM_MAP_READY; room),
            Self::RoomOpen { name, label } => framed!(kind::ROOM_OPEN; name, label),
            Self::Send { to, delivery, kind, body } => framed!(kind::SEND; to, delivery, kind; body),
            Self::Ping(number) => framed!(kind::PING; number),
            Self::RudpJoin { ticket, nonce } => framed!(kind::RUDP_JOIN; &ticket.expose().to_owned(), nonce),
            Self::Game { kind, body } => framed!(*kind; ; body),
        }
    }

    /// Reads a body. Bytes after a kind's last field are ignored, so that a later release can add fields.
    pub fn decode(kind: u16, mut body: Bytes) -> Result<Self, EnvelopeError> {
        let rest = &mut body;
        Ok(match kind {
            kind::POSITION => Self::Position(body),
            kind::RPC_REQUEST => Self::RpcRequest { id: take(rest)?, method: take(rest)?, payload: body },
            kind::AUTH => Self::Auth(Token::new(text(rest)?)),
            kind::ROOM_CREATE => Self::RoomCreate(take(rest)?),
            kind::ROOM_JOIN => Self::RoomJoin(take(rest)?),
            kind::ROOM_LEAVE => Self::RoomLeave(take(rest)?),
            kind::ROOM_MAP_READY => Self::RoomMapReady(take(rest)?),
            kind::ROOM_OPEN => Self::RoomOpen { name: take(rest)?, label: take(rest)? },
            kind::SEND => Self::Send { to: take(rest)?, delivery: take(rest)?, kind: game_kind(rest)?, body },
            kind::PING => Self::Ping(take(rest)?),
            kind::RUDP_JOIN => {
                Self::RudpJoin { ticket: Token::new(take::<String>(rest)?), nonce: take(rest)? }
            }
            kind::FIRST_GAME.. => Self::Game { kind, body },
            _ => return Err(EnvelopeError::UnknownKind),
        })
    }
}
