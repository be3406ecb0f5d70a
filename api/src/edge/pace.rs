//! What a connection is waiting for, and how long it may.
//!
//! Hyper has one time-out, for a request's head and the idle time before it together, and none for writes.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use axum::body::{Body, Bytes};
use hyper::body::{Frame, SizeHint};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::{ConnectionsConfig, counters::Cut};

#[derive(Clone, Copy)]
enum Phase {
    Head(Instant),
    /// A route has the request. An event stream may stay here for good.
    Answering,
    Idle(Instant),
}

struct State {
    phase: Phase,
    stalled_since: Option<Instant>,
}

/// Only the connection's own task takes the lock.
pub(super) struct Pace(Mutex<State>);

impl Pace {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::new(State { phase: Phase::Head(Instant::now()), stalled_since: None })))
    }

    pub(super) fn heard(&self) {
        let phase = &mut self.0.lock().phase;
        if let Phase::Idle(_) = phase {
            *phase = Phase::Head(Instant::now());
        }
    }

    /// Notes whether a write has to wait for the caller to read.
    pub(super) fn wrote<T>(&self, result: Poll<T>) -> Poll<T> {
        let since = &mut self.0.lock().stalled_since;
        *since = result.is_pending().then(|| since.unwrap_or_else(Instant::now));
        result
    }

    pub(super) fn answer(self: &Arc<Self>) -> Answering {
        self.0.lock().phase = Phase::Answering;
        Answering(self.clone())
    }

    pub(super) fn deadline(&self, config: &ConnectionsConfig) -> Option<(Instant, Cut)> {
        let state = self.0.lock();
        let (since, seconds, cut) = match (state.stalled_since, state.phase) {
            (Some(since), _) => (since, config.stall_seconds, Cut::Stalled),
            (None, Phase::Head(since)) => (since, config.head_seconds, Cut::SlowHead),
            (None, Phase::Idle(since)) => (since, config.idle_seconds, Cut::Idle),
            (None, Phase::Answering) => return None,
        };
        Some((since + Duration::from_secs(seconds), cut))
    }
}

/// Lives from a request's head to the end of its answer's body.
pub(super) struct Answering(Arc<Pace>);

impl Answering {
    pub(super) fn until_end_of(self, body: Body) -> PacedBody {
        PacedBody { body, _answering: self }
    }
}

impl Drop for Answering {
    fn drop(&mut self) {
        self.0.0.lock().phase = Phase::Idle(Instant::now());
    }
}

pub(super) struct PacedBody {
    body: Body,
    _answering: Answering,
}

impl hyper::body::Body for PacedBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.body).poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
