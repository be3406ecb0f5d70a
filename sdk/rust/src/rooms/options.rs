//! What a game asks of the lobby.

use muster_shared::{
    http::{NewRoom, RoomFilter, RoomTerms},
    lobby::JoinRoom,
    room::{Label, RoomId},
};

/// Which rooms to list.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RoomQuery {
    /// What they must match.
    pub filter: RoomFilter,
    /// The most on the page; 50 if absent.
    pub limit: Option<u16>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

/// The room to take a seat in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RoomOptions {
    request: JoinRoom,
    /// Whether creating and matching use dedicated servers. Only [`Lobby::ticket`](super::Lobby::ticket) can.
    pub dedicated: bool,
}

impl RoomOptions {
    /// The room with this id.
    pub fn id(room: RoomId) -> Self {
        Self::new(JoinRoom { room: Some(room), ..JoinRoom::default() })
    }

    /// The room of this name, which is opened with `label` if need be. An empty name always opens one.
    pub fn create(name: impl Into<String>, label: Label) -> Self {
        Self::new(JoinRoom { create: Some(NewRoom { name: name.into(), label }), ..JoinRoom::default() })
    }

    /// The fullest open room that meets the terms, or else a new one.
    pub fn quick(terms: RoomTerms) -> Self {
        Self::new(JoinRoom { terms: Some(terms), ..JoinRoom::default() })
    }

    fn new(request: JoinRoom) -> Self {
        Self { request, dedicated: false }
    }

    pub(super) fn request(&self) -> JoinRoom {
        JoinRoom { dedicated: self.dedicated, ..self.request.clone() }
    }
}
