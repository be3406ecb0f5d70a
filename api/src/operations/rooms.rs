//! Listing and closing rooms.

use std::sync::Arc;

use axum::{
    http::{StatusCode, Uri},
    response::IntoResponse,
};
use muster_shared::{
    Outcome, TenantId,
    http::{
        RoomFilter,
        operator::{RoomEntry, RoomEntryPage},
    },
    room::RoomId,
};

use super::{
    audit::{Action, uninterrupted},
    operator::Operator,
    paging,
};
use crate::{
    app::{App, State},
    http::{Id, Params, Refusal, Reply, json},
    rooms,
};

/// List rooms, those of absent servers too
#[utoipa::path(
    get, path = "/v1/ops/rooms", operation_id = "list_all_rooms", tag = "rooms",
    security(("operator_key" = [])),
    params(
        ("tenant" = Option<String>, Query, description = "Only this tenant"),
        ("limit" = Option<u32>, Query, minimum = 1, maximum = 200, description = "The most on one page; 50 if absent"),
        ("cursor" = Option<String>, Query, description = "The `next` of the page before"),
    ),
    responses((status = 200, description = "A page of rooms", body = RoomEntryPage)),
)]
pub(super) async fn page(app: State, operator: Operator, uri: Uri) -> Reply {
    let params = Params::parse(&uri, &["tenant", "limit", "cursor"])?;
    let (limit, cursor) = (paging::limit(&params)?, paging::place::<RoomId>(&params)?);
    let tenants = operator.tenants(&app, params.text("tenant"))?;
    let (unanswered, mut rooms) = (rooms::fleet::unheard(&app).await, Vec::new());
    for (tenant, after) in paging::tenants_from(tenants, cursor) {
        let found = rooms::discovery::search(
            &app,
            tenant.id,
            &RoomFilter::default(),
            after,
            limit + 1 - rooms.len(),
            None,
        );
        rooms.extend(found.into_iter().map(|room| RoomEntry { tenant: tenant.name.clone(), room }));
    }
    let next = paging::trim(&mut rooms, limit, |last| {
        format!("{}.{}", TenantId::of(&last.tenant), last.room.info.id)
    });
    Ok(json(StatusCode::OK, &RoomEntryPage { rooms, next, unanswered }))
}

/// Close a room
#[utoipa::path(
    delete, path = "/v1/ops/rooms/{id}", operation_id = "close_room", tag = "rooms",
    security(("operator_key" = [])),
    params(("id" = RoomId, Path, description = "The room")),
    responses((status = 204, description = "Its gateway or server has been told to close it")),
)]
pub(super) async fn close(app: State, operator: Operator, id: Result<Id<RoomId>, Refusal>) -> Reply {
    uninterrupted(async move {
        let mut action = Action::new(&operator, "close_room");
        let reply = close_one(&app, &operator, id, &mut action).await;
        action.conclude(&app, reply).await
    })
    .await
}

async fn close_one(
    app: &Arc<App>,
    operator: &Operator,
    id: Result<Id<RoomId>, Refusal>,
    action: &mut Action,
) -> Reply {
    let Id(id) = id?;
    action.upon(id);
    operator.require_write()?;
    let tenants = operator.tenants(app, None)?;
    let closed = rooms::close(app, tenants.iter().map(|tenant| tenant.id).collect(), id).await?;
    let tenant = tenants
        .iter()
        .find(|tenant| Some(tenant.id) == closed)
        .ok_or_else(|| Refusal::new(Outcome::NotFound, "there is no such room; /v1/ops/rooms lists them"))?;
    action.within(tenant);
    Ok(StatusCode::NO_CONTENT.into_response())
}
