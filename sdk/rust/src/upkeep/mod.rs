//! The HTTP side of hosting and joining. It runs on the SDK's own thread, whatever the game is doing.

#![expect(clippy::disallowed_methods, reason = "a driver")]

mod hosting;
mod joining;

use std::time::{Duration, Instant};

use muster_shared::{
    AttemptId, SessionId, Token,
    http::{Meeting, Offer, OutcomeReport, Registration, Renewal, Update},
};
use tokio::{sync::watch, task::JoinSet};

pub(crate) use self::{hosting::host, joining::join};
use crate::{Error, http::Api};

/// How long leaving waits for the last reports and the listing's removal.
const FAREWELL: Duration = Duration::from_secs(2);

/// What the service said.
pub(crate) enum News {
    Registered(Box<Registration>),
    Renewed(Renewal),
    Listed {
        session: SessionId,
        code: String,
    },
    Delisted(Error),
    /// The listing's capacity, after a change that the API accepted.
    Updated {
        capacity: u16,
    },
    UpdateRefused(Error),
    Offer(Box<Offer>),
    Granted(Box<Meeting>),
    Failed(Error),
}

/// The game's end of a running upkeep task.
pub(crate) struct Upkeep {
    /// Each with the time that it came, as a game on its own socket may be slow to read it.
    pub(crate) news: flume::Receiver<(Instant, News)>,
    /// Dropping it stops the task.
    pub(crate) reports: Option<flume::Sender<(AttemptId, OutcomeReport)>>,
    /// All that the listing should now say.
    pub(crate) listing: watch::Sender<Update>,
}

/// The task's end.
pub(crate) struct Line {
    news: flume::Sender<(Instant, News)>,
    reports: flume::Receiver<(AttemptId, OutcomeReport)>,
    listing: watch::Sender<Update>,
    /// The last value of `listing` that the API accepted, under any lease.
    accepted: parking_lot::Mutex<Update>,
    /// Dropped with the task, which is how [`Done`] knows.
    _running: flume::Sender<()>,
}

/// Waits for an upkeep task to finish.
pub(crate) struct Done(flume::Receiver<()>);

impl Done {
    pub(crate) fn wait(&self) {
        let _ = self.0.recv_timeout(FAREWELL);
    }
}

pub(crate) fn line() -> (Upkeep, Line, Done) {
    let (news_in, news_out) = flume::unbounded();
    let (reports_in, reports_out) = flume::unbounded();
    let listing = watch::Sender::new(Update::default());
    let (running, done) = flume::bounded(0);
    (
        Upkeep { news: news_out, reports: Some(reports_in), listing: listing.clone() },
        Line {
            news: news_in,
            reports: reports_out,
            listing,
            accepted: Default::default(),
            _running: running,
        },
        Done(done),
    )
}

impl Line {
    fn tell(&self, news: News) {
        let _ = self.news.send((Instant::now(), news));
    }

    /// Completes once the game has left. Reports that come while there is no credential are dropped.
    async fn left(&self) {
        while self.reports.recv_async().await.is_ok() {}
    }

    /// Sends the game's reports until it leaves. A lost report costs only a less exact status.
    async fn forward_reports(&self, api: &Api, token: &Token) {
        let mut sending = JoinSet::new();
        while let Ok((attempt, report)) = self.reports.recv_async().await {
            let (api, token) = (api.clone(), token.clone());
            sending.spawn(async move { api.report(attempt, &token, &report).await });
            while sending.try_join_next().is_some() {}
        }
        let _ = tokio::time::timeout(FAREWELL / 2, sending.join_all()).await;
    }
}

/// Waits longer after each failure, and never in step with other peers.
struct Backoff(Duration);

impl Backoff {
    const FIRST: Duration = Duration::from_millis(200);
    const LONGEST: Duration = Duration::from_secs(4);

    fn new() -> Self {
        Self(Self::FIRST)
    }

    async fn wait(&mut self, error: Option<&Error>) {
        let asked = error.and_then(Error::retry_after).unwrap_or_default();
        tokio::time::sleep(asked.saturating_add(self.0.mul_f64(rand::random_range(0.5..1.0)))).await;
        self.0 = (self.0 * 2).min(Self::LONGEST);
    }
}
