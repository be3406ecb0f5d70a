//! What anyone may ask: whether the service is alive and ready.

use axum::{http::StatusCode, response::Response};
use muster_shared::http::Readiness;

use crate::app::State;
use crate::http::{Refusal, Reply, json, respond};

pub(super) async fn health() -> Response {
    respond(StatusCode::OK, "application/json", r#"{"status":"ok"}"#)
}

pub(super) async fn readiness(app: State) -> Reply {
    let welcome = app.link.welcome().ok_or_else(Refusal::mediator_down)?;
    let (udp, observers) = (welcome.addresses.clone(), welcome.observers.clone());
    Ok(json(StatusCode::OK, &Readiness { udp, observers, backend: welcome.backend.clone() }))
}
