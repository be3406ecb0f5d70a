//! What a gateway sends to a client.

use std::time::Duration;

use bytes::Bytes;

use super::{
    EnvelopeError, Label, Nonce, ParticipantId, RoomId,
    fields::{Field, framed, game_kind, take, text},
    kind,
};
use crate::{Outcome, Subject, Token};

/// The answer to `AUTH`. The connection closes after a refusal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AuthResult {
    /// Accepted, as the user with this id.
    User(String),
    /// Accepted as a guest.
    Guest,
    /// The credential is unknown, expired, revoked, spent or another tenant's.
    Failed,
    /// Guests are not admitted.
    Required,
    /// Something other than `AUTH` came first, or nothing in time.
    Protocol,
}

/// An envelope from a gateway.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FromGateway {
    /// Another member's position.
    PeerPosition {
        /// Whose it is.
        from: ParticipantId,
        /// What they sent.
        body: Bytes,
    },
    /// The one answer to a call.
    RpcResponse {
        /// The caller's number for the call.
        id: u64,
        /// Its payload, or that of its error.
        result: Result<Bytes, Bytes>,
    },
    /// The one answer to `Auth`.
    AuthResult(AuthResult),
    /// A seat is taken. `Seat` and `RoomLabel` follow.
    RoomJoined {
        /// The room.
        room: RoomId,
        /// The map to load before `RoomMapReady`.
        map: String,
        /// The game mode.
        mode: String,
    },
    /// The seat in this room is gone, and nothing more comes from it.
    RoomLeave(RoomId),
    /// A request had no effect. With `request` 0 there was none: it explains the `RoomLeave` that follows.
    RoomRefused {
        /// The request's kind.
        request: u16,
        /// Why, for programs.
        outcome: Outcome,
        /// Why, for people.
        detail: String,
    },
    /// The seat that `RoomJoined` gave.
    Seat {
        /// The id by which other members know this one.
        participant: ParticipantId,
        /// Restores the seat, once, as the token of `Auth`. There is none on ENet.
        reconnect: Option<Token>,
        /// How long the seat outlasts a lost connection.
        grace: Duration,
    },
    /// Another member is present.
    PeerJoined {
        /// Their id in this room.
        participant: ParticipantId,
        /// Their pseudonym in this tenant.
        subject: Subject,
    },
    /// Another member has gone for good.
    PeerLeft {
        /// Who.
        participant: ParticipantId,
        /// Why.
        why: Outcome,
    },
    /// Another member has lost their connection, and keeps their seat for now.
    PeerAway(ParticipantId),
    /// A member who was away gets the room's traffic again.
    PeerBack(ParticipantId),
    /// The room's label, after a join and after each change.
    RoomLabel {
        /// The room.
        room: RoomId,
        /// Its label.
        label: Label,
    },
    /// Another member's game message.
    Message {
        /// Who sent it.
        from: ParticipantId,
        /// The game's kind.
        kind: u16,
        /// The game's bytes.
        body: Bytes,
    },
    /// Answers the `Ping` with this number.
    Pong(u64),
    /// The last envelope, when the gateway ends an accepted connection.
    Close {
        /// Why, for programs.
        outcome: Outcome,
        /// Why, for people.
        detail: String,
    },
    /// Accepts `RudpJoin`. `RoomJoined` follows.
    RudpJoinOk {
        /// The id by which other members know this one.
        participant: ParticipantId,
        /// The ticket's room.
        room: RoomId,
        /// Random bytes.
        nonce: Nonce,
    },
    /// Refuses `RudpJoin`, whatever the cause. The connection closes next.
    RudpJoinRefused,
    /// A message from the room's game logic.
    Game {
        /// From 1024.
        kind: u16,
        /// The game's bytes.
        body: Bytes,
    },
}

