//! The operator's page: fixed files, which hold no data and ask for the key.

use axum::{
    http::{HeaderValue, StatusCode, header},
    response::Response,
    routing::get,
};

use crate::{app::Routes, http::respond};

/// Only the page's own files run, and Trusted Types make the browser refuse any text given as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types 'none'";

const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! asset {
    ($name:literal, $kind:expr) => {
        (concat!("/assets/", $name), $kind, include_str!(concat!("assets/", $name)))
    };
}

/// Each file's path, media type and text.
const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("index.html")),
    asset!("icon.svg", "image/svg+xml"),
    asset!("page.css", "text/css; charset=utf-8"),
    asset!("breakdown.js", SCRIPT),
    asset!("dom.js", SCRIPT),
    asset!("format.js", SCRIPT),
    asset!("joins.js", SCRIPT),
    asset!("main.js", SCRIPT),
    asset!("nodes.js", SCRIPT),
    asset!("pager.js", SCRIPT),
    asset!("rates.js", SCRIPT),
    asset!("service.js", SCRIPT),
    asset!("sessions.js", SCRIPT),
    asset!("timeline.js", SCRIPT),
];

pub(crate) fn routes() -> Routes {
    FILES.iter().fold(Routes::new(), |routes, &(path, kind, text)| {
        routes.route(path, get(move || async move { file(kind, text) }))
    })
}

fn file(kind: &'static str, text: &'static str) -> Response {
    let mut response = respond(StatusCode::OK, kind, text);
    response.headers_mut().extend([
        (header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY)),
        (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
        (header::REFERRER_POLICY, HeaderValue::from_static("no-referrer")),
    ]);
    response
}
