//! The steps from a request's head to its route, in order.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    body::{Body, Bytes},
    http::{Request, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use hyper::body::{Body as _, Incoming};
use muster_edge::Pass;
use tower::ServiceExt;

use super::{
    Side, cors,
    counters::Cut,
    idempotency::Repeatable,
    rates::{Kind, Meter},
    verdict::Verdict,
};
use crate::{
    app::App,
    http::{Refusal, Reply, read_body},
    identity::Caller,
};

/// Answers one connection's requests.
pub(super) struct Front {
    pub(super) app: Arc<App>,
    pub(super) side: Side,
    pub(super) routes: Router,
    pub(super) pass: Arc<Pass>,
    pub(super) tls: bool,
}

impl Front {
    pub(super) async fn answer(&self, request: Request<Incoming>) -> Response {
        let (mut head, body) = request.into_parts();
        let (edge, settings) = (&self.app.edge, self.app.settings());
        let arrival =
            edge.proxies.arrival(settings.config.trust(), self.pass.peer(), self.tls, &head.headers);
        let origin = settings.edge.origins.allow(&head.headers).filter(|_| self.side == Side::Public);
        drop(settings);
        edge.counters.request(arrival.transport);
        head.extensions.insert(arrival);

        let meter = Meter { app: &self.app, source: arrival.source };
        // The body comes first, so that a credential cannot be revoked while its caller dawdles.
        let reply = match (self.receive(body).await, self.side) {
            (Err(refusal), _) => Err(refusal),
            (Ok(_), Side::Public) if cors::is_preflight(&head) => cors::preflight(origin.is_some()),
            (Ok(body), Side::Public) => self.public(head, body, meter).await,
            (Ok(body), Side::Operator) => self.operator(head, body, meter).await,
        };
        let mut response = reply.into_response();
        if let Some(origin) = origin {
            cors::share(response.headers_mut(), origin);
        }
        response
    }

    async fn receive(&self, body: Incoming) -> Result<Bytes, Refusal> {
        if body.is_end_stream() {
            return Ok(Bytes::new());
        }
        let seconds = self.app.settings().config.connections.body_seconds;
        let received = tokio::time::timeout(Duration::from_secs(seconds), read_body(Body::new(body))).await;
        received.unwrap_or_else(|_| {
            self.app.edge.counters.cut(Cut::SlowBody);
            let detail =
                format!("the body did not arrive in {seconds} s; check Content-Length, and send it all");
            Err(Refusal::invalid(detail).with_status(StatusCode::REQUEST_TIMEOUT))
        })
    }

    async fn public(&self, mut head: Parts, body: Bytes, meter: Meter<'_>) -> Reply {
        let Some(kind) = Kind::of(&head.method, head.uri.path()) else {
            return Ok(route(self.routes.clone(), head, body).await);
        };
        let verdict = Verdict::reach(&self.app, &head.headers).await;
        let caller = verdict.caller();
        if let Some(Caller::Publisher(_)) = caller {
            self.pass.vouch();
        }
        // A whole fleet's leases end with a restart, and each host needs its 401 to list its match again.
        let metered = !verdict.is_ended_lease();
        if metered {
            meter.admit(kind, caller, &body)?;
        }
        let repeatable = if caller.is_some() { Repeatable::of(&head, &body)? } else { None };
        head.extensions.insert(verdict);
        let answer = route(self.routes.clone(), head, body);
        let response = match repeatable {
            Some(repeatable) => Box::pin(repeatable.answer_once(&self.app, answer)).await?,
            None => answer.await,
        };
        if metered && response.status() == StatusCode::UNAUTHORIZED {
            meter.fail(Side::Public)?;
        }
        Ok(response)
    }

    /// An operator key may be one that a person chose, so past the limit no guess is even checked.
    async fn operator(&self, head: Parts, body: Bytes, meter: Meter<'_>) -> Reply {
        let guess = head.headers.contains_key(header::AUTHORIZATION);
        if guess {
            meter.check_failures(Side::Operator)?;
        }
        let response = route(self.routes.clone(), head, body).await;
        if guess && response.status() == StatusCode::UNAUTHORIZED {
            meter.fail(Side::Operator)?;
        }
        Ok(response)
    }
}

async fn route(routes: Router, head: Parts, body: Bytes) -> Response {
    let body = if body.is_empty() { Body::empty() } else { body.into() };
    let Ok(response) = routes.oneshot(Request::from_parts(head, body)).await;
    response
}
