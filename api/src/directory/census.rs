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
    let mut all = app.store.sessions(now()).await?;
    all.retain(|session| session.host.session.tenant == tenant && Some(session.listing.id) > after);
    all.sort_by_key(|session| session.listing.id);
    all.truncate(limit);
    Ok(all)
}

/// The tenants that have sessions.
pub(crate) async fn census(app: &App) -> Result<BTreeMap<TenantId, Census>, Refusal> {
    let mut tenants = BTreeMap::<_, Census>::new();
    for session in app.store.sessions(now()).await? {
        let census = tenants.entry(session.host.session.tenant).or_default();
        census.sessions += 1;
        census.players += usize::from(session.listing.players);
    }
    Ok(tenants)
}
