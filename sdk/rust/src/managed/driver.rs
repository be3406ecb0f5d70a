//! Runs a session on the SDK's socket and thread.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::{Duration, Instant},
};

use muster_shared::limits::PROBED_DATAGRAM_BYTES;
use parking_lot::Mutex;
use tokio::{sync::Notify, time::sleep_until};

use super::{Socket, inbox::Inbox};
use crate::{
    Decision,
    session::{Admit, Session},
};

/// How long to sleep when the node has no deadline.
const IDLE: Duration = Duration::from_secs(3600);

pub(super) struct Driver {
    state: Mutex<State>,
    pub(super) socket: Socket,
    pub(super) inbox: Inbox,
    /// Wakes [`Driver::attend`] for an earlier deadline or a question to the game.
    alarm: Notify,
}

struct State {
    session: Session,
    alarm_at: Instant,
}

impl Driver {
    pub(super) fn new(socket: Socket, session: Session) -> Self {
        let state = Mutex::new(State { session, alarm_at: Instant::now() });
        Self { state, socket, inbox: Inbox::new(), alarm: Notify::new() }
    }

    /// Acts on the session, then sends and delivers all that came of it. Any thread may call this.
    pub(super) fn act<T>(&self, act: impl FnOnce(&mut Session, Instant) -> T) -> T {
        let State { session, alarm_at } = &mut *self.state.lock();
        let now = Instant::now();
        let result = act(session, now);
        session.settle(now);
        std::iter::from_fn(|| session.node.poll_transmit()).for_each(|transmit| self.socket.send(&transmit));
        session.events.drain(..).for_each(|event| self.inbox.push(event));
        let deadline = if session.asks.is_empty() { session.node.next_deadline() } else { Some(now) };
        if let Some(deadline) = deadline.filter(|deadline| deadline < alarm_at) {
            *alarm_at = deadline;
            self.alarm.notify_one();
        }
        result
    }

    pub(super) async fn run(self: Arc<Self>, admit: Admit) {
        tokio::join!(self.read_socket(), self.read_news(), self.attend(admit));
    }

    async fn read_socket(&self) {
        // One byte more than the largest, so that a truncated datagram cannot pass for a whole one.
        let mut buffer = vec![0; PROBED_DATAGRAM_BYTES + 1];
        loop {
            let (length, from) = self.socket.receive(&mut buffer).await;
            self.act(|session, now| session.node.receive(now, from, &buffer[..length]));
        }
    }

    async fn read_news(&self) {
        let news = self.act(|session, _| session.upkeep.news.clone());
        while let Ok((at, news)) = news.recv_async().await {
            self.act(|session, _| session.hear(at, news));
        }
    }

    /// Keeps the node's timers, and asks the game with no lock held, so that its callback may use the SDK.
    async fn attend(&self, mut admit: Admit) {
        loop {
            self.act(|session, now| session.node.advance(now));
            while let Some(applicant) = self.act(|session, _| session.asks.pop_front()) {
                let decision =
                    catch_unwind(AssertUnwindSafe(|| admit(&applicant))).unwrap_or(Decision::Reject);
                self.act(|session, now| session.node.decide(now, &applicant, decision));
            }
            let alarm_at = self.set_alarm();
            tokio::select! {
                () = sleep_until(alarm_at.into()) => {}
                () = self.alarm.notified() => {}
            }
        }
    }

    fn set_alarm(&self) -> Instant {
        let State { session, alarm_at } = &mut *self.state.lock();
        let now = Instant::now();
        *alarm_at =
            if session.asks.is_empty() { session.node.next_deadline().unwrap_or(now + IDLE) } else { now };
        *alarm_at
    }
}
