//! Errors, as RFC 9457 problem documents.

use std::{borrow::Cow, time::Duration};

use axum::{
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use muster_shared::{Outcome, http::Problem, lobby};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Relayed", into = "Relayed")]
pub(crate) struct Refusal {
    status: StatusCode,
    code: Outcome,
    detail: Cow<'static, str>,
    retry_after: Duration,
}

impl Refusal {
    pub(crate) fn new(code: Outcome, detail: impl Into<Cow<'static, str>>) -> Self {
        let status = match code {
            Outcome::InvalidRequest => StatusCode::BAD_REQUEST,
            Outcome::Unauthorized => StatusCode::UNAUTHORIZED,
            Outcome::Forbidden | Outcome::HostRejected | Outcome::Banned | Outcome::Revoked => {
                StatusCode::FORBIDDEN
            }
            Outcome::NotFound => StatusCode::NOT_FOUND,
            Outcome::Incompatible
            | Outcome::Full
            | Outcome::HostUnreachable
            | Outcome::Closed
            | Outcome::Replaced
            | Outcome::Conflict => StatusCode::CONFLICT,
            Outcome::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Outcome::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self { status, code, detail: detail.into(), retry_after: Duration::from_secs(1) }
    }

    pub(crate) fn invalid(detail: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Outcome::InvalidRequest, detail)
    }

    /// The one answer to every credential that does not work, so that the reasons cannot be told apart.
    pub(crate) fn bad_credential() -> Self {
        Self::new(Outcome::Unauthorized, "the credential is unknown, expired or revoked; get a new one")
    }

    /// For a valid credential of another kind than `needed`.
    pub(crate) fn needs(needed: &str) -> Self {
        Self::new(Outcome::Forbidden, format!("this credential may not do that; use {needed}"))
    }

    pub(crate) fn mediator_down() -> Self {
        Self::new(Outcome::Unavailable, "the API cannot reach its mediator; try again shortly")
    }

    pub(crate) fn moving() -> Self {
        Self::new(
            Outcome::Unavailable,
            "the fleet is moving what this request needs to another node; try again shortly",
        )
    }

    pub(crate) fn retry_after(self, retry_after: Duration) -> Self {
        Self { retry_after, ..self }
    }

    pub(crate) fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// As the lobby tells it, to the request `id`.
    pub(crate) fn into_message(self, id: Option<u64>) -> lobby::Response {
        let waiting_helps =
            matches!(self.code, Outcome::RateLimited | Outcome::Unavailable | Outcome::Overloaded);
        let retry_after_ms = waiting_helps.then(|| self.retry_after.as_micros().div_ceil(1000) as u64);
        lobby::Response::Error { id, code: self.code, detail: printable(&self.detail), retry_after_ms }
    }

    pub(crate) fn detail(&self) -> &str {
        &self.detail
    }

    pub(crate) fn code(&self) -> Outcome {
        self.code
    }
}

/// A refusal on its way between a fleet's nodes.
#[derive(Serialize, Deserialize)]
struct Relayed {
    status: u16,
    code: Outcome,
    detail: Cow<'static, str>,
    retry_after_ms: u64,
}

impl From<Refusal> for Relayed {
    fn from(Refusal { status, code, detail, retry_after }: Refusal) -> Self {
        Self { status: status.as_u16(), code, detail, retry_after_ms: retry_after.as_millis() as u64 }
    }
}

impl From<Relayed> for Refusal {
    fn from(Relayed { status, code, detail, retry_after_ms }: Relayed) -> Self {
        let status = StatusCode::from_u16(status).unwrap_or(StatusCode::SERVICE_UNAVAILABLE);
        Self { status, code, detail, retry_after: Duration::from_millis(retry_after_ms) }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self { status, code, detail, retry_after } = self;
        let title = status.canonical_reason().unwrap_or_default().to_owned();
        let problem = Problem { title, status: status.as_u16(), code, detail: printable(&detail) };
        let mut response = super::respond(status, "application/problem+json", super::encode(&problem));
        let headers = response.headers_mut();
        if status == StatusCode::UNAUTHORIZED {
            headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        } else if matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
            headers.insert(header::RETRY_AFTER, (retry_after.as_secs_f64().ceil() as u64).into());
        }
        response
    }
}

/// A detail may quote the request, and clients print it.
fn printable(detail: &str) -> String {
    let mut text = String::with_capacity(detail.len());
    detail.chars().for_each(|c| if c.is_control() { text.extend(c.escape_default()) } else { text.push(c) });
    text
}
