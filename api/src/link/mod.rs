//! The control link to the mediator, as the routes use it. Commands are encoded straight into one buffer,
//! which the connection's task writes out whole, so batches grow with the load by themselves.

mod backlog;
mod connection;

use std::{sync::Arc, time::Duration};

use ahash::AHashMap;
use muster_shared::{
    AttemptId, Outcome,
    control::{self, AttemptGrant, Command, Cutoff, Sample, Welcome},
    http::Mediator,
};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, oneshot},
    time::{Instant, timeout},
};

use self::backlog::Backlog;
pub(crate) use self::connection::maintain;
use crate::{app::now, setup::Settings};

/// A healthy mediator answers within a millisecond; this allows for a machine that is swamped.
const ANSWER_WITHIN: Duration = Duration::from_secs(2);
/// Some 20,000 attempts. A mediator that is this far behind is reconnected to and told everything afresh.
const OUTBOX_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(crate) struct Link {
    state: Mutex<State>,
    writer: Notify,
}

#[derive(Default)]
struct State {
    /// Outlives its connection, so that hosts can renew while the mediator restarts.
    welcome: Option<Arc<Welcome>>,
    connection: Option<Connection>,
    backlog: Backlog,
}

/// Dropping this fails everyone who waits for an answer.
#[derive(Default)]
struct Connection {
    outbox: Vec<u8>,
    opening: AHashMap<AttemptId, Opening>,
    scrapes: Vec<oneshot::Sender<Vec<Sample>>>,
}

struct Opening {
    deadline: Instant,
    answer: oneshot::Sender<Result<(), Outcome>>,
}

impl Link {
    /// The mediator's greeting, while the link is up.
    pub(crate) fn welcome(&self) -> Option<Arc<Welcome>> {
        let state = self.state.lock();
        state.connection.as_ref().and_then(|_| state.welcome.clone())
    }

    /// Where the mediator was last known to listen.
    pub(crate) fn last_addresses(&self) -> Mediator {
        self.state.lock().welcome.as_deref().map(addresses).unwrap_or_default()
    }

    /// Sends a command if the link is up. Lost grants, terms, cuts and endings are made good by the resync,
    /// and a presence whose revocation is lost expires by itself.
    pub(crate) fn send(&self, command: &Command) {
        self.send_and(command, |_| ());
    }

    /// Ends the attempts and routes that match: now, or as soon as the mediator is back.
    pub(crate) fn cut(&self, cutoff: Cutoff) {
        self.send(&Command::Cut(cutoff));
    }

    /// Opens an attempt, and waits until the mediator has it.
    pub(crate) async fn open_attempt(&self, grant: AttemptGrant) -> Result<(), Outcome> {
        let (attempt, deadline) = (grant.attempt, Instant::now() + ANSWER_WITHIN);
        let (answer, answered) = oneshot::channel();
        self.send_and(&Command::OpenAttempt(grant), |connection| {
            connection.opening.insert(attempt, Opening { deadline, answer });
        });
        answered.await.unwrap_or(Err(Outcome::Unavailable))
    }

    /// The mediator's metrics, or none if it does not answer.
    pub(crate) async fn stats(&self) -> Vec<Sample> {
        let (answer, answered) = oneshot::channel();
        self.send_and(&Command::QueryStats, |connection| connection.scrapes.push(answer));
        timeout(ANSWER_WITHIN, answered).await.ok().and_then(Result::ok).unwrap_or_default()
    }

    /// Fails the attempts that the mediator has left unanswered for too long.
    pub(crate) fn give_up_overdue(&self, now: Instant) {
        self.connected(|connection| {
            connection.opening.retain(|_, opening| now < opening.deadline);
            connection.scrapes.retain(|scrape| !scrape.is_closed());
        });
    }

    fn send_and(&self, command: &Command, expect_answer: impl FnOnce(&mut Connection)) {
        let mut state = self.state.lock();
        state.backlog.keep(command, now);
        let Some(connection) = &mut state.connection else { return };
        let was_empty = connection.outbox.is_empty();
        control::encode(command, &mut connection.outbox);
        expect_answer(connection);
        if connection.outbox.len() > OUTBOX_BYTES {
            state.connection = None;
        }
        drop(state);
        if was_empty {
            self.writer.notify_one();
        }
    }

    /// Puts the link up. Returns the backlog, which must be written before anything that is sent from now on.
    fn open(&self, welcome: Welcome) -> Vec<u8> {
        let (mut state, mut replay) = (self.state.lock(), Vec::new());
        state.welcome = Some(Arc::new(welcome));
        state.connection = Some(Connection::default());
        state.backlog.replay(now(), &mut replay);
        replay
    }

    fn close(&self) {
        let mut state = self.state.lock();
        state.connection = None;
        state.backlog.link_lost(now());
    }

    fn connected<T>(&self, act: impl FnOnce(&mut Connection) -> T) -> Option<T> {
        self.state.lock().connection.as_mut().map(act)
    }

    fn answer_opening(&self, attempt: AttemptId, answer: Result<(), Outcome>) {
        if let Some(opening) = self.connected(|connection| connection.opening.remove(&attempt)).flatten() {
            // The player may have hung up meanwhile; the attempt then expires unused.
            let _ = opening.answer.send(answer);
        }
    }

    fn answer_scrapes(&self, samples: &[Sample]) {
        for scrape in self.connected(|connection| std::mem::take(&mut connection.scrapes)).unwrap_or_default()
        {
            let _ = scrape.send(samples.to_vec());
        }
    }
}

/// What the mediator is told of the tenants, on each connection and after each reload.
pub(crate) fn terms(settings: &Settings) -> impl Iterator<Item = Command> {
    settings.tenants.all().map(|tenant| Command::SetTerms { tenant: tenant.id, terms: tenant.relay })
}

/// Where peers reach the mediator that sent `welcome`.
pub(crate) fn addresses(welcome: &Welcome) -> Mediator {
    Mediator {
        addresses: welcome.addresses.clone(),
        observers: welcome.observers.clone(),
        bridges: Vec::new(),
    }
}
