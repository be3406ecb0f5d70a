//! What a mediator must hear even if the link was down when it was said. Commands are idempotent, and a
//! write proves no delivery, so each is repeated on every connection for as long as it can matter.

use std::{collections::VecDeque, time::Duration};

use muster_shared::{
    AttemptId, Outcome, Timestamp,
    control::{self, Command, Cutoff},
    limits::{ATTEMPT_RANGE, GRANT},
};

/// Of each kind. Past it the oldest are forgotten early.
const MOST: usize = 100_000;

#[derive(Default)]
pub(super) struct Backlog {
    cuts: Recent<Cutoff>,
    endings: Recent<(AttemptId, Outcome)>,
}

impl Backlog {
    /// Keeps `command` if it is of a kind that the store cannot give again.
    pub(super) fn keep(&mut self, command: &Command, now: impl FnOnce() -> Timestamp) {
        match *command {
            Command::Cut(cutoff) => self.cuts.push(cutoff, now(), GRANT),
            Command::EndAttempt { attempt, outcome } => {
                self.endings.push((attempt, outcome), now(), *ATTEMPT_RANGE.end());
            }
            _ => {}
        }
    }

    pub(super) fn replay(&self, now: Timestamp, out: &mut Vec<u8>) {
        let endings =
            self.endings.live(now).map(|(attempt, outcome)| Command::EndAttempt { attempt, outcome });
        self.cuts
            .live(now)
            .map(Command::Cut)
            .chain(endings)
            .for_each(|command| control::encode(&command, out));
    }
}

/// Items with the times until which they are kept, oldest first.
struct Recent<T>(VecDeque<(Timestamp, T)>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T: Copy> Recent<T> {
    fn push(&mut self, item: T, now: Timestamp, kept: Duration) {
        while self.0.len() >= MOST || self.0.front().is_some_and(|&(until, _)| until <= now) {
            self.0.pop_front();
        }
        self.0.push_back((now + kept, item));
    }

    fn live(&self, now: Timestamp) -> impl Iterator<Item = T> {
        self.0.iter().filter(move |&&(until, _)| now < until).map(|&(_, item)| item)
    }
}
