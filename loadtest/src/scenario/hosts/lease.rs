//! A host's side of the API: its lease, its stream of events and its reports.

use std::{convert::Infallible, time::Duration};

use futures_util::StreamExt;
use muster_sdk::http::Api;
use muster_shared::{
    AttemptId, Outcome, SessionId, Token,
    http::{HostEvent, OutcomeReport, Renewal, Update},
};
use parking_lot::Mutex;
use tokio::{sync::mpsc::UnboundedSender, time::sleep};

use crate::harness::Tally;

const RETRY: Duration = Duration::from_secs(1);

pub(super) enum News {
    Renewed(Renewal),
    Event(HostEvent),
}

/// A lapsed lease is not replaced: the joins that then fail are what the service did under this load.
pub(super) struct Lease {
    pub(super) api: Api,
    pub(super) session: SessionId,
    pub(super) token: Mutex<Token>,
    pub(super) life: Duration,
    pub(super) tally: Tally,
}

impl Lease {
    pub(super) async fn keep(&self, news: UnboundedSender<News>) -> Infallible {
        tokio::join!(self.renew(&news), self.listen(&news)).0
    }

    fn token(&self) -> Token {
        self.token.lock().clone()
    }

    async fn renew(&self, news: &UnboundedSender<News>) -> Infallible {
        let interval = (self.life / 3).max(Duration::from_millis(100));
        // Hosts that were listed together would otherwise renew together.
        sleep(interval.mul_f64(rand::random())).await;
        loop {
            match self.api.renew(self.session, &self.token()).await {
                Ok(renewed) => {
                    *self.token.lock() = renewed.lease;
                    let _ = news.send(News::Renewed(renewed.renewal));
                }
                Err(error) => self.tally.incident("lease renewal", &error.into()),
            }
            sleep(interval).await;
        }
    }

    async fn listen(&self, news: &UnboundedSender<News>) -> Infallible {
        let mut after = 0;
        loop {
            let broken = match self.api.events(self.session, &self.token(), after).await {
                Ok(mut events) => {
                    while let Some((number, event)) = events.next().await {
                        after = number;
                        let _ = news.send(News::Event(event));
                    }
                    Outcome::Unavailable.into()
                }
                Err(error) => error.into(),
            };
            self.tally.incident("event stream", &broken);
            sleep(RETRY).await;
        }
    }

    pub(super) async fn report(&self, attempt: AttemptId, report: OutcomeReport) {
        if let Err(error) = self.api.report(attempt, &self.token(), &report).await {
            self.tally.incident("host report", &error.into());
        }
    }

    pub(super) async fn count(&self, players: u16) {
        let mut update = Update::default();
        update.players = Some(players);
        if let Err(error) = self.api.update(self.session, &self.token(), &update).await {
            self.tally.incident("player count", &error.into());
        }
    }

    /// A listing that cannot be removed goes when its presence is stale.
    pub(super) async fn remove(&self) {
        let _ = self.api.remove(self.session, &self.token()).await;
    }
}
