//! The steps from a request's head to its route, in order.

use std::{
    net::IpAddr,
    sync::{Arc, Weak},
    time::Duration,
};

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
    idempotency::{self, Repeatable},
    overload,
    rates::{Kind, Meter},
    verdict::Verdict,
};
use crate::{
    app::App,
    fleet::{
        Fleet,
        routing::{self, Asked},
    },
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
        let is_new = overload::is_new_work(&head.method, head.uri.path());
        let _running = is_new.then(|| overload::admit_unless_overloaded(&self.app)).transpose()?;
        let verdict = Verdict::reach(&self.app, &head.headers).await;
        if let Some(Caller::Publisher(_)) = verdict.caller() {
            self.pass.vouch();
        }
        // Every lease ends with a restart, and each host needs its 401 to list its match again.
        let metered = !verdict.is_ended_lease();
        let response = if let Some(fleet) = &self.app.fleet {
            let caller = verdict.claimant(&self.app, &head.headers);
            meter.admit(kind, caller.as_ref(), &body)?;
            head.extensions.insert(verdict);
            self.dispatch(fleet, head, &body, caller.as_ref(), meter.source).await
        } else {
            if metered {
                meter.admit(kind, verdict.caller(), &body)?;
            }
            carry_out(&self.app, self.routes.clone(), verdict, head, body).await?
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
        let response = match &self.app.fleet {
            Some(fleet) if guess => self.dispatch(fleet, head, &body, None, meter.source).await,
            _ => route(self.routes.clone(), head, body).await,
        };
        if guess && response.status() == StatusCode::UNAUTHORIZED {
            meter.fail(Side::Operator)?;
        }
        Ok(response)
    }

    /// Boxed, so that a service that stands alone does not reserve room for it in each request.
    async fn dispatch(
        &self,
        fleet: &Fleet,
        mut head: Parts,
        body: &[u8],
        caller: Option<&Caller>,
        source: IpAddr,
    ) -> Response {
        head.extensions.insert(self.side);
        let asked = Asked { app: &self.app, fleet, head: &head, body, source, caller };
        Box::pin(routing::dispatch(asked)).await.into_response()
    }
}

/// Carries out a request of a fleet, which was metered and routed where it came in.
pub(crate) async fn answer_here(app: &App, mut head: Parts, body: Bytes) -> Reply {
    let side = head.extensions.get().copied().unwrap_or(Side::Public);
    let routes = app.edge.routes[side as usize].get().and_then(Weak::upgrade).ok_or_else(Refusal::moving)?;
    let routes = Arc::unwrap_or_clone(routes);
    if side == Side::Operator {
        return Ok(route(routes, head, body).await);
    }
    // One that came in at this node has its verdict, and has been let in already.
    let is_new =
        head.extensions.get::<Verdict>().is_none() && overload::is_new_work(&head.method, head.uri.path());
    let _running = is_new.then(|| overload::admit_unless_overloaded(app)).transpose()?;
    // A lease that was unknown here may have been adopted since.
    let verdict = match head.extensions.remove::<Verdict>().filter(|verdict| !verdict.is_ended_lease()) {
        Some(verdict) => verdict,
        None => Verdict::reach(app, &head.headers).await,
    };
    carry_out(app, routes, verdict, head, body).await
}

async fn carry_out(app: &App, routes: Router, verdict: Verdict, mut head: Parts, body: Bytes) -> Reply {
    let tenant = verdict.caller().map(Caller::tenant_id);
    let repeatable = if tenant.is_some() { Repeatable::of(&head, &body)? } else { None };
    head.extensions.insert(verdict);
    let Some((repeatable, tenant)) = repeatable.zip(tenant) else {
        return Ok(route(routes, head, body).await);
    };
    // The key is kept here, and must not be claimed again if the route forwards the request.
    head.headers.remove(&idempotency::KEY);
    Box::pin(repeatable.answer_once(app, tenant, route(routes, head, body))).await
}

async fn route(routes: Router, head: Parts, body: Bytes) -> Response {
    let body = if body.is_empty() { Body::empty() } else { body.into() };
    let Ok(response) = routes.oneshot(Request::from_parts(head, body)).await;
    response
}
