//! Events on their way from the SDK's thread to the game's.

use std::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use crate::Event;

/// Holds 30 s of a full match at 30 datagrams a second, for a game that is loading a scene.
const BACKLOG_BYTES: usize = 64 << 20;

pub(super) struct Inbox {
    sender: flume::Sender<Event>,
    receiver: flume::Receiver<Event>,
    bytes: AtomicUsize,
}

impl Inbox {
    pub(super) fn new() -> Self {
        let (sender, receiver) = flume::unbounded();
        Self { sender, receiver, bytes: AtomicUsize::new(0) }
    }

    /// Past the backlog's limit datagrams are dropped, as a full socket would drop them. Other events never are.
    pub(super) fn push(&self, event: Event) {
        if matches!(event, Event::Datagram { .. }) && self.bytes.load(Relaxed) > BACKLOG_BYTES {
            return;
        }
        self.bytes.fetch_add(weight(&event), Relaxed);
        let _ = self.sender.send(event);
    }

    pub(super) fn poll(&self) -> Option<Event> {
        self.receiver.try_recv().ok().map(|event| self.taken(event))
    }

    pub(super) fn wait(&self, timeout: Duration) -> Option<Event> {
        self.receiver
            .recv_timeout(timeout.min(Duration::from_secs(u32::MAX.into())))
            .ok()
            .map(|event| self.taken(event))
    }

    pub(super) async fn next(&self) -> Event {
        self.taken(self.receiver.recv_async().await.expect("the inbox holds the sender"))
    }

    fn taken(&self, event: Event) -> Event {
        self.bytes.fetch_sub(weight(&event), Relaxed);
        event
    }
}

fn weight(event: &Event) -> usize {
    size_of::<Event>() + if let Event::Datagram { bytes, .. } = event { bytes.len() } else { 0 }
}
