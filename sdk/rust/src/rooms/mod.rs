//! Rooms: play with no host, through a gateway or on a studio's dedicated server.
//!
//! A [`Lobby`] finds rooms and gets seats in them, a [`Room`] is a seat at a gateway, and [`Dedicated`] is what a
//! dedicated server embeds. They start from [`Client::lobby`](crate::Client::lobby) and
//! [`Client::dedicated`](crate::Client::dedicated).

mod dedicated;
mod desk;
mod lobby;
mod options;
mod room;
mod route;

pub use muster_shared::{
    http::{Endpoint, ListedRoom, RoomFilter, RoomPage, RoomTerms, RoomTicket},
    room::{Delivery, Label, ParticipantId, RoomId, RoomInfo},
};

pub use self::{
    dedicated::{Admitted, Dedicated, ServerEvent, ServerOptions},
    lobby::Lobby,
    options::{RoomOptions, RoomQuery},
    room::{CallId, Room, RoomEvent},
};

/// The envelopes, for a game that speaks them over a transport of its own, such as ENet.
pub mod wire {
    pub use muster_shared::room::{Envelope, FromClient, FromGateway, LENGTH_BYTES};
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/sdk-rooms.md")]
struct Guide;
