//! Draining: no new work, and a deadline for what runs.

use std::time::Duration;

use muster_shared::{Outcome, Timestamp};
use tokio::sync::watch;

use crate::{app::App, http::Refusal};

/// Time for a balancer to notice `/readyz`, and send the retry elsewhere.
const RETRY_AFTER: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Serving,
    Until(Timestamp),
    /// The deadline has passed, and what was left is closed.
    Emptied(Timestamp),
}

#[derive(Default)]
pub(super) struct Drain(watch::Sender<Phase>);

impl Drain {
    pub(super) fn deadline(&self) -> Option<Timestamp> {
        match *self.0.borrow() {
            Phase::Serving => None,
            Phase::Until(deadline) | Phase::Emptied(deadline) => Some(deadline),
        }
    }
}

/// Refuses new sessions and joins while the service drains.
pub(crate) fn admit_new_work(app: &App) -> Result<(), Refusal> {
    if app.operations.drain.deadline().is_none() {
        return Ok(());
    }
    let detail = "the service is draining, and takes no new matches or joins; try again shortly";
    Err(Refusal::new(Outcome::Unavailable, detail).retry_after(RETRY_AFTER))
}
