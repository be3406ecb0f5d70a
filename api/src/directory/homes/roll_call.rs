//! After a lapse of its heartbeat, a node asks the others which of its sessions they have adopted. The store
//! would say so too, unless it has lost the adopters' records.

use std::{
    sync::{Arc, atomic::Ordering::SeqCst},
    time::Duration,
};

use muster_shared::SessionId;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::{finding::ASK_WITHIN, upkeep::TICK};
use crate::{
    app::App,
    fleet::{Call, Fleet, FleetError, NodeId},
};

/// Keeps a message near 100 KB.
const PER_MESSAGE: usize = 2048;
const RETRY_AFTER: Duration = Duration::from_millis(500);

/// Runs until it is dropped.
pub(super) async fn run(app: &Arc<App>, fleet: &Fleet) {
    let cleared = &app.directory.homes.cleared_lapses;
    loop {
        sleep(TICK).await;
        let lapses = fleet.lapses();
        if cleared.load(SeqCst) != lapses && fleet.knows_all_nodes() {
            match ask_all(app, fleet).await {
                Ok(()) => cleared.store(lapses, SeqCst),
                Err(_) => sleep(RETRY_AFTER).await,
            }
        }
    }
}

async fn ask_all(app: &Arc<App>, fleet: &Fleet) -> Result<(), FleetError> {
    let homes = &app.directory.homes;
    let own: Vec<_> = homes.tenures.lock().keys().copied().collect();
    for sessions in own.chunks(PER_MESSAGE) {
        for (_, held) in fleet.gather(app, RollCall { sessions: sessions.to_vec() }, ASK_WITHIN).await {
            for (id, term) in held? {
                if let Some(tenure) = homes.tenure(id) {
                    tenure.yield_to(app, term).await;
                }
            }
        }
    }
    Ok(())
}

/// Asks a node which of these sessions it has too, and in which term.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RollCall {
    sessions: Vec<SessionId>,
}

impl Call for RollCall {
    const NAME: &str = "sessions.roll_call";
    type Reply = Vec<(SessionId, u32)>;

    async fn serve(self, app: Arc<App>, from: NodeId) -> Self::Reply {
        let mut held = Vec::new();
        if app.fleet.as_ref().is_some_and(|fleet| fleet.me() != from) {
            for tenure in self.sessions.into_iter().filter_map(|id| app.directory.homes.tenure(id)) {
                held.push((tenure.key.id, tenure.written.lock().await.term));
            }
        }
        held
    }
}
