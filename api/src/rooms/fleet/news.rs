//! Each node tells the others how its rooms have changed, in numbered messages.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use ahash::{AHashMap, AHashSet};
use muster_shared::{Epoch, TenantId, room::RoomId};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::{Sighting, live};
use crate::{
    app::{App, now},
    fleet::{Call, Fleet, NodeId},
    operations::admit_new_work,
    rooms::{registry::Registry, servers},
};

const TICK: Duration = Duration::from_millis(100);
/// So often news goes out even if empty, which shows a loss. No more often is everything told again.
const TICKS_PER_BEAT: u32 = 5;
/// At most 128 KiB, with the longest names and labels.
const CHANGES_PER_MESSAGE: usize = 128;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Change {
    pub(super) tenant: TenantId,
    pub(super) id: RoomId,
    /// `None` if it has gone.
    pub(super) room: Option<Sighting>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RoomNews {
    pub(super) epoch: Epoch,
    pub(super) serial: u64,
    /// The messages from one that `begins` to one that `ends` hold all of the node's rooms.
    pub(super) begins: bool,
    pub(super) ends: bool,
    pub(super) changes: Vec<Change>,
}

impl Call for RoomNews {
    const NAME: &str = "rooms.news";
    const IN_ORDER: bool = true;
    type Reply = ();

    async fn serve(self, app: Arc<App>, from: NodeId) {
        if let (true, Some(fleet)) = (app.rooms.spread.atlas.hear(from, self), &app.fleet) {
            fleet.tell_others(&RetellRooms { node: Some(from) });
        }
    }
}

/// Asks one node, or all, to tell of every room again.
#[derive(Serialize, Deserialize)]
pub(crate) struct RetellRooms {
    node: Option<NodeId>,
}

impl Call for RetellRooms {
    const NAME: &str = "rooms.retell";
    const IN_ORDER: bool = true;
    type Reply = ();

    async fn serve(self, app: Arc<App>, _: NodeId) {
        if self.node.is_none() || self.node == app.fleet.as_ref().map(Fleet::me) {
            app.rooms.spread.teller.is_asked_for_all.store(true, Relaxed);
        }
    }
}

#[derive(Default)]
pub(super) struct Teller {
    told: Mutex<Told>,
    is_asked_for_all: AtomicBool,
}

#[derive(Default)]
struct Told {
    serial: u64,
    /// Each with the number of the last survey that found it.
    rooms: AHashMap<(TenantId, RoomId), (Sighting, u64)>,
    surveys: u64,
    /// Some node was given a state of these that no survey may ever see.
    glimpsed: AHashSet<(TenantId, RoomId)>,
}

impl Teller {
    /// A room as it is now, for an answer, and the number of the last news before that.
    pub(super) fn glimpse(&self, registry: &Registry, tenant: TenantId, id: RoomId) -> (u64, Change) {
        let mut told = self.told.lock();
        told.glimpsed.insert((tenant, id));
        let room = registry.room(tenant, id, now());
        let room =
            room.map(|(room, present)| Sighting { info: room.info, dedicated: room.dedicated, present });
        (told.serial, Change { tenant, id, room })
    }

    fn compose(&self, registry: &Registry, epoch: Epoch, all: bool, even_if_empty: bool) -> Vec<RoomNews> {
        let mut told = self.told.lock();
        let changes = told.survey(registry, all);
        let count = changes.len().div_ceil(CHANGES_PER_MESSAGE).max((all || even_if_empty).into());
        let mut changes = changes.into_iter();
        let message = |index| {
            told.serial += 1;
            let changes = changes.by_ref().take(CHANGES_PER_MESSAGE).collect();
            RoomNews {
                epoch,
                serial: told.serial,
                begins: all && index == 0,
                ends: all && index + 1 == count,
                changes,
            }
        };
        (0..count).map(message).collect()
    }
}

impl Told {
    /// Comparing finds every change, also a presence that has merely grown stale.
    fn survey(&mut self, registry: &Registry, all: bool) -> Vec<Change> {
        self.surveys += 1;
        let (survey, mut changed) = (self.surveys, std::mem::take(&mut self.glimpsed));
        registry.survey(now(), |tenant, info, dedicated, present| {
            match self.rooms.get_mut(&(tenant, info.id)) {
                Some((old, found)) if !all && old.info == *info && old.present == present => *found = survey,
                _ => {
                    self.rooms.insert(
                        (tenant, info.id),
                        (Sighting { info: info.clone(), dedicated, present }, survey),
                    );
                    changed.insert((tenant, info.id));
                }
            }
        });
        changed.extend(self.rooms.extract_if(|_, (_, found)| *found != survey).map(|(key, _)| key));
        let change = |key @ (tenant, id)| Change {
            tenant,
            id,
            room: self.rooms.get(&key).map(|(room, _)| room.clone()),
        };
        changed.into_iter().map(change).collect()
    }
}

pub(super) async fn run(app: &App, fleet: &Fleet) {
    let (spread, mut generations) = (&app.rooms.spread, fleet.generation());
    generations.mark_changed();
    for tick in (0..TICKS_PER_BEAT).cycle() {
        let is_fresh = generations.has_changed().unwrap_or(false);
        if is_fresh {
            spread.atlas.doubt(*generations.borrow_and_update());
            fleet.tell_others(&RetellRooms { node: None });
        }
        let all = is_fresh || (tick == 0 && spread.teller.is_asked_for_all.swap(false, Relaxed));
        for news in spread.teller.compose(&app.rooms.registry, fleet.epoch(), all, tick == 0) {
            fleet.tell_others(&news);
            spread.atlas.hear(fleet.me(), news);
        }
        if tick == 0 {
            tidy(app, fleet);
        }
        sleep(TICK).await;
    }
}

fn tidy(app: &App, fleet: &Fleet) {
    // A node whose API has restarted keeps its gateway's rooms, and tells of them again.
    let nodes = live(fleet);
    let is_listed = |node| node == fleet.me() || nodes.iter().any(|live| live.id == node);
    app.rooms.spread.atlas.tidy(now(), |node, epoch| !is_listed(node) && fleet.is_gone(node, epoch));
    app.rooms.spread.spares.expire();
    if admit_new_work(app).is_err() {
        servers::dismiss_idle(app);
    }
}
