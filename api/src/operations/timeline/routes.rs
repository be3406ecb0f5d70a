//! Reading timelines.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use axum::http::{StatusCode, Uri};
use muster_shared::{
    AttemptId, Outcome, SessionId, Subject, TenantId,
    http::operator::{Timeline, TimelinePage},
};
use serde::{Deserialize, Serialize};

use super::{
    record::{Attempt, Refused},
    search::{Search, Within},
};
use crate::{
    app::{App, State},
    fleet::{Call, NodeId},
    http::{Id, Params, Refusal, Reply, json},
    identity::subject_of,
    operations::{
        nodes::{Answers, ask_all},
        operator::Operator,
        paging,
    },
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
    let Answers { replies, unanswered } =
        ask_all(&app, ListTimelines { search, before, most: limit + 1 }).await;
    let mut found: Vec<_> = replies.into_iter().flat_map(|(_, found)| found).collect();
    found.sort_by_key(|&(number, _)| Reverse(number));
    let next = paging::trim(&mut found, limit, |(number, _)| number.to_string());
    let joins = found.into_iter().map(|(_, timeline)| timeline).collect();
    Ok(json(StatusCode::OK, &TimelinePage { joins, next, unanswered }))
}

/// One node's newest timelines that are numbered below `before`, with their numbers.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ListTimelines {
    search: Search,
    before: u64,
    most: usize,
}

impl Call for ListTimelines {
    const NAME: &str = "ops.joins";
    type Reply = Option<Vec<(u64, Timeline)>>;

    async fn serve(self, app: Arc<App>, _: NodeId) -> Self::Reply {
        let timelines = &app.operations.timelines;
        // Both rings are read up to one number, or a join between the two readings would be skipped.
        let before = self.before.min(timelines.lock().last_number + 1);
        let mut found = self.search.newest::<Attempt>(timelines, before, self.most).await;
        found.extend(self.search.newest::<Refused>(timelines, before, self.most).await);
        found.sort_by_key(|&(number, _)| Reverse(number));
        found.truncate(self.most);
        Some(found)
    }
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
    let answers = ask_all(&app, FindTimeline { search, id }).await;
    let found = answers.replies.iter().find_map(|(_, found)| found.first());
    let missing = "there is no such attempt, or it is no longer kept; api.records sets how many are";
    Ok(json(StatusCode::OK, found.ok_or_else(|| answers.missing(missing))?))
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FindTimeline {
    search: Search,
    id: AttemptId,
}

impl Call for FindTimeline {
    const NAME: &str = "ops.join";
    /// One or none.
    type Reply = Option<Vec<Timeline>>;

    async fn serve(self, app: Arc<App>, _: NodeId) -> Self::Reply {
        let (Self { search, id }, timelines) = (self, &app.operations.timelines);
        let found = search.by_id::<Attempt>(timelines, id).or_else(|| search.by_id::<Refused>(timelines, id));
        Some(found.into_iter().collect())
    }
}

fn searched(
    app: &App,
    operator: &Operator,
    named: Option<&str>,
    user_id: Option<&str>,
) -> Result<BTreeMap<TenantId, Within>, Refusal> {
    let mut tenants = BTreeMap::new();
    for tenant in operator.tenants(app, named)? {
        let user = user_id.map(|id| subject_of(app, tenant.id, id)).transpose()?;
        tenants.insert(tenant.id, Within { name: tenant.name.clone(), user });
    }
    Ok(tenants)
}
