//! Draining: no new work, and a deadline for what runs.

mod leftovers;
pub(super) mod routes;
pub(super) mod standbys;

use std::time::Duration;

use muster_shared::{Outcome, Timestamp, http::operator::DrainStatus};
use tokio::{sync::watch, time::timeout};

use super::{audit::audit_service, overview::Load};
use crate::{
    app::{App, now},
    http::Refusal,
};

/// Time for a balancer to notice `/readyz`, and send the retry elsewhere.
const RETRY_AFTER: Duration = Duration::from_secs(5);
/// How often a drain reads the clock, which may be set, and sweeps up what slipped in as it began.
const TICK: Duration = Duration::from_secs(1);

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

    pub(super) async fn status(&self, app: &App, load: &Load) -> DrainStatus {
        let bridges = bridges(app).await;
        let (sessions, players) = load.total();
        let routes = load.mediator_sum("routes");
        let rooms = load.rooms.values().map(|census| census.rooms).sum();
        let done = match *self.0.borrow() {
            Phase::Serving => false,
            Phase::Until(_) => sessions == 0 && rooms == 0 && routes == Some(0) && bridges == Some(0),
            Phase::Emptied(_) => sessions == 0 && rooms == 0,
        };
        let deadline_at_ms = self.deadline();
        DrainStatus {
            draining: deadline_at_ms.is_some(),
            deadline_at_ms,
            sessions,
            players,
            rooms,
            routes,
            bridges,
            done,
        }
    }
}

/// `None` while the gateway is linked and does not answer. A peer that it bridges may use another node's mediator.
async fn bridges(app: &App) -> Option<u64> {
    let samples = app.gateway.stats().await;
    let open = samples.iter().filter(|sample| sample.name == "muster_gateway_bridge_connections");
    (!samples.is_empty() || app.gateway.welcome().is_none()).then(|| open.map(|sample| sample.value).sum())
}

/// `None` unless this node drains.
pub(crate) fn drain_deadline(app: &App) -> Option<Timestamp> {
    app.operations.drain.deadline()
}

/// Refuses new sessions and joins while the service drains.
pub(crate) fn admit_new_work(app: &App) -> Result<(), Refusal> {
    if app.operations.drain.deadline().is_none() {
        return Ok(());
    }
    let detail = "the service is draining, and takes no new matches or joins; try again shortly";
    Err(Refusal::new(Outcome::Unavailable, detail).retry_after(RETRY_AFTER))
}

/// Empties the service at each drain's deadline. Runs until it is dropped.
pub(super) async fn enforce(app: &App) {
    let mut phases = app.operations.drain.0.subscribe();
    loop {
        let phase = *phases.borrow_and_update();
        let wait = match phase {
            Phase::Serving => Duration::MAX,
            Phase::Until(deadline) if now() < deadline => TICK.min(deadline.since(now())),
            Phase::Until(_) | Phase::Emptied(_) => {
                if let Err(refusal) = empty(app, phase).await {
                    tracing::warn!(
                        error = refusal.detail(),
                        "cannot close the sessions at the drain's deadline"
                    );
                }
                TICK
            }
        };
        let _ = timeout(wait, phases.changed()).await;
    }
}

async fn empty(app: &App, phase: Phase) -> Result<(), Refusal> {
    let current = &app.operations.drain.0;
    let tenants: Vec<_> = app.settings().tenants.all().map(|tenant| tenant.id).collect();
    for &tenant in &tenants {
        if *current.borrow() != phase {
            return Ok(());
        }
        leftovers::close(app, tenant).await?;
    }
    let Phase::Until(deadline) = phase else { return Ok(()) };
    // Under the phase's lock, so that no match that follows a cancellation is cut.
    current.send_if_modified(|current| {
        let due = *current == phase;
        if due {
            tenants.iter().for_each(|&tenant| leftovers::cut(app, tenant));
            audit_service(app, "drain_deadline", None);
            *current = Phase::Emptied(deadline);
        }
        due
    });
    Ok(())
}
