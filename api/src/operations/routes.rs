//! The operator listener's routes.

use axum::http::{HeaderMap, StatusCode};
use muster_shared::Token;

use crate::app::State;
use crate::{
    http::{Refusal, Reply, respond},
    identity::bearer,
    operations::metrics::Exposition,
    store::Store,
};

pub(super) async fn metrics(app: State, headers: HeaderMap) -> Reply {
    if Token::new(bearer(&headers)?) != app.settings().operators.key {
        return Err(Refusal::bad_credential());
    }
    let mut samples = app.link.stats().await;
    let (sessions, attempts) = (app.store.session_count().await.ok(), app.store.attempt_count().await.ok());
    samples.extend(app.operations.metrics.samples(sessions, attempts, app.link.welcome().is_some()));
    let text = Exposition::new(samples).to_string();
    Ok(respond(StatusCode::OK, "text/plain; version=0.0.4; charset=utf-8", text))
}
