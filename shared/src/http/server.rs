//! Dedicated servers: how they register, what they are told and what they report.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

use super::{Renewal, whole};
use crate::{
    Capability, Epoch, Outcome, Subject, TenantId, Timestamp, Token,
    room::{Person, RoomId, RoomInfo},
    ticket::{ServerId, TicketId},
};

/// `POST /v1/servers`. It names no address: the mediator observes that.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct RegisterServer {
    /// How many rooms it holds at once; one if absent.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "whole::optional")]
    #[cfg_attr(feature = "openapi", schema(minimum = 1, maximum = 1024))]
    pub max_rooms: Option<u16>,
    /// The game modes that it runs; any if empty.
    #[cfg_attr(feature = "openapi", schema(max_items = 32))]
    pub modes: Vec<String>,
}

/// The answer to [`RegisterServer`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ServerRegistration {
    /// The server.
    pub id: ServerId,
    /// The bearer credential for all that this server does.
    pub lease: Token,
    /// The tenant, as tickets and datagrams name it.
    pub tenant_id: TenantId,
    /// This registration, as tickets name it.
    pub epoch: Epoch,
    /// The presence capability, for the socket that players connect to.
    pub presence: Capability,
    /// How often to report presence.
    pub presence_interval_ms: u64,
    /// What a renewal also returns.
    #[serde(flatten)]
    pub renewal: Renewal,
}

/// `PUT /v1/servers/{id}/rooms/{room}`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct SeatReport {
    /// Everyone who has a seat now.
    #[cfg_attr(feature = "openapi", schema(max_items = 256))]
    pub seated: Vec<Subject>,
    /// Whether new members are admitted from now on; unchanged if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open: Option<bool>,
}

/// What `GET /v1/servers/{id}/events` delivers: each as a server-sent event's data, or in [`ServerEvents`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ServerEvent {
    /// The presence became fresh, or moved: the server is given rooms.
    Listed {
        /// Where players are sent.
        #[cfg_attr(feature = "openapi", schema(value_type = String))]
        endpoint: SocketAddr,
    },
    /// The server has a new room.
    RoomOpened {
        /// The room.
        room: RoomInfo,
    },
    /// A player has been given a ticket, and may arrive before this event does.
    Expect {
        /// The room.
        room: RoomId,
        /// The player.
        person: Person,
        /// Their ticket.
        ticket: TicketId,
        /// When it ends.
        expires_at_ms: Timestamp,
    },
    /// A ticket is to be refused from now on.
    Void {
        /// The ticket.
        ticket: TicketId,
        /// When it would have ended.
        expires_at_ms: Timestamp,
    },
    /// The server is to drop a player, if it has them.
    Expel {
        /// The room.
        room: RoomId,
        /// The player.
        subject: Subject,
        /// What to tell them.
        outcome: Outcome,
    },
    /// A room has gone, and the server is to drop whoever is in it.
    RoomClosed {
        /// The room.
        room: RoomId,
    },
    /// An event from a later release, to be ignored.
    #[serde(other)]
    Unknown,
}

/// The answer to a server's long poll.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ServerEvents {
    /// Oldest first; empty if the wait ran out.
    pub events: Vec<ServerEvent>,
    /// The `after` of the next poll.
    pub next: u64,
}
