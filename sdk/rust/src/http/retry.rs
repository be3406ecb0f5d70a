//! When to ask again.

#![expect(clippy::disallowed_methods, reason = "a driver")]

use std::time::{Duration, Instant};

use muster_shared::Outcome;

use crate::Error;

const TRIES: usize = 3;
/// A player is waiting, so a longer `Retry-After` is the game's to deal with.
const PATIENCE: Duration = Duration::from_secs(5);

/// Waits longer after each failure, no less than the service asked, and never in step with other peers.
pub(crate) struct Backoff(Duration);

impl Backoff {
    const FIRST: Duration = Duration::from_millis(200);
    const LONGEST: Duration = Duration::from_secs(4);

    pub(crate) fn new() -> Self {
        Self(Self::FIRST)
    }

    pub(crate) async fn wait(&mut self, error: Option<&Error>) {
        let asked = error.and_then(Error::retry_after).unwrap_or_default();
        tokio::time::sleep(asked.saturating_add(self.0.mul_f64(rand::random_range(0.5..1.0)))).await;
        self.0 = (self.0 * 2).min(Self::LONGEST);
    }
}

/// Repeats a call whose answer was lost, or which the service asked to have again shortly.
pub(super) async fn briefly<T, F>(call: impl Fn() -> F) -> Result<T, Error>
where
    F: Future<Output = Result<T, Error>>,
{
    let (started, mut backoff) = (Instant::now(), Backoff::new());
    for _ in 1..TRIES {
        match call().await {
            Err(error) if is_worth_repeating(&error, started.elapsed()) => backoff.wait(Some(&error)).await,
            result => return result,
        }
    }
    call().await
}

fn is_worth_repeating(error: &Error, spent: Duration) -> bool {
    let passing = error.is_passing() || error.outcome() == Outcome::Conflict;
    let invited = passing && error.retry_after().is_some();
    (error.unanswered || invited) && spent.saturating_add(error.retry_after().unwrap_or_default()) <= PATIENCE
}

/// Names one request across its repeats.
pub(super) fn idempotency_key() -> String {
    format!("{:032x}", rand::random::<u128>())
}
