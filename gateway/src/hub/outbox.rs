//! One connection as the rest of the hub sees it: what waits to be written, and whether it has ended.

use std::{
    future::poll_fn,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use bytes::Bytes;
use muster_shared::{
    Outcome,
    room::{Delivery, FromGateway},
};
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;

use super::wire::Outgoing;
use crate::engine::{
    admission::Denial,
    backlog::{Backlog, Overflow},
    host::{Line, Sent},
    refusal::Refusal,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    /// The seat is given up.
    Final(Outcome),
    /// The connection broke. The seat is kept for the grace.
    Lost,
    /// The reader stalled, or fell too far behind. The seat is kept for the grace.
    Slow(Outcome),
}

impl Ending {
    pub(super) fn outcome(self) -> Outcome {
        match self {
            Self::Final(outcome) | Self::Slow(outcome) => outcome,
            Self::Lost => Outcome::TimedOut,
        }
    }
}

#[derive(Clone)]
pub(super) struct Outbox(Arc<Mutex<State>>);

struct State {
    backlog: Backlog,
    encrypted: bool,
    accepted: bool,
    ending: Option<Ending>,
    writer: Option<Waker>,
    watcher: Option<Waker>,
}

impl Outbox {
    pub(super) fn new(limit_bytes: usize, encrypted: bool) -> Self {
        let backlog = Backlog::new(limit_bytes);
        let state = State { backlog, encrypted, accepted: false, ending: None, writer: None, watcher: None };
        Self(Arc::new(Mutex::new(state)))
    }

    /// Answers the first envelope, unless the connection has been ended and so refused.
    pub(super) fn accept(&self, answer: &FromGateway) {
        let mut state = self.0.lock();
        if state.ending.is_none() {
            state.accepted = true;
            state.backlog.force(answer.encode(), Delivery::Reliable);
            wake_writer(state);
        }
    }

    /// Refuses the first envelope. `reason` is only for someone whose credential was good.
    pub(super) fn deny(&self, denial: Denial, reason: Option<Refusal>) {
        finish(self.0.lock(), Ending::Final(denial.outcome()), |state| {
            state.backlog.force(denial.answer(state.encrypted).encode(), Delivery::Reliable);
            if let Some(reason) = reason {
                state.say_close(reason.outcome, &reason.detail);
            }
        });
    }

    /// Ends a connection over which nothing more can be said.
    pub(super) fn abort(&self, ending: Ending) {
        finish(self.0.lock(), ending, |state| state.backlog.clear());
    }

    pub(super) fn ending(&self) -> Option<Ending> {
        self.0.lock().ending
    }

    /// For one task at a time.
    pub(super) async fn ended(&self) {
        poll_fn(|context| {
            let mut state = self.0.lock();
            if state.ending.is_some() { Poll::Ready(()) } else { park(&mut state.watcher, context) }
        })
        .await;
    }

    /// Fills `batch`, or leaves it empty once the connection has ended and all is written.
    pub(super) async fn next_batch(&self, batch: &mut Vec<Outgoing>) {
        poll_fn(|context| {
            let mut state = self.0.lock();
            state.backlog.take(|framed, delivery| batch.push(Outgoing { framed, delivery }));
            if batch.is_empty() && state.ending.is_none() {
                park(&mut state.writer, context)
            } else {
                Poll::Ready(())
            }
        })
        .await;
    }

    pub(super) fn block(&self) {
        self.0.lock().backlog.block(Instant::now().into_std());
    }

    pub(super) fn is_worth_waiting_for(&self) -> bool {
        let mut state = self.0.lock();
        state.ending.is_none() && state.backlog.is_worth_waiting_for(Instant::now().into_std())
    }
}

impl PartialEq for Outbox {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Line for Outbox {
    fn send(&self, framed: &Bytes, delivery: Delivery) -> Sent {
        let mut state = self.0.lock();
        if state.ending.is_some() {
            return Sent::Dropped;
        }
        match state.backlog.push(framed, delivery) {
            Ok(sent) => {
                wake_writer(state);
                sent
            }
            Err(Overflow) => {
                finish(state, Ending::Slow(Outcome::Overloaded), |state| {
                    state.backlog.clear();
                    state.say_close(Outcome::Overloaded, "you fell too far behind the room; reconnect");
                });
                Sent::Dropped
            }
        }
    }

    fn end(&self, outcome: Outcome, detail: &str) {
        let state = self.0.lock();
        if state.accepted {
            finish(state, Ending::Final(outcome), |state| state.say_close(outcome, detail));
        } else {
            finish(state, Ending::Final(Denial::Failed.outcome()), |state| {
                state.backlog.force(Denial::Failed.answer(state.encrypted).encode(), Delivery::Reliable);
            });
        }
    }

    fn has_ended(&self) -> bool {
        self.ending().is_some()
    }

    fn is_encrypted(&self) -> bool {
        self.0.lock().encrypted
    }
}

impl State {
    fn say_close(&mut self, outcome: Outcome, detail: &str) {
        self.backlog
            .force(FromGateway::Close { outcome, detail: detail.to_owned() }.encode(), Delivery::Reliable);
    }
}

/// Only the first ending counts.
fn finish(mut state: MutexGuard<'_, State>, ending: Ending, last_words: impl FnOnce(&mut State)) {
    if state.ending.is_none() {
        state.ending = Some(ending);
        last_words(&mut state);
        let watcher = state.watcher.take();
        wake_writer(state);
        watcher.into_iter().for_each(Waker::wake);
    }
}

fn wake_writer(mut state: MutexGuard<'_, State>) {
    let writer = state.writer.take();
    drop(state);
    if let Some(writer) = writer {
        writer.wake();
    }
}

fn park(slot: &mut Option<Waker>, context: &Context<'_>) -> Poll<()> {
    match slot {
        Some(waker) => waker.clone_from(context.waker()),
        None => *slot = Some(context.waker().clone()),
    }
    Poll::Pending
}
