//! Envelopes on their way from the game's thread to the gateway, and the calls that await answers.

use std::collections::BTreeSet;

use muster_shared::{
    Outcome,
    limits::OPEN_RPCS,
    room::{Delivery, FromClient, RoomId},
};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_tungstenite::tungstenite::Bytes;

use super::CallId;
use crate::Error;

/// Past this, what may be lost is dropped, so that it never crowds out the rest.
const BEST_EFFORT_BYTES: usize = 256 << 10;
const MOST_BYTES: usize = 4 << 20;
/// Follows `ROOM_MAP_READY`, so its answer marks the end of the roster.
pub(super) const ROSTER_PING: u64 = 1;

#[derive(Default)]
pub(super) struct Outbox {
    state: Mutex<State>,
    woken: Notify,
    ending: Notify,
}

#[derive(Default)]
struct State {
    /// Set while there is a connection.
    room: Option<RoomId>,
    ended: bool,
    /// The game has loaded the map, which a new connection says for it.
    ready: bool,
    waiting: Vec<Bytes>,
    bytes: usize,
    calls: BTreeSet<CallId>,
    last_call: u64,
}

impl Outbox {
    pub(super) fn send(&self, message: &FromClient, delivery: Delivery) -> Result<(), Error> {
        self.change(|state| match state.check_connected()? {
            () if delivery == Delivery::BestEffort && state.bytes > BEST_EFFORT_BYTES => Ok(()),
            () => state.check_space().map(|()| state.push(message)),
        })
    }

    pub(super) fn call(&self, method: String, payload: Bytes) -> Result<CallId, Error> {
        self.change(|state| {
            state.check_connected().and_then(|()| state.check_space())?;
            if state.calls.len() >= OPEN_RPCS {
                let detail = format!("{OPEN_RPCS} calls are open; wait for an answer");
                return Err(Error::new(Outcome::Overloaded, detail));
            }
            state.last_call += 1;
            state.calls.insert(CallId(state.last_call));
            state.push(&FromClient::RpcRequest { id: state.last_call, method, payload });
            Ok(CallId(state.last_call))
        })
    }

    /// Says whether the call was open.
    pub(super) fn answered(&self, call: CallId) -> bool {
        self.state.lock().calls.remove(&call)
    }

    pub(super) fn ready(&self) {
        self.change(|state| {
            if !std::mem::replace(&mut state.ready, true) {
                state.say_ready();
            }
        });
    }

    pub(super) fn connected(&self, room: RoomId) {
        self.change(|state| {
            state.room = Some(room);
            if state.ready {
                state.say_ready();
            }
        });
    }

    /// Forgets what was not sent, and returns the calls that will now get no answer.
    pub(super) fn disconnected(&self) -> BTreeSet<CallId> {
        let mut state = self.state.lock();
        (state.room, state.waiting, state.bytes) = (None, Vec::new(), 0);
        std::mem::take(&mut state.calls)
    }

    pub(super) fn end(&self) {
        self.change(|state| state.ended = true);
        self.ending.notify_waiters();
    }

    pub(super) fn has_ended(&self) -> bool {
        self.state.lock().ended
    }

    pub(super) async fn ended(&self) {
        let ending = self.ending.notified();
        if !self.has_ended() {
            ending.await;
        }
    }

    pub(super) fn take(&self) -> Vec<Bytes> {
        let mut state = self.state.lock();
        state.bytes = 0;
        std::mem::take(&mut state.waiting)
    }

    /// Completes when there may be something to take.
    pub(super) async fn changed(&self) {
        self.woken.notified().await;
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state.lock());
        self.woken.notify_one();
        result
    }
}

impl State {
    fn check_connected(&self) -> Result<(), Error> {
        match (self.ended, self.room) {
            (true, _) => Err(Error::new(Outcome::Closed, "the player is no longer in the room")),
            (false, None) => Err(Error::new(
                Outcome::Unavailable,
                "the room is not connected; wait for Joined or Rejoined",
            )),
            (false, Some(_)) => Ok(()),
        }
    }

    fn check_space(&self) -> Result<(), Error> {
        let detail = "4 MiB wait to be sent to the room; send less, or try again later";
        if self.bytes <= MOST_BYTES { Ok(()) } else { Err(Error::new(Outcome::Overloaded, detail)) }
    }

    fn say_ready(&mut self) {
        if let Some(room) = self.room {
            self.push(&FromClient::RoomMapReady(room));
            self.push(&FromClient::Ping(ROSTER_PING));
        }
    }

    fn push(&mut self, message: &FromClient) {
        let bytes = message.encode();
        self.bytes += size_of::<Bytes>() + bytes.len();
        self.waiting.push(bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stalled_connection_drops_positions_and_then_refuses_messages() {
        let (outbox, body) = (Outbox::default(), Bytes::from(vec![0; 32 << 10]));
        outbox.connected(RoomId(1));
        (0..100)
            .for_each(|_| outbox.send(&FromClient::Position(body.clone()), Delivery::BestEffort).unwrap());
        let message = FromClient::Game { kind: 1024, body };
        let refusal = (0..200).find_map(|_| outbox.send(&message, Delivery::Reliable).err());
        assert_eq!(refusal.unwrap().outcome(), Outcome::Overloaded);
        assert_eq!(outbox.take().len(), 128);
        assert_eq!(outbox.send(&message, Delivery::Reliable), Ok(()));
    }

    #[test]
    fn open_calls_are_bounded_and_end_with_the_connection() {
        let outbox = Outbox::default();
        outbox.connected(RoomId(1));
        let calls: Vec<_> =
            std::iter::from_fn(|| outbox.call("m".into(), Bytes::new()).ok()).take(100).collect();
        assert_eq!(calls.len(), OPEN_RPCS);
        assert!(outbox.answered(calls[0]) && !outbox.answered(calls[0]));
        assert!(outbox.disconnected().iter().eq(&calls[1..]));
        assert_eq!(outbox.call("m".into(), Bytes::new()).unwrap_err().outcome(), Outcome::Unavailable);
    }
}
