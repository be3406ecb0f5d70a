//! What a room needs of whatever runs it.

use std::time::Instant;

use bytes::Bytes;
use muster_shared::{
    Outcome, Subject, Timestamp, Token,
    room::{Delivery, FromGateway},
};
use ring::digest::{SHA256, digest};

/// The SHA-256 of a join ticket or a reconnect token, by which it is looked up without being kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pass(pub(crate) [u8; 32]);

impl Pass {
    pub(crate) fn of(token: &Token) -> Self {
        let hash = digest(&SHA256, token.expose().as_bytes());
        Self(std::array::from_fn(|index| hash.as_ref()[index]))
    }
}

/// One connection. Copies of the same one are equal.
pub(crate) trait Line: Clone + PartialEq {
    /// Queues an envelope, and never waits.
    fn send(&self, framed: &Bytes, delivery: Delivery) -> Sent;

    /// Closes the connection after what is queued.
    fn end(&self, outcome: Outcome, detail: &str);

    fn has_ended(&self) -> bool;

    /// Whether it may carry a credential.
    fn is_encrypted(&self) -> bool;

    fn tell(&self, envelope: &FromGateway) {
        self.send(&envelope.encode(), Delivery::Reliable);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sent {
    Queued,
    /// Queued for a reader who is far behind.
    Behind,
    Dropped,
}

pub(crate) trait Host {
    type Line: Line;

    fn now(&self) -> Instant;

    /// The same moment, by the calendar.
    fn timestamp(&self) -> Timestamp;

    fn is_draining(&self) -> bool;

    fn draw_reconnect_token(&mut self) -> Token;

    /// Leads whoever shows `pass` to this room.
    fn honour(&mut self, pass: Pass, subject: Subject);

    fn void(&mut self, pass: Pass);

    /// The room's `backend` is to be called once with the reply.
    fn ask_backend(&mut self, question: u64, path: String, body: Bytes);

    /// What became of one game message for one member.
    fn delivered(&mut self, to: &Self::Line, sent: Sent);
}
