//! Sending: one writer publishes all that waits as one pipeline, so batches grow with the load.

use std::sync::Arc;

use ahash::AHashMap;
use muster_shared::Epoch;
use parking_lot::Mutex;
use redis::{Value, cmd};

use super::{
    message::{self, Head, Kind},
    queue::Queue,
};
use crate::{
    app::now,
    fleet::{Fleet, FleetError, metrics::Flaw, node::Process},
};

/// A quarter of what the store, by default, lets a subscriber fall behind.
const LARGEST_BODY_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(super) struct Outbox {
    queue: Queue<Letter>,
    /// The last number given to each recipient. Held while a letter is queued, to keep them in order.
    numbers: Mutex<AHashMap<Epoch, u64>>,
}

struct Letter {
    to: Process,
    head: Head,
    body: Arc<[u8]>,
}

impl Fleet {
    pub(super) fn post(&self, to: Process, kind: Kind, body: Arc<[u8]>) -> Result<(), FleetError> {
        let Outbox { queue, numbers } = &self.bus.outbox;
        let (is_unanswered, bytes) = (matches!(kind, Kind::Call { id: None, .. }), body.len());
        let mut numbers = numbers.lock();
        let last = numbers.entry(to.epoch).or_default();
        let head = Head { from: self.process, number: *last + 1, sent_at_ms: now(), kind };
        let is_queued = bytes <= LARGEST_BODY_BYTES && queue.push(Letter { to, head, body }, bytes);
        // Nobody waits for such a call, so the gap in the numbers is the only sign of its loss.
        *last += u64::from(is_queued || is_unanswered);
        if !is_queued {
            self.counters.skip_message(Flaw::Overflow);
            return Err(FleetError::Overloaded);
        }
        Ok(())
    }

    pub(super) async fn keep_sending(&self) {
        loop {
            self.publish(self.bus.outbox.queue.next().await).await;
        }
    }

    /// Sends what waits, once the writer has stopped.
    pub(in crate::fleet) async fn flush(&self) {
        while let letters = self.bus.outbox.queue.take()
            && !letters.is_empty()
        {
            self.publish(letters).await;
        }
    }

    async fn publish(&self, letters: Vec<Letter>) {
        let heard = self.try_publish(&letters).await;
        for (index, letter) in letters.iter().enumerate() {
            let Kind::Call { id: Some(id), .. } = letter.head.kind else { continue };
            match heard.as_ref().map(|listeners| &listeners[index]) {
                Ok(Value::Int(1..)) => {}
                Ok(_) => self.bus.answer(id, letter.to, Err(FleetError::NodeGone)),
                Err(&error) => self.bus.answer(id, letter.to, Err(error)),
            }
        }
    }

    /// How many listened to each.
    async fn try_publish(&self, letters: &[Letter]) -> Result<Vec<Value>, FleetError> {
        let (connection, access) = (self.connection()?, self.access.load_full());
        let command = |Letter { to, head, body }: &Letter| {
            let (channel, mut publish) = (self.channel(*to), cmd("SPUBLISH"));
            publish.arg(&channel).arg(message::seal(&access.sealer, &channel, head, body));
            (channel, publish)
        };
        let commands: Vec<_> = letters.iter().map(command).collect();
        connection.run_all(&commands).await
    }
}
