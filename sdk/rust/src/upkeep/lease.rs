//! One registration: its renewals, and its stream of attempts.

use std::time::Duration;

use futures_util::StreamExt;
use muster_shared::{
    Outcome, SessionId, Token,
    http::{HostEvent, Registration, Renewal, Renewed},
};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use super::{Line, News};
use crate::{
    Error,
    http::{Api, Backoff},
};

/// Players can cause early renewals, so those are spaced.
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Lease<'a> {
    pub(super) api: &'a Api,
    pub(super) line: &'a Line,
    pub(super) session: SessionId,
    code: String,
    first: Renewal,
    token: Mutex<Token>,
    renew_early: Notify,
}

impl<'a> Lease<'a> {
    pub(super) fn new(api: &'a Api, line: &'a Line, registration: Registration) -> Self {
        let token = Mutex::new(registration.lease.clone());
        let Registration { id: session, code, renewal: first, .. } = registration;
        Self { api, line, session, code, first, token, renew_early: Notify::new() }
    }

    /// The one that the latest renewal gave.
    pub(super) fn token(&self) -> Token {
        self.token.lock().clone()
    }

    /// Fetches the keys that verify tickets, which come with each renewal.
    pub(super) fn refresh_keys(&self) {
        self.renew_early.notify_one();
    }

    /// Returns why the lease was lost.
    pub(super) async fn keep(&self) -> Error {
        tokio::select! {
            lost = self.renew() => lost,
            lost = self.listen() => lost,
        }
    }

    async fn renew(&self) -> Error {
        let mut renewal = self.first.clone();
        loop {
            let life = renewal.lease_expires_at_ms.since(renewal.now_ms).max(Duration::from_millis(300));
            let early = async {
                sleep(SHORTEST_INTERVAL).await;
                self.renew_early.notified().await;
            };
            let _ = timeout(life / 3, early).await;
            let renewed = match timeout(life - life / 3, self.renew_once()).await {
                Ok(Ok(renewed)) => renewed,
                Ok(Err(lost)) => return lost,
                Err(_) => {
                    let detail = "the API could not be reached before the lease lapsed";
                    return Error::new(Outcome::Unavailable, detail);
                }
            };
            *self.token.lock() = renewed.lease;
            renewal = renewed.renewal;
            self.line.tell(News::Renewed(renewal.clone()));
        }
    }

    async fn renew_once(&self) -> Result<Renewed, Error> {
        let mut backoff = Backoff::new();
        loop {
            match self.api.renew(self.session, &self.token()).await {
                Err(error) if !ends_lease(&error) => backoff.wait(Some(&error)).await,
                result => return result,
            }
        }
    }

    async fn listen(&self) -> Error {
        let (mut after, mut backoff) = (0, Backoff::new());
        loop {
            match self.api.events(self.session, &self.token(), after).await {
                Ok(mut events) => {
                    while let Some((number, event)) = events.next().await {
                        (after, backoff) = (number, Backoff::new());
                        self.pass_on(event);
                    }
                    backoff.wait(None).await;
                }
                Err(error) if ends_lease(&error) => return error,
                Err(error) => backoff.wait(Some(&error)).await,
            }
        }
    }

    fn pass_on(&self, event: HostEvent) {
        match event {
            HostEvent::Listed => {
                self.line.tell(News::Listed { session: self.session, code: self.code.clone() })
            }
            HostEvent::Expel { subject, outcome } => self.line.tell(News::Expel(subject, outcome)),
            HostEvent::Attempt(offer) => self.line.tell(News::Offer(offer)),
            _ => {}
        }
    }
}

/// Someone decided that this host stops, so it must not list again.
pub(super) fn ends_hosting(error: &Error) -> bool {
    matches!(error.outcome(), Outcome::Replaced | Outcome::Closed | Outcome::Revoked)
}

fn ends_lease(error: &Error) -> bool {
    ends_hosting(error)
        || matches!(error.outcome(), Outcome::Unauthorized | Outcome::NotFound | Outcome::Forbidden)
}
