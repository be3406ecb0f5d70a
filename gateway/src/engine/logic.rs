//! What a room asks of its game logic, and what that may do in return.

use std::time::Duration;

use bytes::Bytes;
use muster_shared::{
    Outcome, Timestamp,
    room::{Delivery, Label, ParticipantId, Person, RoomId},
};

/// One room's game. It sees only admitted, decoded messages.
///
/// After an `Err` the hook's effects are discarded, and the room acts as if it had refused.
pub(crate) trait Logic: Send {
    /// The room is about to open for `by`. The hook may change its label.
    fn create(&mut self, stage: &mut Stage<'_>, by: &Person) -> Result<Admission, Failure>;

    /// `member` asks for a seat, and is not yet among the stage's members.
    fn join(&mut self, stage: &mut Stage<'_>, member: &Member) -> Result<Admission, Failure>;

    /// `member` has loaded the map, after a join or a reconnect, and now gets the room's traffic.
    fn ready(&mut self, stage: &mut Stage<'_>, member: &Member) -> Result<(), Failure>;

    /// `member` has given up their seat for good, and is no longer among the stage's members.
    fn leave(&mut self, stage: &mut Stage<'_>, member: &Member, why: Outcome) -> Result<(), Failure>;

    /// A position or a game message. Returns whether the room passes it on as its sender asked.
    fn message(&mut self, stage: &mut Stage<'_>, from: &Member, message: &Message) -> Result<bool, Failure>;

    /// To be answered by [`Effect::Answer`], now or from a later hook.
    fn rpc(&mut self, stage: &mut Stage<'_>, from: &Member, call: &Call) -> Result<(), Failure>;

    /// How often `tick` is wanted, if at all.
    fn tick_interval(&self) -> Option<Duration>;

    fn tick(&mut self, stage: &mut Stage<'_>, elapsed: Duration) -> Result<(), Failure>;

    /// The one answer to an [`Effect::AskBackend`].
    fn backend(&mut self, stage: &mut Stage<'_>, question: u64, reply: Reply) -> Result<(), Failure>;

    /// How far the logic has drawn on its share of the processor, if it has one.
    fn debt(&self) -> Option<Debt> {
        None
    }
}

/// How long game logic must be left alone to earn back its processor time.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Debt {
    /// Until it has plenty. Meanwhile those who make it work are slowed.
    pub(crate) senders: Duration,
    /// Until it has enough for any hook. Meanwhile the room only ticks.
    pub(crate) room: Duration,
}

/// The room as a hook sees it.
pub(crate) struct Stage<'a> {
    pub(crate) id: RoomId,
    pub(crate) name: &'a str,
    pub(crate) label: &'a Label,
    pub(crate) members: &'a [Member],
    pub(crate) now: Timestamp,
    /// Carried out in order once the hook has returned.
    pub(crate) effects: &'a mut Vec<Effect>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Member {
    pub(crate) id: ParticipantId,
    pub(crate) person: Person,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Message {
    /// `POSITION`, or a game's kind.
    pub(crate) kind: u16,
    /// One member, or the rest of the room.
    pub(crate) to: Option<ParticipantId>,
    pub(crate) body: Bytes,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Call {
    /// The room's own number for the call, which is never used twice.
    pub(crate) number: u64,
    pub(crate) method: String,
    pub(crate) payload: Bytes,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Admission {
    Accept,
    /// With a reason for the player.
    Refuse(String),
}

/// A hook that did not finish. The logic has logged why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    /// It raised an error. The room goes on.
    Threw,
    /// It ran out of time or memory. The room closes.
    Exhausted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Audience {
    One(ParticipantId),
    AllBut(Option<ParticipantId>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// An envelope of a game's kind.
    Send {
        to: Audience,
        kind: u16,
        body: Bytes,
        delivery: Delivery,
    },
    /// Ignored if the call is no longer open.
    Answer {
        call: u64,
        result: Result<Bytes, Bytes>,
    },
    Kick(ParticipantId, String),
    Close(String),
    Relabel(Label),
    AskBackend {
        question: u64,
        path: String,
        body: Bytes,
    },
}

/// The backend's status and body, or why there is none.
pub(crate) type Reply = Result<(u16, Bytes), String>;
