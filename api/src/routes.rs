//! The routes of both listeners.

use std::sync::Arc;

use axum::{
    Extension, Router,
    body::Bytes,
    http::{Method, StatusCode},
    response::Response,
};
use muster_shared::Outcome;
use utoipa_axum::routes;

use crate::{
    app::{App, Routes},
    directory,
    edge::Side,
    http::{Refusal, openapi, respond},
    identity, lobby, operations, page, rooms, service,
};

pub(crate) fn of(side: Side) -> Router<Arc<App>> {
    let no_route = match side {
        Side::Public => {
            "no such route; routes begin with /v1/ and end without a slash, and /openapi.json lists them"
        }
        Side::Operator => "no such route; this is the operator listener, whose routes /openapi.json lists",
    };
    documented(features(side), side)
        .method_not_allowed_fallback(wrong_method)
        .fallback(move || async move { Refusal::new(Outcome::NotFound, no_route) })
}

fn features(side: Side) -> Routes {
    match side {
        Side::Public => service::routes()
            .merge(identity::routes())
            .merge(directory::routes())
            .merge(rooms::routes())
            .merge(lobby::routes()),
        Side::Operator => operations::routes().merge(page::routes()),
    }
}

/// Adds `/openapi.json`, which lists itself too.
fn documented(features: Routes, side: Side) -> Router<Arc<App>> {
    let (own_route, own_part) = Routes::new().routes(routes!(describe)).split_for_parts();
    let (router, generated) = features.split_for_parts();
    let document = openapi::document(generated.merge_from(own_part), side).to_string();
    router.merge(own_route.route_layer(Extension(Document(document.into()))))
}

#[derive(Clone)]
struct Document(Bytes);

/// This document
#[utoipa::path(
    get, path = "/openapi.json", operation_id = "openapi", tag = "service",
    responses((status = 200, description = "The listener's routes, as OpenAPI 3.1.", body = Object)),
)]
async fn describe(Extension(Document(document)): Extension<Document>) -> Response {
    respond(StatusCode::OK, "application/json", document)
}

async fn wrong_method(method: Method) -> Refusal {
    Refusal::invalid(format!("this route does not take {method}; the Allow header lists what it takes"))
        .with_status(StatusCode::METHOD_NOT_ALLOWED)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// A router tells its paths only to `Debug`.
    fn mounted(router: &Router<Arc<App>>) -> BTreeSet<String> {
        let text = format!("{router:?}");
        let quoted = text.split('"').skip(1).step_by(2);
        quoted.filter(|path| path.starts_with('/') && !path.contains("fallback")).map(Into::into).collect()
    }

    #[test]
    fn every_mounted_json_path_is_in_its_document() {
        for (side, files) in [(Side::Public, Routes::new()), (Side::Operator, page::routes())] {
            let mut expected = mounted(&files.into());
            assert!(expected.iter().all(|path| path == "/" || path.starts_with("/assets/")), "{expected:?}");
            expected.extend((side == Side::Operator).then(|| "/metrics".to_owned()));
            expected.extend(features(side).into_openapi().paths.paths.into_keys());
            assert_eq!(mounted(&features(side).into()), expected);
        }
    }
}
