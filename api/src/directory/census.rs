//! The directory as operators see it.

use std::collections::BTreeMap;

use muster_shared::{SessionId, TenantId};

use crate::{
    app::{App, now},
    http::Refusal,
    store::{Census, Session, Store},
};

/// A tenant's sessions in the order of their ids, hidden ones too.
pub(crate) async fn sessions_of(
    app: &App,
    tenant: TenantId,
    after: Option<SessionId>,
    limit: usize,
) -> Result<Vec<Session>, Refusal> {
    Ok(app.store.sessions_of(tenant, after, limit, now()).await?)
}

/// The tenants that have sessions.
pub(crate) async fn census(app: &App) -> Result<BTreeMap<TenantId, Census>, Refusal> {
    Ok(app.store.census(now()).await?)
}
