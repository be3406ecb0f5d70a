//! The routes of both listeners, one module per feature.

mod browse;
mod events;
mod joins;
mod operator;
mod outcomes;
mod probes;
mod service;
mod sessions;
mod tokens;

use std::sync::Arc;

use axum::{
    Router,
    http::{Method, StatusCode},
    routing::{get, post},
};
use muster_shared::Outcome;

use crate::{app::App, http::Refusal};

type State = axum::extract::State<Arc<App>>;

pub(crate) fn public() -> Router<Arc<App>> {
    let routes = Router::new()
        .route("/healthz", get(service::health))
        .route("/readyz", get(service::readiness))
        .route("/v1/keys", get(service::keys))
        .route("/v1/tokens", post(tokens::issue))
        .route("/v1/sessions", post(sessions::register).get(browse::page))
        .route("/v1/sessions/{id}", get(browse::one).patch(sessions::update).delete(sessions::remove))
        .route("/v1/sessions/{id}/renew", post(sessions::renew))
        .route("/v1/sessions/{id}/events", get(events::deliver))
        .route("/v1/probes", post(probes::grant))
        .route("/v1/joins", post(joins::request))
        .route("/v1/joins/{id}", get(outcomes::status))
        .route("/v1/joins/{id}/outcome", post(outcomes::report));
    with_fallbacks(routes, "no such route; routes begin with /v1/ and end without a slash")
}

pub(crate) fn operator() -> Router<Arc<App>> {
    let routes = Router::new().route("/metrics", get(operator::metrics));
    with_fallbacks(routes, "no such route; this is the operator listener, which serves /metrics")
}

fn with_fallbacks(routes: Router<Arc<App>>, no_route: &'static str) -> Router<Arc<App>> {
    routes
        .method_not_allowed_fallback(wrong_method)
        .fallback(move || async move { Refusal::new(Outcome::NotFound, no_route) })
}

async fn wrong_method(method: Method) -> Refusal {
    Refusal::invalid(format!("this route does not take {method}; the Allow header lists what it takes"))
        .with_status(StatusCode::METHOD_NOT_ALLOWED)
}
