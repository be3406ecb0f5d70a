//! A host's events, as server-sent events or by long poll.

use std::{sync::Arc, time::Duration};

use axum::{
    http::{HeaderMap, StatusCode, Uri, header},
    response::{
        IntoResponse, Response,
        sse::{Event, KeepAlive, Sse},
    },
};
use futures_util::{StreamExt, stream};
use muster_shared::{
    SessionId,
    http::{HostEvent, HostEvents},
};

use crate::{
    app::{App, State, now},
    http::{Id, Params, Refusal, Reply, json},
    identity::Caller,
    operations::{Happening, note},
    store::{Access, Store, StoreError},
};

/// Well inside the 60 s after which proxies commonly cut a silent response, as is the longest wait.
const KEEP_ALIVE: Duration = Duration::from_secs(10);
const MAX_WAIT_SECONDS: u64 = 55;
const DEFAULT_WAIT_SECONDS: u64 = 25;

type Batch = Vec<(u64, HostEvent)>;

/// Receive a host's events, as server-sent events or by long poll
#[utoipa::path(
    get, path = "/v1/sessions/{id}/events", operation_id = "session_events", tag = "sessions",
    params(
        ("id" = SessionId, Path, description = "The session"),
        ("after" = Option<u64>, Query, description = "The number of the last event seen; 0 if absent"),
        ("wait" = Option<u64>, Query, maximum = 55, description = "How many seconds a poll waits; 25 if absent"),
        ("Last-Event-ID" = Option<u64>, Header, nullable = false, description = "Overrides `after`"),
    ),
    responses((status = 200, description = "The events", content((HostEvents = "application/json"), (String = "text/event-stream")))),
    security(("lease" = [])),
)]
pub(super) async fn deliver(
    app: State,
    caller: Caller,
    Id(id): Id<SessionId>,
    uri: Uri,
    headers: HeaderMap,
) -> Reply {
    let lease = caller.host_of(id)?.into();
    let params = Params::parse(&uri, &["after", "wait"])?;
    let wait = params.number("wait", 0..=MAX_WAIT_SECONDS)?.unwrap_or(DEFAULT_WAIT_SECONDS);
    // A reconnecting client repeats its first URL, so the header is the newer of the two.
    let after = last_event_id(&headers)?.or(params.number("after", 0..=u64::MAX)?).unwrap_or(0);
    let mut reader = Reader { app: app.0, lease, after };
    let queued = reader.read().await?;
    if wants_stream(&headers) {
        Ok(event_stream(reader, queued))
    } else {
        long_poll(reader, queued, Duration::from_secs(wait)).await
    }
}

fn last_event_id(headers: &HeaderMap) -> Result<Option<u64>, Refusal> {
    let Some(value) = headers.get("last-event-id").filter(|value| !value.is_empty()) else { return Ok(None) };
    let number = value.to_str().ok().and_then(|text| text.parse().ok());
    number.map(Some).ok_or_else(|| Refusal::invalid("Last-Event-ID must be an event's id, a whole number"))
}

fn wants_stream(headers: &HeaderMap) -> bool {
    let values = headers.get_all(header::ACCEPT).iter().filter_map(|value| value.to_str().ok());
    values
        .flat_map(|value| value.split([',', ';']))
        .any(|kind| kind.trim().eq_ignore_ascii_case("text/event-stream"))
}

fn event_stream(reader: Reader, queued: Batch) -> Response {
    let stopping = reader.app.stopping();
    let later = stream::unfold(reader, |mut reader| async move { Some((reader.next().await.ok()?, reader)) });
    let events = stream::iter(queued)
        .chain(later.flat_map(stream::iter))
        .map(|(number, event)| server_sent(number, &event));
    // Some proxies and clients hold the headers back until the body begins.
    let opened = stream::iter([Ok(Event::default().comment("open"))]);
    let body =
        Sse::new(opened.chain(events).take_until(stopping)).keep_alive(KeepAlive::new().interval(KEEP_ALIVE));
    ([("cache-control", "no-store"), ("x-accel-buffering", "no")], body).into_response()
}

/// `Event::json_data` would search each of the JSON's many small pieces for line breaks.
fn server_sent(number: u64, event: &HostEvent) -> serde_json::Result<Event> {
    Ok(Event::default().id(number.to_string()).data(serde_json::to_string(event)?))
}

async fn long_poll(mut reader: Reader, mut batch: Batch, wait: Duration) -> Reply {
    if batch.is_empty() && !wait.is_zero() {
        let stopping = reader.app.stopping();
        tokio::select! {
            next = reader.next() => batch = next?,
            () = tokio::time::sleep(wait) => {}
            () = stopping => {}
        }
    }
    let events = batch.into_iter().map(|(_, event)| event).collect();
    Ok(json(StatusCode::OK, &HostEvents { events, next: reader.after }))
}

/// A place in one session's events.
struct Reader {
    app: Arc<App>,
    lease: Access,
    after: u64,
}

impl Reader {
    async fn read(&mut self) -> Result<Batch, StoreError> {
        let batch = self.app.store.events(self.lease, self.after, now()).await?;
        self.after = batch.last().map_or(self.after, |&(number, _)| number);
        for (_, event) in &batch {
            if let HostEvent::Attempt(offer) = event {
                note(&self.app, Happening::OfferRead(offer.meeting.attempt));
            }
        }
        Ok(batch)
    }

    /// Waits for at least one event. Cancelling it loses none.
    async fn next(&mut self) -> Result<Batch, StoreError> {
        loop {
            self.app.store.await_event(self.lease, self.after, now()).await?;
            let batch = self.read().await?;
            if !batch.is_empty() {
                return Ok(batch);
            }
        }
    }
}
