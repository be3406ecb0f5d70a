//! A queue that is bounded in bytes.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tokio::sync::Notify;

const CAPACITY_BYTES: usize = 32 << 20;
/// What an item costs beside its contents.
const OVERHEAD_BYTES: usize = 256;
/// Small enough for the store to take well within its time.
const BATCH_BYTES: usize = 512 << 10;

pub(super) struct Queue<T> {
    /// Each item with its cost, and their sum.
    state: Mutex<(VecDeque<(T, usize)>, usize)>,
    filled: Notify,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { state: Mutex::default(), filled: Notify::new() }
    }
}

impl<T> Queue<T> {
    /// Whether there was room.
    pub(super) fn push(&self, item: T, bytes: usize) -> bool {
        let ((items, total), cost) = (&mut *self.state.lock(), bytes + OVERHEAD_BYTES);
        let fits = *total + cost <= CAPACITY_BYTES;
        if fits {
            *total += cost;
            items.push_back((item, cost));
            self.filled.notify_one();
        }
        fits
    }

    /// The oldest items, if any.
    pub(super) fn take(&self) -> Vec<T> {
        let (items, total) = &mut *self.state.lock();
        let (mut batch, before) = (Vec::new(), *total);
        while before - *total < BATCH_BYTES
            && let Some((item, cost)) = items.pop_front()
        {
            *total -= cost;
            batch.push(item);
        }
        batch
    }

    /// Waits for at least one.
    pub(super) async fn next(&self) -> Vec<T> {
        loop {
            let batch = self.take();
            if !batch.is_empty() {
                return batch;
            }
            self.filled.notified().await;
        }
    }
}
