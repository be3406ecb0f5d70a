//! Finding a room by its id, and closing it.

use std::sync::Arc;

use muster_shared::{TenantId, room::RoomId};
use serde::{Deserialize, Serialize};

use super::TOLD_WITHIN;
use crate::{
    app::App,
    fleet::{Call, Fleet, FleetError, NodeId},
    http::Refusal,
    rooms::close_here,
};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct HasRoom {
    tenant: TenantId,
    room: RoomId,
}

impl Call for HasRoom {
    const NAME: &str = "rooms.has";
    type Reply = bool;

    async fn serve(self, app: Arc<App>, _: NodeId) -> bool {
        app.rooms.registry.is_dedicated(self.tenant, self.room).is_some()
    }
}

/// Every node is asked only for a room that the atlas lacks, since its news may be on the way.
pub(super) async fn home(
    app: &Arc<App>,
    fleet: &Fleet,
    tenant: TenantId,
    room: RoomId,
) -> Result<Option<NodeId>, FleetError> {
    if app.rooms.registry.is_dedicated(tenant, room).is_some() {
        return Ok(Some(fleet.me()));
    }
    if let Some(node) = app.rooms.spread.atlas.home(tenant, room) {
        return Ok(Some(node));
    }
    let answers = fleet.gather(app, HasRoom { tenant, room }, TOLD_WITHIN).await;
    first(answers.into_iter().map(|(node, has)| has.map(|has| has.then_some(node))))
}

/// Its answer is the tenant whose room was closed.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CloseRoom {
    tenants: Vec<TenantId>,
    room: RoomId,
}

impl Call for CloseRoom {
    const NAME: &str = "rooms.close";
    type Reply = Option<TenantId>;

    async fn serve(self, app: Arc<App>, _: NodeId) -> Option<TenantId> {
        self.tenants.into_iter().find(|&tenant| close_here(&app, tenant, self.room))
    }
}

pub(in crate::rooms) async fn close(
    app: &Arc<App>,
    fleet: &Fleet,
    tenants: Vec<TenantId>,
    room: RoomId,
) -> Result<Option<TenantId>, Refusal> {
    fleet.check()?;
    let answers = fleet.gather(app, CloseRoom { tenants, room }, TOLD_WITHIN).await;
    Ok(first(answers.into_iter().map(|(_, closed)| closed))?)
}

/// It is `None` only if every node has said so.
fn first<T>(answers: impl Iterator<Item = Result<Option<T>, FleetError>>) -> Result<Option<T>, FleetError> {
    let mut verdict = Ok(None);
    for answer in answers {
        match answer {
            Ok(Some(_)) => return answer,
            Ok(None) => {}
            Err(_) => verdict = answer,
        }
    }
    verdict
}
