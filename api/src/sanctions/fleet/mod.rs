//! Revocations and sanctions in a fleet. Every node keeps them all, on its disk too; the store is where nodes
//! that were never up together meet. A node admits nobody until it has caught up.

mod catch_up;
mod item;
mod news;

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::Duration,
};

use ahash::AHashMap;
use muster_shared::{Outcome, Timestamp};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, watch},
    time::timeout,
};

pub(crate) use self::{
    catch_up::Published,
    item::Item,
    news::{News, confirm},
};
use crate::{
    app::{App, now},
    fleet::Fleet,
    http::Refusal,
};

/// How long a request waits for the catching up, which usually takes milliseconds, before it is refused.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Spread {
    /// What the store or some node has yet to confirm, by its key.
    outbox: Mutex<AHashMap<String, Item>>,
    posted: Notify,
    /// The store's generation in which it was given all that this node knows.
    published: Mutex<Option<u64>>,
    /// The one in which this node learned all that the others know.
    caught_up: watch::Sender<Option<u64>>,
    last_admission_ms: AtomicU64,
}

impl Spread {
    fn is_current(&self, fleet: &Fleet) -> bool {
        *self.caught_up.borrow() == Some(*fleet.store_generation().borrow())
    }
}

/// Tells the store and the other nodes, and goes on trying until they have it.
pub(super) fn post(app: &App, item: Item) {
    if app.fleet.is_some() {
        let spread = &app.sanctions.spread;
        spread
            .outbox
            .lock()
            .entry(item.key())
            .and_modify(|known| *known = known.merged(item))
            .or_insert(item);
        spread.posted.notify_one();
    }
}

/// Refuses while the fleet may know of a revocation, a ban or a closure that this node does not.
pub(crate) fn check_current(app: &App) -> Result<(), Refusal> {
    let Some(fleet) = &app.fleet else { return Ok(()) };
    fleet.check()?;
    if app.sanctions.spread.is_current(fleet) {
        return Ok(());
    }
    Err(Refusal::new(
        Outcome::Unavailable,
        "this node is catching up on the fleet's revocations; try again shortly",
    ))
}

/// As [`check_current`], for one who is about to be let in. It must come before their standing is read.
pub(crate) fn note_admission(app: &App) -> Result<(), Refusal> {
    if app.fleet.is_some() {
        check_current(app)?;
        app.sanctions.spread.last_admission_ms.fetch_max(now().0, SeqCst);
    }
    Ok(())
}

/// Nobody was let in here after this time.
pub(crate) fn last_admission(app: &App) -> Timestamp {
    Timestamp(app.sanctions.spread.last_admission_ms.load(SeqCst))
}

/// Spares a request the refusal of [`check_current`] if a short wait can.
pub(crate) async fn await_current(app: &App) {
    let spread = &app.sanctions.spread;
    let Some(fleet) = app.fleet.as_ref().filter(|fleet| !spread.is_current(fleet) && fleet.check().is_ok())
    else {
        return;
    };
    let mut progress = spread.caught_up.subscribe();
    let caught_up = async { while !spread.is_current(fleet) && progress.changed().await.is_ok() {} };
    let _ = timeout(PATIENCE, caught_up).await;
}

pub(super) async fn run(app: &Arc<App>) {
    if let Some(fleet) = &app.fleet {
        tokio::join!(catch_up::run(app, fleet), news::run(app, fleet));
    }
}
