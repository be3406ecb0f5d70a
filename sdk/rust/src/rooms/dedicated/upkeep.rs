//! The HTTP side of a dedicated server. It runs on the SDK's own thread, whatever the game is doing.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::StreamExt;
use muster_shared::{
    Outcome,
    http::{RegisterServer, Renewal, SeatReport, ServerEvent, ServerRegistration},
    room::RoomId,
};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use super::FAREWELL;
use crate::{
    Error,
    http::{Api, Backoff, ServerLease},
};

/// Players can cause early renewals, so those are spaced.
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);

/// What the service said.
pub(super) enum News {
    Registered(Box<ServerRegistration>),
    Renewed(Renewal),
    Event(ServerEvent),
    /// A registration failed, and will be tried again.
    Delayed(Error),
    /// The registration has ended, and its rooms with it.
    Lapsed(Error),
    Failed(Error),
}

/// What the game has to tell the service.
#[derive(Default)]
pub(super) struct Orders {
    /// The latest word on each room, so that nothing piles up while the API is down.
    rooms: Mutex<BTreeMap<RoomId, SeatReport>>,
    changed: Notify,
    pub(super) renew_early: Notify,
    pub(super) register_again: Notify,
    pub(super) stop: Notify,
}

impl Orders {
    pub(super) fn set(&self, room: RoomId, report: SeatReport) {
        self.rooms.lock().insert(room, report);
        self.changed.notify_one();
    }
}

pub(super) struct Upkeep {
    pub(super) api: Api,
    pub(super) request: RegisterServer,
    pub(super) orders: Arc<Orders>,
    /// Each with the time that it came, as the game may be slow to read it.
    pub(super) news: flume::Sender<(Instant, News)>,
}

impl Upkeep {
    pub(super) async fn run(self) {
        let mut current = None;
        tokio::select! {
            () = self.orders.stop.notified() => {}
            Err(error) = self.keep_registered(&mut current) => self.tell(News::Failed(error)).await,
        }
        if let Some(lease) = current {
            let _ = timeout(FAREWELL, lease.remove()).await;
        }
    }

    async fn keep_registered(&self, current: &mut Option<ServerLease>) -> Result<Infallible, Error> {
        loop {
            let registration = self.register().await?;
            let lease = current.insert(ServerLease::new(self.api.clone(), &registration));
            let renewal = registration.renewal.clone();
            self.tell(News::Registered(Box::new(registration))).await;
            let Err(lost) = tokio::select! {
                lost = self.renew(lease, renewal) => lost,
                lost = self.listen(lease) => lost,
                lost = self.report(lease) => lost,
            };
            if matches!(lost.outcome(), Outcome::Closed | Outcome::Revoked) {
                return Err(lost);
            }
            self.tell(News::Lapsed(lost)).await;
            self.orders.register_again.notified().await;
            self.orders.rooms.lock().clear();
            Backoff::new().wait(None).await;
        }
    }

    async fn register(&self) -> Result<ServerRegistration, Error> {
        let (mut backoff, mut told) = (Backoff::new(), None);
        loop {
            match self.api.register_server(&self.request).await {
                Err(error) if error.is_passing() => {
                    if told.replace(error.outcome()) != Some(error.outcome()) {
                        self.tell(News::Delayed(error.clone())).await;
                    }
                    backoff.wait(Some(&error)).await;
                }
                result => return result,
            }
        }
    }

    async fn renew(&self, lease: &ServerLease, mut renewal: Renewal) -> Result<Infallible, Error> {
        loop {
            let life = renewal.lease_expires_at_ms.since(renewal.now_ms).max(Duration::from_millis(300));
            let early = async {
                sleep(SHORTEST_INTERVAL).await;
                self.orders.renew_early.notified().await;
            };
            let _ = timeout(life / 3, early).await;
            let lapsed =
                |_| Error::new(Outcome::Unavailable, "the API could not be reached before the lease lapsed");
            renewal = timeout(life - life / 3, insist(|| lease.renew())).await.map_err(lapsed)??.renewal;
            // A game that has stalled must not cost the lease, and the next renewal says the same.
            let _ = self.news.try_send((Instant::now(), News::Renewed(renewal.clone())));
        }
    }

    async fn listen(&self, lease: &ServerLease) -> Result<Infallible, Error> {
        let mut after = 0;
        loop {
            let mut events = insist(|| lease.events(after)).await?;
            while let Some((number, event)) = events.next().await {
                after = number;
                self.tell(News::Event(event)).await;
            }
            Backoff::new().wait(None).await;
        }
    }

    /// A refusal means that the room has gone, or the lease, and either comes as news of its own.
    async fn report(&self, lease: &ServerLease) -> Result<Infallible, Error> {
        loop {
            self.orders.changed.notified().await;
            let rooms = std::mem::take(&mut *self.orders.rooms.lock());
            for (room, report) in rooms {
                let _ = insist(|| lease.report(room, &report)).await;
            }
        }
    }

    async fn tell(&self, news: News) {
        let _ = self.news.send_async((Instant::now(), news)).await;
    }
}

async fn insist<T, F: Future<Output = Result<T, Error>>>(call: impl Fn() -> F) -> Result<T, Error> {
    let mut backoff = Backoff::new();
    loop {
        let error = match call().await {
            Err(error) if error.is_passing() => error,
            result => return result,
        };
        backoff.wait(Some(&error)).await;
    }
}