impl FromGateway {
    /// Length, kind and body, as on a stream.
    pub fn encode(&self) -> Bytes {
        match self {
            Self::PeerPosition { from, body } => framed!(kind::PEER_POSITION; from; body),
            Self::RpcResponse { id, result: Ok(payload) } => framed!(kind::RPC_RESPONSE; id, &false; payload),
            Self::RpcResponse { id, result: Err(payload) } => framed!(kind::RPC_RESPONSE; id, &true; payload),
            Self::AuthResult(result) => framed!(kind::AUTH_RESULT; result),
            Self::RoomJoined { room, map, mode } => framed!(kind::ROOM_JOINED; room, map, mode),
            Self::RoomLeave(room) => framed!(kind::ROOM_LEAVE; room),
            Self::RoomRefused { request, outcome, detail } => {
                framed!(kind::ROOM_REFUSED; request, outcome, detail)
            }
            Self::Seat { participant, reconnect, grace } => {
                framed!(kind::SEAT; participant, reconnect, grace)
            }
            Self::PeerJoined { participant, subject } => framed!(kind::PEER_JOINED; participant, subject),
            Self::PeerLeft { participant, why } => framed!(kind::PEER_LEFT; participant, why),
            Self::PeerAway(participant) => framed!(kind::PEER_AWAY; participant),
            Self::PeerBack(participant) => framed!(kind::PEER_BACK; participant),
            Self::RoomLabel { room, label } => framed!(kind::ROOM_LABEL; room, label),
            Self::Message { from, kind, body } => framed!(kind::MESSAGE; from, kind; body),
            Self::Pong(number) => framed!(kind::PONG; number),
            Self::Close { outcome, detail } => framed!(kind::CLOSE; outcome, detail),
            Self::RudpJoinOk { participant, room, nonce } => {
                framed!(kind::RUDP_JOIN_OK; participant, room, nonce)
            }
            Self::RudpJoinRefused => framed!(kind::RUDP_JOIN_REFUSED; ; b""),
            Self::Game { kind, body } => framed!(*kind; ; body),
        }
    }

    /// Reads a body. Bytes after a kind's last field are ignored, so that a later release can add fields.
    pub fn decode(kind: u16, mut body: Bytes) -> Result<Self, EnvelopeError> {
        let rest = &mut body;
        Ok(match kind {
            kind::PEER_POSITION => Self::PeerPosition { from: take(rest)?, body },
            kind::RPC_RESPONSE => {
                Self::RpcResponse { id: take(rest)?, result: if take(rest)? { Err(body) } else { Ok(body) } }
            }
            kind::AUTH_RESULT => Self::AuthResult(take(rest)?),
            kind::ROOM_JOINED => Self::RoomJoined { room: take(rest)?, map: take(rest)?, mode: take(rest)? },
            kind::ROOM_LEAVE => Self::RoomLeave(take(rest)?),
            kind::ROOM_REFUSED => {
                Self::RoomRefused { request: take(rest)?, outcome: take(rest)?, detail: take(rest)? }
            }
            kind::SEAT => Self::Seat { participant: take(rest)?, reconnect: take(rest)?, grace: take(rest)? },
            kind::PEER_JOINED => Self::PeerJoined { participant: take(rest)?, subject: take(rest)? },
            kind::PEER_LEFT => Self::PeerLeft { participant: take(rest)?, why: take(rest)? },
            kind::PEER_AWAY => Self::PeerAway(take(rest)?),
            kind::PEER_BACK => Self::PeerBack(take(rest)?),
            kind::ROOM_LABEL => Self::RoomLabel { room: take(rest)?, label: take(rest)? },
            kind::MESSAGE => Self::Message { from: take(rest)?, kind: game_kind(rest)?, body },
            kind::PONG => Self::Pong(take(rest)?),
            kind::CLOSE => Self::Close { outcome: take(rest)?, detail: take(rest)? },
            kind::RUDP_JOIN_OK => {
                Self::RudpJoinOk { participant: take(rest)?, room: take(rest)?, nonce: take(rest)? }
            }
            kind::RUDP_JOIN_REFUSED => Self::RudpJoinRefused,
            kind::FIRST_GAME.. => Self::Game { kind, body },
            _ => return Err(EnvelopeError::UnknownKind),
        })
    }
}

impl Field for AuthResult {
    fn put(&self, out: &mut Vec<u8>) {
        let (status, rest): (u8, &[u8]) = match self {
            Self::User(id) => (0, id.as_bytes()),
            Self::Guest => (1, &[]),
            Self::Failed => (2, &[0]),
            Self::Required => (2, &[1]),
            Self::Protocol => (2, &[2]),
        };
        out.push(status);
        out.extend_from_slice(rest);
    }

    fn take(body: &mut Bytes) -> Result<Self, EnvelopeError> {
        match &body[..] {
            [0, id @ ..] => Ok(Self::User(text(id)?.to_owned())),
            [1, ..] => Ok(Self::Guest),
            [2, 1, ..] => Ok(Self::Required),
            [2, 2, ..] => Ok(Self::Protocol),
            [2, _, ..] => Ok(Self::Failed),
            [] | [2] => Err(EnvelopeError::Truncated),
            _ => Err(EnvelopeError::Invalid("status")),
        }
    }
}
