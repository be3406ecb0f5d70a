//! One endpoint's undelivered events, and their delivery.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use muster_shared::{Timestamp, control::Sample};
use parking_lot::Mutex;
use reqwest::{Response, StatusCode, header};
use tokio::{
    sync::{Notify, Semaphore},
    task::JoinSet,
};

use super::{Endpoint, event::Event};
use crate::{
    app::{App, now},
    identity::{Tenant, sample},
    outbound::{Failure, Message, read_body},
};

const REQUESTS_AT_ONCE: usize = 16;
const ANSWER_WITHIN: Duration = Duration::from_secs(15);
const ANSWER_BYTES: usize = 4096;
const LONGEST_WAIT: Duration = Duration::from_secs(600);

/// Outlives reloads: each try looks up the endpoint's settings afresh.
pub(super) struct Queue {
    tenant: String,
    pub(super) name: String,
    arrived: Mutex<Vec<(Event, Timestamp)>>,
    arrival: Notify,
    /// An event that waits to be tried again holds none, so it delays no other.
    requests: Semaphore,
    failing: AtomicBool,
    pending: AtomicU64,
    delivered: AtomicU64,
    retried: AtomicU64,
    overflowed: AtomicU64,
    abandoned: AtomicU64,
}

enum Try {
    Delivered,
    Again(Duration),
    Abandoned,
}

impl Queue {
    pub(super) fn new(tenant: &Tenant, endpoint: &Endpoint) -> Self {
        Self {
            tenant: tenant.name.clone(),
            name: endpoint.config.name.clone(),
            arrived: Mutex::default(),
            arrival: Notify::new(),
            requests: Semaphore::new(REQUESTS_AT_ONCE),
            failing: AtomicBool::new(false),
            pending: 0.into(),
            delivered: 0.into(),
            retried: 0.into(),
            overflowed: 0.into(),
            abandoned: 0.into(),
        }
    }

    pub(super) fn push(&self, event: Event, max_pending: u32) {
        let mut arrived = self.arrived.lock();
        if self.pending.load(Relaxed) >= max_pending.into() {
            self.overflowed.fetch_add(1, Relaxed);
            return;
        }
        self.pending.fetch_add(1, Relaxed);
        arrived.push((event, now()));
        self.arrival.notify_one();
    }

    /// Delivers events until it is dropped.
    pub(super) async fn work(self: Arc<Self>, app: Arc<App>) {
        let mut deliveries = JoinSet::new();
        loop {
            tokio::select! {
                () = self.arrival.notified() => {}
                Some(_) = deliveries.join_next() => continue,
            }
            let arrived = std::mem::take(&mut *self.arrived.lock());
            for (event, at) in arrived {
                deliveries.spawn(self.clone().deliver(app.clone(), event, at));
            }
        }
    }

    async fn deliver(self: Arc<Self>, app: Arc<App>, event: Event, at: Timestamp) {
        let message = event.message(&self.tenant, at);
        let mut tries = 0;
        let ending = loop {
            tries += 1;
            let permit = self.requests.acquire().await;
            let Some(tenant) = app.settings().tenants.get(event.tenant) else { break &self.abandoned };
            // Boxed, so that an event which only waits does not carry a request's state.
            let result = Box::pin(self.try_once(&tenant, &message, tries)).await;
            drop((permit, tenant));
            match result {
                Try::Delivered => break &self.delivered,
                Try::Abandoned => break &self.abandoned,
                Try::Again(wait) => {
                    self.retried.fetch_add(1, Relaxed);
                    tokio::time::sleep(wait).await;
                }
            }
        };
        self.pending.fetch_sub(1, Relaxed);
        ending.fetch_add(1, Relaxed);
    }

    async fn try_once(&self, tenant: &Tenant, message: &Message, tries: u32) -> Try {
        let Some(endpoint) = self.endpoint_in(tenant) else { return Try::Abandoned };
        let request = endpoint.destination.post(message, &endpoint.keys).timeout(ANSWER_WITHIN);
        let (failure, asked) = match request.send().await {
            Ok(response) if response.status().is_success() => {
                // The status has settled it; the body is read only so that the connection can be used again.
                let _ = read_body(response, ANSWER_BYTES).await;
                self.log(endpoint, None);
                return Try::Delivered;
            }
            Ok(response) => (Failure::Status(response.status()), retry_after(&response)),
            Err(error) => (error.into(), None),
        };
        self.log(endpoint, Some(&failure));
        if tries >= endpoint.config.max_tries || matches!(failure, Failure::Status(StatusCode::GONE)) {
            return Try::Abandoned;
        }
        Try::Again(back_off(tries, asked, rand::random()))
    }

    pub(super) fn endpoint_in<'a>(&self, tenant: &'a Tenant) -> Option<&'a Endpoint> {
        tenant.webhooks.iter().find(|endpoint| endpoint.config.name == self.name)
    }

    /// Only a change between working and failing is logged, however many events there are.
    fn log(&self, endpoint: &Endpoint, failure: Option<&Failure>) {
        let (tenant, webhook, origin) = (&self.tenant, &self.name, &endpoint.destination);
        match (self.failing.swap(failure.is_some(), Relaxed), failure) {
            (false, Some(cause)) => {
                tracing::warn!(%tenant, %webhook, %origin, %cause, "a webhook is failing")
            }
            (true, None) => tracing::info!(%tenant, %webhook, %origin, "a webhook works again"),
            _ => {}
        }
    }

    pub(super) fn samples(&self) -> [Sample; 5] {
        let own = [("tenant", self.tenant.as_str()), ("webhook", self.name.as_str())];
        let plain = |name, help, value: &AtomicU64| sample(name, help, &own, value.load(Relaxed));
        let dropped = |reason, value: &AtomicU64| {
            let labels = [own[0], own[1], ("reason", reason)];
            sample("muster_api_webhook_dropped_total", "Events given up on.", &labels, value.load(Relaxed))
        };
        [
            plain("muster_api_webhook_pending", "Events that await delivery.", &self.pending),
            plain("muster_api_webhook_delivered_total", "Events that a webhook accepted.", &self.delivered),
            plain("muster_api_webhook_retried_total", "Failed tries that are to be repeated.", &self.retried),
            dropped("queue_full", &self.overflowed),
            dropped("undeliverable", &self.abandoned),
        ]
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    response.headers().get(header::RETRY_AFTER)?.to_str().ok()?.trim().parse().ok().map(Duration::from_secs)
}

/// The wait after `tries` failures. `jitter`, from 0 to 1, spreads out the events of one outage.
fn back_off(tries: u32, asked: Option<Duration>, jitter: f64) -> Duration {
    let full = Duration::from_secs(4_u64.saturating_pow(tries - 1)).min(LONGEST_WAIT);
    full.mul_f64((1.0 + jitter) / 2.0).max(asked.unwrap_or_default()).min(LONGEST_WAIT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_grow_to_a_limit_that_no_receiver_can_raise() {
        let waits = |jitter| [1, 2, 3, 6, 99].map(|tries| back_off(tries, None, jitter).as_millis());
        assert_eq!(waits(0.0), [500, 2000, 8000, 300_000, 300_000]);
        assert_eq!(waits(1.0), [1000, 4000, 16_000, 600_000, 600_000]);
        let asked = |seconds| back_off(1, Some(Duration::from_secs(seconds)), 1.0).as_secs();
        assert_eq!([0, 30, u64::MAX].map(asked), [1, 30, 600]);
    }
}
