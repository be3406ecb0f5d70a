//! Running a whole HTTP request at another node.

mod stream;

use std::{net::IpAddr, sync::Arc, time::Duration};

use axum::{
    body::{Body, Bytes, to_bytes},
    http::{HeaderMap, HeaderName, HeaderValue, Request, StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use muster_edge::{Arrival, Transport};
use muster_shared::{Outcome, SessionId};
use serde::{Deserialize, Serialize};

use super::{Call, NodeId};
use crate::{
    app::App,
    directory::homes,
    edge::{self, Side},
    http::{Refusal, Reply},
};

/// All that a route reads.
const HEADERS: [&str; 5] = ["accept", "authorization", "idempotency-key", "if-match", "last-event-id"];
/// To the node that keeps an `Idempotency-Key`, and from there to a home.
const MOST_HOPS: u8 = 2;
const WITHIN: Duration = Duration::from_secs(5);
/// Above the longest long poll.
const EVENTS_WITHIN: Duration = Duration::from_secs(60);

/// How often a request has been forwarded.
#[derive(Clone, Copy)]
struct Hops(u8);

/// Runs a request at the node `to`, which may be this one. It is not metered or routed again there. A route
/// may call this with its own head and another body.
pub(crate) async fn forward(app: &Arc<App>, to: NodeId, head: &Parts, body: Bytes) -> Reply {
    forward_to_home(app, to, None, head, body).await?.ok_or_else(unreadable)
}

/// As [`forward`], but `None` if `to` is not the home of `session`.
pub(super) async fn forward_to_home(
    app: &Arc<App>,
    to: NodeId,
    session: Option<SessionId>,
    head: &Parts,
    body: Bytes,
) -> Result<Option<Response>, Refusal> {
    let request = Forwarded::of(head, &body, session)?;
    if !head.uri.path().ends_with("/events") {
        return ask(app, to, request, WITHIN).await?.map(|answer| answer.response()).transpose();
    }
    match ask(app, to, Poll(request.clone()), EVENTS_WITHIN).await? {
        Some(answer) if answer.continues => stream::follow(app, to, request, &answer).map(Some),
        answer => answer.map(|answer| answer.response()).transpose(),
    }
}

async fn ask<C: Call>(app: &Arc<App>, to: NodeId, call: C, within: Duration) -> Result<C::Reply, Refusal> {
    let fleet = app.fleet.as_ref().ok_or_else(unreadable)?;
    Ok(fleet.call(app, to, call, within).await?)
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Forwarded {
    operator: bool,
    method: String,
    target: String,
    headers: Vec<(String, String)>,
    /// In Base64.
    body: String,
    source: IpAddr,
    hops: u8,
    /// Only the home of this session is to answer.
    session: Option<SessionId>,
    /// It continues an event stream, and so waits for something to tell.
    resumes: bool,
}

/// A request for events, which may take long.
#[derive(Serialize, Deserialize)]
pub(crate) struct Poll(Forwarded);

#[derive(Serialize, Deserialize)]
pub(crate) struct Answer {
    status: u16,
    headers: Vec<(String, String)>,
    /// In Base64.
    body: String,
    /// The body is a part of an event stream that has not ended.
    continues: bool,
}

impl Call for Forwarded {
    const NAME: &str = "http.request";
    type Reply = Option<Answer>;

    /// Boxed, since a route may forward in turn.
    fn serve(self, app: Arc<App>, _: NodeId) -> impl Future<Output = Self::Reply> + Send {
        let answer: futures_util::future::BoxFuture<'static, _> = Box::pin(async move {
            let response = self.run(&app).await.transpose()?.into_response();
            Some(Answer::of(response, self.resumes).await)
        });
        answer
    }
}

impl Call for Poll {
    const NAME: &str = "http.poll";
    type Reply = Option<Answer>;

    async fn serve(self, app: Arc<App>, from: NodeId) -> Self::Reply {
        self.0.serve(app, from).await
    }
}

impl Forwarded {
    fn of(head: &Parts, body: &[u8], session: Option<SessionId>) -> Result<Self, Refusal> {
        let hops = head.extensions.get().map_or(0, |&Hops(hops)| hops) + 1;
        let arrival = head.extensions.get::<Arrival>().filter(|_| hops <= MOST_HOPS);
        Ok(Self {
            operator: head.extensions.get() == Some(&Side::Operator),
            method: head.method.to_string(),
            target: head.uri.path_and_query().map_or("/", |target| target.as_str()).to_owned(),
            headers: pairs(&head.headers).filter(|(name, _)| HEADERS.contains(&name.as_str())).collect(),
            body: BASE64_STANDARD.encode(body),
            source: arrival.ok_or_else(Refusal::moving)?.source,
            hops,
            session,
            resumes: false,
        })
    }

    async fn run(&self, app: &Arc<App>) -> Result<Option<Response>, Refusal> {
        let request = Request::builder().method(self.method.as_str()).uri(&self.target).body(());
        let (mut head, ()) = request.map_err(|_| unreadable())?.into_parts();
        head.headers = header_map(&self.headers);
        head.extensions.insert(Arrival { source: self.source, transport: Transport::Proxy });
        head.extensions.insert(if self.operator { Side::Operator } else { Side::Public });
        head.extensions.insert(Hops(self.hops));
        match self.session {
            Some(session) => homes::serve(app, session, head, decode(&self.body)?).await,
            None => edge::answer_here(app, head, decode(&self.body)?).await.map(Some),
        }
    }
}

impl Answer {
    async fn of(response: Response, resumes: bool) -> Self {
        let (head, body) = response.into_parts();
        let (body, continues) = if stream::is_stream(&head.headers) {
            stream::part(body, resumes).await
        } else {
            (to_bytes(body, usize::MAX).await.unwrap_or_default().into(), false)
        };
        let headers = pairs(&head.headers).filter(|(name, _)| name != "content-length").collect();
        Self { status: head.status.as_u16(), headers, body: BASE64_STANDARD.encode(body), continues }
    }

    fn response(&self) -> Reply {
        self.with_body(decode(&self.body)?.into())
    }

    fn with_body(&self, body: Body) -> Reply {
        let mut response = Response::new(body);
        *response.status_mut() = StatusCode::from_u16(self.status).map_err(|_| unreadable())?;
        *response.headers_mut() = header_map(&self.headers);
        Ok(response)
    }
}

fn pairs(headers: &HeaderMap) -> impl Iterator<Item = (String, String)> {
    headers.iter().map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()))
}

fn header_map(pairs: &[(String, String)]) -> HeaderMap {
    let header = |(name, value): &(String, String)| {
        Some((HeaderName::try_from(name).ok()?, HeaderValue::from_bytes(value.as_bytes()).ok()?))
    };
    pairs.iter().filter_map(header).collect()
}

fn decode(body: &str) -> Result<Bytes, Refusal> {
    BASE64_STANDARD.decode(body).map(Bytes::from).map_err(|_| unreadable())
}

fn unreadable() -> Refusal {
    Refusal::new(Outcome::Unavailable, "the request was lost between two nodes; send it again")
}
