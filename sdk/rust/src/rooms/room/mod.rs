//! A seat at a gateway.

mod connection;
mod event;
mod inbox;
mod outbox;
mod roster;
mod stay;

use std::{sync::Arc, time::Duration};

use muster_shared::{
    Outcome,
    limits::{ROOM_PAYLOAD_BYTES, ROOM_TEXT_BYTES},
    room::{Delivery, FromClient, ParticipantId, kind::FIRST_GAME},
};
use tokio_tungstenite::tungstenite::Bytes;

pub use self::event::{CallId, RoomEvent};
pub(super) use self::stay::Start;
use self::{inbox::Inbox, outbox::Outbox, stay::Stay};
use super::Lobby;
use crate::{Client, Error};

/// How long leaving waits for the gateway to have it all.
const FAREWELL: Duration = Duration::from_secs(2);

/// A player's seat in a room, kept across lost connections. It can be shared between threads.
///
/// Dropping it leaves the room, and waits up to 2 s for what was sent to arrive.
pub struct Room {
    inbox: Inbox,
    outbox: Arc<Outbox>,
    /// Disconnects when the task has ended.
    done: flume::Receiver<()>,
    _thread: Client,
}

impl Room {
    pub(super) fn new(lobby: &Lobby, start: Start) -> Self {
        let ((post, inbox), outbox) = (inbox::inbox(), Arc::<Outbox>::default());
        let stay = Stay { desk: lobby.desk(), outbox: outbox.clone(), post };
        let (running, done) = flume::bounded(0);
        lobby.client.runtime.spawn(async move {
            stay.run(start).await;
            drop(running);
        });
        Self { inbox, outbox, done, _thread: lobby.client.clone() }
    }

    /// The next event, if one is waiting.
    pub fn try_event(&self) -> Option<RoomEvent> {
        self.inbox.poll()
    }

    /// The next event, or `None` after `timeout`, or at once if the room has ended and all is read.
    pub fn wait_event(&self, timeout: Duration) -> Option<RoomEvent> {
        self.inbox.wait(timeout)
    }

    /// The next event, on any async runtime, or `None` if the room has ended and all is read.
    pub async fn next_event(&self) -> Option<RoomEvent> {
        self.inbox.next().await
    }

    /// Says that the map is loaded, which starts the room's traffic. It holds for every later connection.
    pub fn ready(&self) {
        self.outbox.ready();
    }

    /// Sends state to the rest of the room, best effort.
    pub fn send_position(&self, bytes: &[u8]) -> Result<(), Error> {
        self.outbox.send(&FromClient::Position(payload(bytes, ROOM_PAYLOAD_BYTES)?), Delivery::BestEffort)
    }

    /// Sends a game message to one member, or with `None` to the rest of the room. `kind` is from 1024.
    pub fn send(
        &self,
        to: Option<ParticipantId>,
        delivery: Delivery,
        kind: u16,
        bytes: &[u8],
    ) -> Result<(), Error> {
        if kind < FIRST_GAME {
            let detail = format!("kind {kind} is Muster's own; a game's kinds start at {FIRST_GAME}");
            return Err(Error::new(Outcome::InvalidRequest, detail));
        }
        let body = payload(bytes, ROOM_PAYLOAD_BYTES)?;
        self.outbox.send(&FromClient::Send { to, delivery, kind, body }, delivery)
    }

    /// Calls the room's game logic. Exactly one [`RoomEvent::Answer`] or [`RoomEvent::Unanswered`] follows.
    pub fn call(&self, method: &str, bytes: &[u8]) -> Result<CallId, Error> {
        if method.len() > ROOM_TEXT_BYTES {
            let detail = format!("a method's name may have at most {ROOM_TEXT_BYTES} bytes");
            return Err(Error::new(Outcome::InvalidRequest, detail));
        }
        self.outbox.call(method.to_owned(), payload(bytes, ROOM_PAYLOAD_BYTES - method.len())?)
    }

    /// Gives the seat up, after what has been sent. It returns at once.
    pub fn leave(&self) {
        self.outbox.end();
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        self.leave();
        let _ = self.done.recv_timeout(FAREWELL);
    }
}

fn payload(bytes: &[u8], most: usize) -> Result<Bytes, Error> {
    if bytes.len() > most {
        let detail = format!("a payload of {} bytes is over the limit of {most}", bytes.len());
        return Err(Error::new(Outcome::TooLarge, detail));
    }
    Ok(Bytes::copy_from_slice(bytes))
}
