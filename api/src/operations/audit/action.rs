//! An operator's action, from its request to its entry in the log.

use std::fmt::Display;

use muster_shared::http::operator::AuditEntry;

use crate::{
    app::{App, now},
    http::{Refusal, Reply},
    identity::Tenant,
    operations::operator::Operator,
};

pub(in crate::operations) struct Action(AuditEntry);

impl Action {
    pub(in crate::operations) fn new(operator: &Operator, word: &'static str) -> Self {
        Self(super::entry(operator.actor(), word))
    }

    pub(in crate::operations) fn within(&mut self, tenant: &Tenant) {
        self.0.tenant = Some(tenant.name.clone());
    }

    pub(in crate::operations) fn upon(&mut self, target: impl Display) {
        self.0.target = Some(target.to_string());
    }

    /// Logs the action, done or refused, before the operator is answered.
    pub(in crate::operations) async fn conclude<T>(
        self,
        app: &App,
        reply: Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let refused = reply.as_ref().err().map(Refusal::code);
        super::append_durably(app, AuditEntry { at_ms: now(), refused, ..self.0 }).await;
        reply
    }
}

/// Runs an action in a task of its own, so that hanging up cannot part it from its entry.
pub(in crate::operations) async fn uninterrupted(
    action: impl Future<Output = Reply> + Send + 'static,
) -> Reply {
    let stopped =
        |_| Refusal::new(muster_shared::Outcome::Unavailable, "the action was cut short; try again");
    tokio::spawn(action).await.map_err(stopped)?
}
