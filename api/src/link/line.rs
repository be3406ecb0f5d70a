//! One control link, as its users see it. Commands are encoded straight into one buffer, which the
//! connection's task writes out whole, so batches grow with the load by themselves.

use std::time::Duration;

use muster_shared::control::{self, Sample};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::{
    sync::{Notify, oneshot},
    time::timeout,
};

/// A healthy peer answers within a millisecond; this allows for a machine that is swamped.
pub(super) const ANSWER_WITHIN: Duration = Duration::from_secs(2);
/// Some 20,000 attempts. A peer that is this far behind is reconnected to and told everything afresh.
const OUTBOX_BYTES: usize = 8 << 20;

/// `Kept` outlives connections. `Waiting` holds those who wait for answers, and is dropped with its own.
#[derive(Default)]
pub(super) struct Line<Kept, Waiting> {
    state: Mutex<(Kept, Option<Connection<Waiting>>)>,
    writer: Notify,
}

#[derive(Default)]
struct Connection<Waiting> {
    outbox: Vec<u8>,
    waiting: Waiting,
}

impl<Kept, Waiting: Default> Line<Kept, Waiting> {
    /// Acts with the link held still. There is no `Waiting` while it is down.
    pub(super) fn with<T>(&self, act: impl FnOnce(&mut Kept, Option<&mut Waiting>) -> T) -> T {
        let (kept, connection) = &mut *self.state.lock();
        act(kept, connection.as_mut().map(|connection| &mut connection.waiting))
    }

    pub(super) fn waiting<T>(&self, act: impl FnOnce(&mut Waiting) -> T) -> Option<T> {
        self.with(|_, waiting| waiting.map(act))
    }

    /// Sends what `compose` gives, if the link is up. No other command comes between the two.
    pub(super) fn send<C: Serialize>(
        &self,
        compose: impl FnOnce(&mut Kept, Option<&mut Waiting>) -> Option<C>,
    ) {
        let mut state = self.state.lock();
        let (kept, slot) = &mut *state;
        let command = compose(kept, slot.as_mut().map(|connection| &mut connection.waiting));
        let (Some(command), Some(connection)) = (command, slot.as_mut()) else { return };
        let was_empty = connection.outbox.is_empty();
        control::encode(&command, &mut connection.outbox);
        if connection.outbox.len() > OUTBOX_BYTES {
            *slot = None;
        }
        drop(state);
        if was_empty {
            self.writer.notify_one();
        }
    }

    /// Puts the link up or down, in one step with `act`.
    pub(super) fn switch<T>(&self, is_up: bool, act: impl FnOnce(&mut Kept) -> T) -> T {
        let (kept, connection) = &mut *self.state.lock();
        *connection = is_up.then(Connection::default);
        act(kept)
    }

    /// Waits for commands, and swaps them for the empty `batch`. Gives `None` if the peer fell too far behind.
    pub(super) async fn take(&self, batch: &mut Vec<u8>) -> Option<()> {
        loop {
            std::mem::swap(&mut self.state.lock().1.as_mut()?.outbox, batch);
            if !batch.is_empty() {
                return Some(());
            }
            self.writer.notified().await;
        }
    }
}

/// Those who wait for a peer's metrics.
#[derive(Default)]
pub(super) struct Scrapes(Vec<oneshot::Sender<Vec<Sample>>>);

impl Scrapes {
    /// What the next answer holds, or nothing if it does not come.
    pub(super) fn join(&mut self) -> impl Future<Output = Vec<Sample>> + use<> {
        let (answer, answered) = oneshot::channel();
        self.0.retain(|scrape| !scrape.is_closed());
        self.0.push(answer);
        async { timeout(ANSWER_WITHIN, answered).await.ok().and_then(Result::ok).unwrap_or_default() }
    }

    pub(super) fn answer(&mut self, samples: &[Sample]) {
        for scrape in self.0.drain(..) {
            let _ = scrape.send(samples.to_vec());
        }
    }
}
