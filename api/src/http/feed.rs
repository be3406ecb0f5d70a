//! Numbered events, as server-sent events or by long poll.

use std::time::Duration;

use axum::{
    http::{HeaderMap, StatusCode, Uri, header},
    response::{
        IntoResponse, Response,
        sse::{Event, KeepAlive, Sse},
    },
};
use futures_util::{StreamExt, stream};
use serde::Serialize;

use super::{Params, Refusal, Reply, json};

/// Well inside the 60 s after which proxies commonly cut a silent response, as is the longest wait.
const KEEP_ALIVE: Duration = Duration::from_secs(10);
const MAX_WAIT_SECONDS: u64 = 55;
const DEFAULT_WAIT_SECONDS: u64 = 25;

pub(crate) type Batch<E> = Vec<(u64, E)>;

/// One caller's events. A failure ends their stream.
pub(crate) trait Feed: Send + Sync + 'static {
    type Event: Serialize + Send + 'static;

    fn read(&self, after: u64) -> impl Future<Output = Result<Batch<Self::Event>, Refusal>> + Send;

    /// Completes once there may be something to read.
    fn wait(&self, after: u64) -> impl Future<Output = Result<(), Refusal>> + Send;
}

pub(crate) async fn deliver(
    feed: impl Feed,
    stopping: impl Future<Output = ()> + Send + 'static,
    uri: &Uri,
    headers: &HeaderMap,
) -> Reply {
    let params = Params::parse(uri, &["after", "wait"])?;
    let wait = params.number("wait", 0..=MAX_WAIT_SECONDS)?.unwrap_or(DEFAULT_WAIT_SECONDS);
    // A reconnecting client repeats its first URL, so the header is the newer of the two.
    let after = last_event_id(headers)?.or(params.number("after", 0..=u64::MAX)?).unwrap_or(0);
    let mut reader = Reader { feed, after };
    let queued = reader.read().await?;
    if wants_stream(headers) {
        Ok(event_stream(reader, queued, stopping))
    } else {
        long_poll(reader, queued, Duration::from_secs(wait), stopping).await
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

fn event_stream<F: Feed>(
    reader: Reader<F>,
    queued: Batch<F::Event>,
    stopping: impl Future<Output = ()> + Send + 'static,
) -> Response {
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
fn server_sent(number: u64, event: &impl Serialize) -> serde_json::Result<Event> {
    Ok(Event::default().id(number.to_string()).data(serde_json::to_string(event)?))
}

async fn long_poll<F: Feed>(
    mut reader: Reader<F>,
    mut batch: Batch<F::Event>,
    wait: Duration,
    stopping: impl Future<Output = ()>,
) -> Reply {
    #[derive(Serialize)]
    struct Polled<E> {
        events: Vec<E>,
        next: u64,
    }
    if batch.is_empty() && !wait.is_zero() {
        tokio::select! {
            next = reader.next() => batch = next?,
            () = tokio::time::sleep(wait) => {}
            () = stopping => {}
        }
    }
    let events = batch.into_iter().map(|(_, event)| event).collect();
    Ok(json(StatusCode::OK, &Polled { events, next: reader.after }))
}

/// A place in a feed.
struct Reader<F> {
    feed: F,
    after: u64,
}

impl<F: Feed> Reader<F> {
    async fn read(&mut self) -> Result<Batch<F::Event>, Refusal> {
        let batch = self.feed.read(self.after).await?;
        self.after = batch.last().map_or(self.after, |&(number, _)| number);
        Ok(batch)
    }

    /// Waits for at least one event. Cancelling it loses none.
    async fn next(&mut self) -> Result<Batch<F::Event>, Refusal> {
        loop {
            self.feed.wait(self.after).await?;
            let batch = self.read().await?;
            if !batch.is_empty() {
                return Ok(batch);
            }
        }
    }
}
