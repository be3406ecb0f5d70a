//! Which web pages may call the public listener.
//!
//! Credentials travel in `Authorization` and never in cookies, so no answer allows a browser's own.

use axum::{
    body::Body,
    http::{HeaderMap, HeaderValue, Method, StatusCode, header, request::Parts},
    response::Response,
};
use muster_shared::Outcome;
use reqwest::Url;

use crate::{ConfigError, http::Refusal};

const PREFLIGHT: [(header::HeaderName, &str); 3] = [
    (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, PUT, PATCH, DELETE"),
    (
        header::ACCESS_CONTROL_ALLOW_HEADERS,
        "Authorization, Content-Type, Idempotency-Key, If-Match, Last-Event-ID, Cache-Control",
    ),
    // The most that Chromium honours.
    (header::ACCESS_CONTROL_MAX_AGE, "7200"),
];
const EXPOSED: &str = "Retry-After, ETag, Idempotent-Replayed";
const ANY: &str = "*";

/// The allowed origins, spelt as browsers send them.
pub(super) struct Origins(Vec<String>);

impl Origins {
    pub(super) fn new(listed: &[String]) -> Result<Self, ConfigError> {
        let read = |text: &String| {
            origin(text.trim()).ok_or_else(|| {
                let problem = format!(
                    "{text:?} is no origin; write one like \"https://play.example.com\", with no path and no \
                     wildcard, or \"*\" alone for every page"
                );
                ConfigError::new("api.cors_origins", problem)
            })
        };
        listed.iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    /// The request's origin, if it is allowed.
    pub(super) fn allow(&self, headers: &HeaderMap) -> Option<HeaderValue> {
        let origin = headers.get(header::ORIGIN)?;
        let listed = |allowed: &String| allowed == ANY || allowed.as_bytes() == origin.as_bytes();
        self.0.iter().any(listed).then(|| origin.clone())
    }
}

fn origin(text: &str) -> Option<String> {
    if text == ANY {
        return Some(ANY.into());
    }
    let url = Url::parse(text).ok()?;
    let (host, port) = (url.host_str()?, url.port().map(|port| format!(":{port}")).unwrap_or_default());
    let bare = matches!(url.path(), "" | "/") && url.query().is_none() && url.username().is_empty();
    (bare && !host.contains('*')).then(|| format!("{}://{host}{port}", url.scheme()))
}

pub(super) fn is_preflight(request: &Parts) -> bool {
    request.method == Method::OPTIONS && request.headers.contains_key(header::ACCESS_CONTROL_REQUEST_METHOD)
}

pub(super) fn preflight(allowed: bool) -> Result<Response, Refusal> {
    if !allowed {
        let detail =
            "this page's origin may not call the API; have the operator add it to `api.cors_origins`";
        return Err(Refusal::new(Outcome::Forbidden, detail));
    }
    let mut response = Response::new(Body::empty());
    *response.status_mut() = StatusCode::NO_CONTENT;
    response.headers_mut().extend(PREFLIGHT.map(|(name, value)| (name, HeaderValue::from_static(value))));
    Ok(response)
}

/// Lets the page at `origin` read an answer.
pub(super) fn share(headers: &mut HeaderMap, origin: HeaderValue) {
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(EXPOSED));
    headers.append(header::VARY, HeaderValue::from_static("Origin"));
}
