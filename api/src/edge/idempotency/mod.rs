//! `Idempotency-Key`: a request that creates something is carried out once, however often it is sent.

mod ledger;

use axum::{
    body::{Bytes, to_bytes},
    http::{HeaderName, HeaderValue, Method, StatusCode, header, request::Parts},
    response::Response,
};
use muster_shared::{Outcome, TenantId};
use ring::digest::{Context, SHA256};

pub(super) use self::ledger::Ledger;
use self::ledger::{Answer, Claim, Digest, Turn};
use super::rates::Kind;
use crate::{
    app::App,
    http::{Refusal, Reply},
    identity::bearer,
};

pub(crate) const KEY_BYTES: usize = 255;
pub(super) static KEY: HeaderName = HeaderName::from_static("idempotency-key");
static REPLAYED: HeaderName = HeaderName::from_static("idempotent-replayed");

/// Whether a route heeds the header.
pub(crate) fn applies(method: &Method, path: &str) -> bool {
    matches!(Kind::of(method, path), Some(Kind::Join | Kind::Registration))
}

/// Names a request's key together with its credential, if its route heeds the key.
pub(crate) fn fingerprint(head: &Parts) -> Option<[u8; 32]> {
    Repeatable::of(head, &[]).ok().flatten().map(|repeatable| repeatable.key)
}

/// A request that has a key.
pub(super) struct Repeatable {
    /// Covers the credential, since the answer holds secrets that are for its holder alone.
    key: Digest,
    request: Digest,
}

impl Repeatable {
    pub(super) fn of(head: &Parts, body: &[u8]) -> Result<Option<Self>, Refusal> {
        let mut values = head.headers.get_all(&KEY).iter().map(HeaderValue::as_bytes);
        let Some(key) = values.next().filter(|_| applies(&head.method, head.uri.path())) else {
            return Ok(None);
        };
        let well_formed = (1..=KEY_BYTES).contains(&key.len()) && key.iter().all(u8::is_ascii_graphic);
        if !well_formed || values.next().is_some() {
            return Err(Refusal::invalid(format!(
                "send one Idempotency-Key of 1 to {KEY_BYTES} ASCII characters without spaces, such as a UUID"
            )));
        }
        let (method, path) = (head.method.as_str().as_bytes(), head.uri.path().as_bytes());
        let condition = head.headers.get(header::IF_MATCH).map_or(&[][..], HeaderValue::as_bytes);
        let credential = bearer(&head.headers)?.as_bytes();
        Ok(Some(Self { key: digest(&[credential, key]), request: digest(&[method, path, condition, body]) }))
    }

    pub(super) async fn answer_once(
        self,
        app: &App,
        tenant: TenantId,
        route: impl Future<Output = Response> + Send + 'static,
    ) -> Reply {
        loop {
            let claim =
                app.edge.ledger.claim(tenant, self.key, self.request, &app.settings().config.idempotency);
            match claim {
                // In a task of its own, the request is finished even if its caller hangs up.
                Claim::First(turn) => {
                    return tokio::spawn(carry_out(turn, route)).await.map_err(|_| broken())?;
                }
                Claim::Running(mut done) => drop(done.changed().await),
                Claim::Answered(answer) => {
                    app.edge.counters.replay();
                    let mut response = response(Answer::clone(&answer));
                    response.headers_mut().insert(&REPLAYED, HeaderValue::from_static("true"));
                    return Ok(response);
                }
                Claim::Mismatch => {
                    let detail = "this Idempotency-Key was used for another request; give each its own key";
                    return Err(Refusal::new(Outcome::Conflict, detail));
                }
                Claim::Full => {
                    let detail = "too many requests are running (`api.idempotency.max_keys`); try again";
                    return Err(Refusal::new(Outcome::Overloaded, detail));
                }
            }
        }
    }
}

async fn carry_out(turn: Turn, route: impl Future<Output = Response>) -> Reply {
    let first = route.await;
    // These invite another try, which must not meet them again.
    if first.status().is_server_error() || first.status() == StatusCode::TOO_MANY_REQUESTS {
        return Ok(first);
    }
    let (head, body) = first.into_parts();
    // Copied, so that the spare room of the route's buffer is not kept too.
    let body = Bytes::copy_from_slice(&to_bytes(body, usize::MAX).await.map_err(|_| broken())?);
    let answer = Answer { status: head.status, headers: head.headers, body };
    turn.keep(answer.clone());
    Ok(response(answer))
}

fn response(answer: Answer) -> Response {
    let mut response = Response::new(answer.body.into());
    (*response.status_mut(), *response.headers_mut()) = (answer.status, answer.headers);
    response
}

fn broken() -> Refusal {
    Refusal::new(Outcome::Unavailable, "the request was interrupted; send it again")
}

fn digest(parts: &[&[u8]]) -> Digest {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(&part.len().to_be_bytes());
        context.update(part);
    }
    *context.finish().as_ref().first_chunk().expect("SHA-256 gives 32 bytes")
}
