//! Reading timelines.

use std::cmp::Reverse;

use ahash::AHashMap;
use axum::http::{StatusCode, Uri};
use muster_shared::{
    AttemptId, Outcome, SessionId, Subject, TenantId,
    http::operator::{Timeline, TimelinePage},
};

use super::{
    record::{Attempt, Refused},
    search::{Search, Within},
};
use crate::{
    app::{App, State},
    http::{Id, Params, Refusal, Reply, json},
    identity::subject_of,
    operations::{operator::Operator, paging},
};

/// Find recent joins
#[utoipa::path(
    get, path = "/v1/ops/joins", operation_id = "list_timelines", tag = "timelines",
    security(("operator_key" = [])),
    params(
        ("tenant" = Option<String>, Query, description = "Only this tenant"),
        ("session" = Option<SessionId>, Query, description = "Only joins of this session"),
        ("subject" = Option<Subject>, Query, description = "Only this player's"),
        ("user_id" = Option<String>, Query, max_length = 256, description = "The same, by the studio's id"),
        ("outcome" = Option<Outcome>, Query, description = "Only those that ended so"),
        ("limit" = Option<u32>, Query, minimum = 1, maximum = 200, description = "The most on one page; 50 if absent"),
        ("cursor" = Option<String>, Query, description = "The `next` of the page before"),
    ),
    responses((status = 200, description = "Timelines, newest first", body = TimelinePage)),
)]
pub(in crate::operations) async fn page(app: State, operator: Operator, uri: Uri) -> Reply {
    let params =
        Params::parse(&uri, &["tenant", "session", "subject", "user_id", "outcome", "limit", "cursor"])?;
    let (limit, before) = (paging::limit(&params)?, paging::before(&params)?);
    let search = Search {
        tenants: searched(&app, &operator, params.text("tenant"), params.text("user_id"))?,
        session: paging::parsed(&params, "session")?,
        subject: paging::parsed(&params, "subject")?,
        outcome: paging::parsed(&params, "outcome")?,
    };
    let timelines = &app.operations.timelines;
    // Both rings are read up to one number, or a join between the two readings would be skipped.
    let before = before.min(timelines.lock().last_number + 1);
    let mut found = search.newest::<Attempt>(timelines, before, limit + 1).await;
    found.extend(search.newest::<Refused>(timelines, before, limit + 1).await);
    found.sort_by_key(|&(number, _)| Reverse(number));
    let next = paging::trim(&mut found, limit, |(number, _)| number.to_string());
    let joins = found.into_iter().map(|(_, timeline)| timeline).collect();
    Ok(json(StatusCode::OK, &TimelinePage { joins, next }))
}

/// Read one join's timeline
#[utoipa::path(
    get, path = "/v1/ops/joins/{id}", operation_id = "get_timeline", tag = "timelines",
    security(("operator_key" = [])),
    params(("id" = AttemptId, Path, description = "The attempt")),
    responses((status = 200, description = "The timeline", body = Timeline)),
)]
pub(in crate::operations) async fn one(app: State, operator: Operator, Id(id): Id<AttemptId>) -> Reply {
    let search = Search { tenants: searched(&app, &operator, None, None)?, ..Search::default() };
    let timelines = &app.operations.timelines;
    let found = search.by_id::<Attempt>(timelines, id).or_else(|| search.by_id::<Refused>(timelines, id));
    let missing = "there is no such attempt, or it is no longer kept; api.records sets how many are";
    Ok(json(StatusCode::OK, &found.ok_or_else(|| Refusal::new(Outcome::NotFound, missing))?))
}

fn searched(
    app: &App,
    operator: &Operator,
    named: Option<&str>,
    user_id: Option<&str>,
) -> Result<AHashMap<TenantId, Within>, Refusal> {
    let mut tenants = AHashMap::new();
    for tenant in operator.tenants(app, named)? {
        let user = user_id.map(|id| subject_of(app, tenant.id, id)).transpose()?;
        tenants.insert(tenant.id, Within { name: tenant.name.clone(), user });
    }
    Ok(tenants)
}
