//! How an attempt ended: the peers' reports, and the status that they add up to.

use axum::{body::Body, http::StatusCode, response::IntoResponse};
use muster_shared::{
    AttemptId, Outcome, Role,
    control::Command,
    http::{JoinStatus, OutcomeReport},
};

use crate::app::State;
use crate::{
    app::{App, now},
    http::{Id, Refusal, Reply, json, read_json},
    identity::Caller,
    store::{Store, StoreError},
};

pub(super) async fn status(app: State, caller: Caller, Id(id): Id<AttemptId>) -> Reply {
    Ok(json(StatusCode::OK, &own_attempt(&app, &caller, id).await?))
}

pub(super) async fn report(app: State, caller: Caller, Id(id): Id<AttemptId>, body: Body) -> Reply {
    let role = match caller {
        Caller::Host(_) => Role::Host,
        Caller::Client(_) => Role::Client,
        _ => return Err(Refusal::needs("the session's lease or the attempt's report token")),
    };
    own_attempt(&app, &caller, id).await?;
    let report: OutcomeReport = read_json(body).await?;
    let outcome = known(report.outcome)?;
    if let Some(settled) = app.store.report(id, role, report).await? {
        if !settled.late {
            app.operations.metrics.joins_ended.count(outcome);
        }
        if outcome != Outcome::Connected && (role == Role::Host || !settled.introduced) {
            app.link.send(&Command::EndAttempt { attempt: id, outcome });
        }
    }
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// Any misspelt word reads as `unknown`, and a misspelt `connected` must not pass for a failure.
fn known(outcome: Outcome) -> Result<Outcome, Refusal> {
    if outcome != Outcome::Unknown {
        return Ok(outcome);
    }
    let words: Vec<_> =
        Outcome::ALL.iter().filter(|&&word| word != outcome).map(|word| word.as_str()).collect();
    Err(Refusal::invalid(format!("`outcome` must be one of {}", words.join(", "))))
}

/// An attempt that is not the caller's own does not exist for them.
async fn own_attempt(app: &App, caller: &Caller, id: AttemptId) -> Result<JoinStatus, Refusal> {
    let (tenant, session) = match caller {
        Caller::Publisher(key) => (key.allow(crate::Scope::Join)?.id, None),
        Caller::Host(lease) => (lease.session.tenant, Some(lease.session.id)),
        Caller::Client(claims) if claims.attempt == id => (claims.tenant, None),
        Caller::Client(_) => return Err(StoreError::NoAttempt.into()),
        Caller::Player(..) => return Err(Refusal::needs("the report token, the lease or a publisher key")),
    };
    let status = app.store.status(tenant, id, now()).await?;
    if session.is_some_and(|session| session != status.session) {
        return Err(StoreError::NoAttempt.into());
    }
    Ok(status)
}
