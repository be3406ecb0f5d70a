//! The routes of both listeners.

use std::sync::Arc;

use axum::{
    Router,
    http::{Method, StatusCode},
    routing::get,
};
use muster_shared::Outcome;

use crate::{
    app::{App, Routes},
    directory,
    http::Refusal,
    identity, operations, page, service,
};

pub(crate) fn public() -> Router<Arc<App>> {
    let routes = Routes::new()
        .route("/healthz", get(service::health))
        .route("/readyz", get(service::readiness))
        .merge(identity::routes())
        .merge(directory::routes());
    with_fallbacks(routes.into(), "no such route; routes begin with /v1/ and end without a slash")
}

pub(crate) fn operator() -> Router<Arc<App>> {
    let routes = operations::routes().merge(page::routes());
    with_fallbacks(routes.into(), "no such route; this is the operator listener, which serves /metrics")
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
