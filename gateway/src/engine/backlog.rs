//! What waits for one reader, and what is done about a reader who falls behind.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use bytes::Bytes;
use muster_shared::room::Delivery;

use super::host::Sent;

/// What an envelope costs beyond its bytes, so that tiny ones are bounded too.
const ENTRY_BYTES: usize = 64;
/// Small enough that a slow link finishes a batch long before it would count as stalled.
const BATCH_BYTES: usize = 32 * 1024;
/// How many entries an idle reader keeps room for.
const IDLE_ENTRIES: usize = 32;
/// How long a write may block before senders stop waiting for its reader.
const PATIENCE: Duration = Duration::from_millis(200);
/// How long senders wait for a reader who moves, but does not catch up.
const CATCH_UP: Duration = Duration::from_secs(2);

/// A reliable envelope does not fit, so the reader must be cut.
pub(crate) struct Overflow;

pub(crate) struct Backlog {
    queue: VecDeque<(Bytes, Delivery)>,
    bytes: usize,
    limit_bytes: usize,
    blocked_since: Option<Instant>,
    awaited_since: Option<Instant>,
}

impl Backlog {
    pub(crate) fn new(limit_bytes: usize) -> Self {
        Self { queue: VecDeque::new(), bytes: 0, limit_bytes, blocked_since: None, awaited_since: None }
    }

    pub(crate) fn push(&mut self, framed: &Bytes, delivery: Delivery) -> Result<Sent, Overflow> {
        if delivery == Delivery::BestEffort && self.is_slow() {
            return Ok(Sent::Dropped);
        }
        if self.bytes + framed.len() > self.limit_bytes {
            return Err(Overflow);
        }
        self.force(framed.clone(), delivery);
        Ok(if self.bytes > self.limit_bytes / 4 { Sent::Behind } else { Sent::Queued })
    }

    /// Queues past the limit, for a connection's last words.
    pub(crate) fn force(&mut self, framed: Bytes, delivery: Delivery) {
        self.bytes += framed.len() + ENTRY_BYTES;
        self.queue.push_back((framed, delivery));
    }

    /// Hands over the next batch. Asking for one shows that the last was written.
    pub(crate) fn take(&mut self, mut each: impl FnMut(Bytes, Delivery)) {
        self.blocked_since = None;
        let enough = self.bytes.saturating_sub(BATCH_BYTES);
        while self.bytes > enough
            && let Some((framed, delivery)) = self.queue.pop_front()
        {
            self.bytes -= framed.len() + ENTRY_BYTES;
            each(framed, delivery);
        }
        if !self.is_slow() {
            self.awaited_since = None;
        }
        if self.queue.is_empty() {
            self.queue.shrink_to(IDLE_ENTRIES);
        }
    }

    pub(crate) fn clear(&mut self) {
        self.queue = VecDeque::new();
        self.bytes = 0;
    }

    /// The transport has not taken the last batch at once.
    pub(crate) fn block(&mut self, now: Instant) {
        self.blocked_since = Some(now);
    }

    /// Whether heavy senders should let this reader catch up: it is behind, but has shown that it can.
    pub(crate) fn is_worth_waiting_for(&mut self, now: Instant) -> bool {
        self.is_slow()
            && self.blocked_since.is_none_or(|since| now < since + PATIENCE)
            && now < *self.awaited_since.get_or_insert(now) + CATCH_UP
    }

    fn is_slow(&self) -> bool {
        self.bytes > self.limit_bytes / 16
    }
}
