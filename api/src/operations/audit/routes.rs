//! Reading the audit log.

use axum::http::{StatusCode, Uri};
use muster_shared::{
    TenantId,
    http::operator::{AuditEntry, AuditPage},
};

use crate::{
    app::State,
    http::{Params, Reply, json},
    operations::{operator::Operator, paging},
};

/// Read the audit log
#[utoipa::path(
    get, path = "/v1/ops/audit", operation_id = "list_audit", tag = "audit", security(("operator_key" = [])),
    params(
        ("tenant" = Option<String>, Query, description = "Only this tenant"),
        ("limit" = Option<u32>, Query, minimum = 1, maximum = 200, description = "The most on one page; 50 if absent"),
        ("cursor" = Option<String>, Query, description = "The `next` of the page before"),
    ),
    responses((status = 200, description = "Entries, newest first", body = AuditPage)),
)]
pub(in crate::operations) async fn page(app: State, operator: Operator, uri: Uri) -> Reply {
    let params = Params::parse(&uri, &["tenant", "limit", "cursor"])?;
    let (limit, before) = (paging::limit(&params)?, paging::before(&params)?);
    let only = params.text("tenant").map(|name| operator.tenant(&app, name)).transpose()?.map(|t| t.id);
    let own = operator.actor();
    let filter = move |entry: &AuditEntry| {
        let visible = match entry.tenant.as_deref().map(TenantId::of) {
            Some(tenant) => operator.reaches(tenant) && only.is_none_or(|only| only == tenant),
            None => only.is_none() && (!operator.is_scoped() || entry.actor == own),
        };
        visible && entry.number < before
    };
    let mut entries = app.operations.audit.read(Box::new(filter), limit + 1).await?;
    let next = paging::trim(&mut entries, limit, |last| last.number.to_string());
    Ok(json(StatusCode::OK, &AuditPage { entries, next }))
}
