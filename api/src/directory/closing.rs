//! Ending sessions for others than their hosts.

use muster_shared::control::Command;

use crate::{
    app::{App, now},
    http::Refusal,
    operations::{Ending, Happening, note},
    store::{SessionKey, Store},
};

pub(crate) async fn close(app: &App, key: SessionKey, ending: Ending) -> Result<(), Refusal> {
    let session = app.store.remove(key, now()).await?;
    app.link.send(&Command::RevokePresence(session.host.presence.id));
    note(app, Happening::SessionEnded(&session, ending));
    Ok(())
}

/// Closes the sessions that a revoked player hosts, and returns how many there were.
pub(crate) async fn close_hosted_by(
    app: &App,
    tenant: muster_shared::TenantId,
    subject: muster_shared::Subject,
) -> Result<usize, Refusal> {
    let mut closed = 0;
    for session in app.store.sessions(now()).await? {
        if session.host.session.tenant == tenant && session.host.subject == Some(subject) {
            closed += usize::from(close(app, session.host.session, Ending::Revoked).await.is_ok());
        }
    }
    Ok(closed)
}
