//! A listed host, which keeps its lease and presence and passes its offers on.

use std::{collections::HashMap, convert::Infallible, sync::Arc, time::Duration};

use futures_util::StreamExt;
use muster_sdk::http::Api;
use muster_shared::{
    AttemptId, Token,
    http::{HostEvent, Meeting, Registration},
};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use super::caller::Caller;
use crate::harness::Failure;

const RETRY: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(15);

pub(super) struct Host {
    pub(super) registration: Registration,
    lease: Mutex<Token>,
    offers: Mutex<HashMap<AttemptId, Meeting>>,
    offered: Notify,
    listed: Notify,
}

impl Host {
    pub(super) fn new(registration: Registration) -> Self {
        let lease = Mutex::new(registration.lease.clone());
        Self { registration, lease, offers: Mutex::default(), offered: Notify::new(), listed: Notify::new() }
    }

    pub(super) fn lease(&self) -> Token {
        self.lease.lock().clone()
    }

    /// What fails here shows in the joins that then fail.
    pub(super) async fn keep(self: Arc<Self>, api: Api, presence: Caller) {
        match tokio::join!(self.renew(&api), self.listen(&api), self.stay_present(presence)).0 {}
    }

    pub(super) async fn until_listed(&self) -> Result<(), Failure> {
        let cause = "a match was never listed; check that the mediator's UDP port can be reached";
        timeout(PATIENCE, self.listed.notified()).await.map_err(|_| Failure::timed_out(cause))
    }

    /// The host's side of `attempt`, which may come before or after the player's.
    pub(super) async fn offer(&self, attempt: AttemptId) -> Result<Meeting, Failure> {
        loop {
            let offered = self.offered.notified();
            if let Some(meeting) = self.offers.lock().remove(&attempt) {
                return Ok(meeting);
            }
            timeout(PATIENCE, offered).await.map_err(|_| Failure::timed_out("a host got no offer"))?;
        }
    }

    async fn renew(&self, api: &Api) -> Infallible {
        let Registration { id, renewal, .. } = &self.registration;
        let interval = renewal.lease_expires_at_ms.since(renewal.now_ms) / 3;
        loop {
            sleep(interval).await;
            if let Ok(renewed) = api.renew(*id, &self.lease()).await {
                *self.lease.lock() = renewed.lease;
            }
        }
    }

    async fn stay_present(&self, mut presence: Caller) -> Infallible {
        loop {
            let _ = presence.report_presence().await;
            sleep(Duration::from_millis(self.registration.presence_interval_ms)).await;
        }
    }

    async fn listen(&self, api: &Api) -> Infallible {
        let mut after = 0;
        loop {
            if let Ok(mut events) = api.events(self.registration.id, &self.lease(), after).await {
                while let Some((number, event)) = events.next().await {
                    after = number;
                    self.hear(event);
                }
            }
            sleep(RETRY).await;
        }
    }

    fn hear(&self, event: HostEvent) {
        match event {
            HostEvent::Listed => self.listed.notify_one(),
            HostEvent::Attempt(offer) => {
                self.offers.lock().insert(offer.meeting.attempt, offer.meeting);
                self.offered.notify_waiters();
            }
            _ => {}
        }
    }
}
