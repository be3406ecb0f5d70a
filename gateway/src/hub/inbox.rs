//! The way into a room's task.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use muster_shared::{
    Outcome, Subject,
    room::{ParticipantId, RoomId},
};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, mpsc, oneshot};

use super::{
    outbox::{Ending, Outbox},
    reporter::Asked,
};
use crate::engine::{
    holds::Hold,
    host::{Line, Pass},
    logic::{Member, Reply},
    refusal::Refusal,
    room::Request,
};

/// How much members' envelopes may take up before their senders wait.
const INBOX_BYTES: usize = 128 * 1024;
/// What an envelope takes up beyond its body.
const ENTRY_BYTES: usize = 128;
/// How often a sender looks whether the readers that it waits for have caught up.
const CATCH_UP_POLL: Duration = Duration::from_millis(2);

/// Dropped unanswered if the room has gone.
pub(super) type Seating = oneshot::Sender<Result<Member, Refusal>>;

pub(super) enum Input {
    Envelope {
        line: Outbox,
        request: Request,
        bytes: u32,
        /// Takes how long the sender must now wait, if the room is metered.
        pause: Option<oneshot::Sender<Duration>>,
    },
    Join {
        line: Outbox,
        member: Member,
        reply: Seating,
    },
    Claim {
        line: Outbox,
        id: ParticipantId,
        pass: Pass,
        reply: Seating,
    },
    Greet {
        line: Outbox,
        request: u16,
    },
    /// `done` is dropped once the room has said its last to `line`.
    Leave {
        line: Outbox,
        why: Outcome,
        done: Option<oneshot::Sender<()>>,
    },
    Lose(Outbox),
    Hold(Asked, Box<Hold>),
    Cut(Subject, Refusal),
    Close(Refusal),
    Backend(u64, Reply),
}

/// Only envelopes are counted against its size: every other input is one of a few that its sender may have.
pub(super) struct Inbox {
    pub(super) id: RoomId,
    inputs: mpsc::UnboundedSender<Input>,
    space: Semaphore,
    is_metered: AtomicBool,
    /// The members who were far behind at their last delivery.
    laggards: Mutex<Vec<Outbox>>,
}

impl Inbox {
    pub(super) fn new(id: RoomId) -> (Arc<Self>, mpsc::UnboundedReceiver<Input>) {
        let (inputs, receiver) = mpsc::unbounded_channel();
        (
            Arc::new(Self {
                id,
                inputs,
                space: Semaphore::new(INBOX_BYTES),
                is_metered: AtomicBool::new(false),
                laggards: Mutex::default(),
            }),
            receiver,
        )
    }

    /// Gives the input back if the room has gone.
    pub(super) fn send(&self, input: Input) -> Option<Input> {
        self.inputs.send(input).err().map(|unsent| unsent.0)
    }

    /// Waits for space. If the room has gone, `line` is answered as someone without a seat.
    pub(super) async fn post(&self, line: &Outbox, request: Request, body_bytes: usize) {
        let bytes = (body_bytes + ENTRY_BYTES).min(INBOX_BYTES) as u32;
        if let Ok(permit) = self.space.acquire_many(bytes).await {
            permit.forget();
        }
        let (pause, told) = self.is_metered.load(Ordering::Relaxed).then(oneshot::channel).unzip();
        if let Some(Input::Envelope { request, .. }) =
            self.send(Input::Envelope { line: line.clone(), request, bytes, pause })
        {
            return request.answer_unseated(line);
        }
        if let Some(told) = told
            && let Ok(pause) = told.await
            && !pause.is_zero()
        {
            tokio::time::sleep(pause).await;
        }
    }

    /// Has each sender wait for every envelope's cost, so that nobody can queue more than the logic may run.
    pub(super) fn meter(&self) {
        self.is_metered.store(true, Ordering::Relaxed);
    }

    pub(super) fn free(&self, bytes: usize) {
        self.space.add_permits(bytes);
    }

    /// Lets nobody wait for space any more.
    pub(super) fn close(&self) {
        self.space.close();
    }

    pub(super) fn note_laggard(&self, line: &Outbox) {
        let mut laggards = self.laggards.lock();
        if !laggards.contains(line) {
            laggards.retain(|laggard| !laggard.has_ended());
            laggards.push(line.clone());
        }
    }

    /// Returns when no reader who is keeping up needs more time.
    pub(super) async fn let_readers_catch_up(&self) {
        while self.has_laggards() {
            tokio::time::sleep(CATCH_UP_POLL).await;
        }
    }

    fn has_laggards(&self) -> bool {
        let mut laggards = self.laggards.lock();
        laggards.retain(Outbox::is_worth_waiting_for);
        !laggards.is_empty()
    }
}

/// A room in which a connection may have a seat. However the connection's task ends, the room is told.
pub(super) struct Stay {
    pub(super) room: Arc<Inbox>,
    line: Outbox,
}

impl Stay {
    pub(super) fn new(room: Arc<Inbox>, line: &Outbox) -> Self {
        Self { room, line: line.clone() }
    }

    pub(super) fn greet(&self, request: u16) {
        if self.room.send(Input::Greet { line: self.line.clone(), request }).is_some() {
            self.line.tell(&Refusal::NO_ROOM.of(request));
        }
    }

    /// Returns when nothing more will come from this room.
    pub(super) async fn leave(self) {
        let (done, left) = oneshot::channel();
        self.room.send(Input::Leave { line: self.line.clone(), why: Outcome::Closed, done: Some(done) });
        let _ = left.await;
    }
}

impl Drop for Stay {
    fn drop(&mut self) {
        let line = self.line.clone();
        self.room.send(match line.ending() {
            Some(Ending::Final(why)) => Input::Leave { line, why, done: None },
            _ => Input::Lose(line),
        });
    }
}
