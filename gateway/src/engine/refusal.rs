//! Why a request had no effect.

use std::borrow::Cow;

use muster_shared::{Outcome, room::FromGateway};

/// Game logic words some reasons, and any must fit a small packet.
const DETAIL_BYTES: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Refusal {
    pub(crate) outcome: Outcome,
    pub(crate) detail: Cow<'static, str>,
}

impl Refusal {
    pub(crate) const NO_ROOM: Self = Self::fixed(Outcome::NotFound, "no such room; it may have emptied");
    pub(crate) const NO_SEAT: Self =
        Self::fixed(Outcome::NotFound, "you have no seat there; join a room first");
    pub(crate) const DRAINING: Self =
        Self::fixed(Outcome::Unavailable, "the service is draining, and gives no new seats; try again later");

    pub(crate) const fn fixed(outcome: Outcome, detail: &'static str) -> Self {
        Self { outcome, detail: Cow::Borrowed(detail) }
    }

    pub(crate) fn new(outcome: Outcome, mut detail: String) -> Self {
        detail.truncate(detail.floor_char_boundary(DETAIL_BYTES));
        Self { outcome, detail: detail.into() }
    }

    /// The envelope that refuses a request of this kind.
    pub(crate) fn of(&self, request: u16) -> FromGateway {
        FromGateway::RoomRefused { request, outcome: self.outcome, detail: self.detail.to_string() }
    }
}
