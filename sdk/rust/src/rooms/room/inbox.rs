//! Events on their way from the SDK's thread to the game's.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use muster_shared::Outcome;

use super::RoomEvent;
use crate::Error;

/// Past this, positions are dropped: a game that is this far behind wants only the later ones.
const POSITION_BYTES: usize = 16 << 20;
/// Past this the room ends, as the rest may not be lost.
const MOST_BYTES: usize = 64 << 20;

/// The SDK's end.
pub(super) struct Post {
    sender: flume::Sender<RoomEvent>,
    bytes: Arc<AtomicUsize>,
}

/// The game's end. It gives `None` for good once the [`Post`] is gone and all is read.
pub(super) struct Inbox {
    receiver: flume::Receiver<RoomEvent>,
    bytes: Arc<AtomicUsize>,
}

pub(super) fn inbox() -> (Post, Inbox) {
    let ((sender, receiver), bytes) = (flume::unbounded(), Arc::<AtomicUsize>::default());
    (Post { sender, bytes: bytes.clone() }, Inbox { receiver, bytes })
}

impl Post {
    pub(super) fn push(&self, event: RoomEvent) {
        if !matches!(event, RoomEvent::Position { .. }) || self.bytes.load(Relaxed) <= POSITION_BYTES {
            self.bytes.fetch_add(weight(&event), Relaxed);
            let _ = self.sender.send(event);
        }
    }

    pub(super) fn check_backlog(&self) -> Result<(), Error> {
        let detail = "64 MiB of the room's events are unread; read them every frame";
        if self.bytes.load(Relaxed) <= MOST_BYTES {
            Ok(())
        } else {
            Err(Error::new(Outcome::Overloaded, detail))
        }
    }
}

impl Inbox {
    pub(super) fn poll(&self) -> Option<RoomEvent> {
        self.taken(self.receiver.try_recv().ok())
    }

    pub(super) fn wait(&self, timeout: Duration) -> Option<RoomEvent> {
        self.taken(self.receiver.recv_timeout(timeout.min(Duration::from_secs(u32::MAX.into()))).ok())
    }

    pub(super) async fn next(&self) -> Option<RoomEvent> {
        self.taken(self.receiver.recv_async().await.ok())
    }

    fn taken(&self, event: Option<RoomEvent>) -> Option<RoomEvent> {
        self.bytes.fetch_sub(event.as_ref().map_or(0, weight), Relaxed);
        event
    }
}

fn weight(event: &RoomEvent) -> usize {
    size_of::<RoomEvent>()
        + match event {
            RoomEvent::Position { bytes, .. }
            | RoomEvent::Message { bytes, .. }
            | RoomEvent::Answer { result: Ok(bytes) | Err(bytes), .. } => bytes.len(),
            _ => 0,
        }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU64;

    use muster_shared::room::ParticipantId;

    use super::*;

    #[test]
    fn positions_give_way_first_and_reading_makes_room() {
        let ((post, inbox), from) = (inbox(), ParticipantId(NonZeroU64::MIN));
        (0..20).for_each(|_| post.push(RoomEvent::Position { from, bytes: vec![0; 1 << 20] }));
        assert_eq!(post.check_backlog(), Ok(()));
        (0..50)
            .for_each(|_| post.push(RoomEvent::Message { from: None, kind: 1024, bytes: vec![0; 1 << 20] }));
        assert_eq!(post.check_backlog().unwrap_err().outcome(), Outcome::Overloaded);
        assert_eq!(std::iter::from_fn(|| inbox.poll()).count(), 16 + 50);
        assert_eq!(post.check_backlog(), Ok(()));
    }
}
