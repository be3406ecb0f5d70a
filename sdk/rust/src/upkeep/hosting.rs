//! Keeping a match listed: the lease, the stream of attempts, and changes to the listing.

use std::{convert::Infallible, time::Duration};

use futures_util::StreamExt;
use muster_shared::{
    Outcome,
    http::{HostEvent, Register, Registration, Update},
};
use tokio::time::{sleep, timeout};

use super::{Backoff, FAREWELL, Line, News};
use crate::{Error, http::Api};

pub(crate) async fn host(api: Api, request: Register, line: Line) {
    // This call is not given up if the game leaves meanwhile, so that the listing can be removed.
    let mut registration = match api.register(&request).await {
        Ok(registration) => registration,
        Err(error) => return line.tell(News::Failed(error)),
    };
    loop {
        line.tell(News::Registered(Box::new(registration.clone())));
        let lease = Lease { api: &api, registration: &registration, line: &line };
        let Some(lost) = lease.keep().await else { break };
        line.tell(News::Delisted(lost));
        registration = tokio::select! {
            registration = relist(&api, &request, &line) => registration,
            () = line.left() => return,
        };
    }
    let _ = timeout(FAREWELL, api.remove(registration.id, &registration.lease)).await;
}

async fn relist(api: &Api, request: &Register, line: &Line) -> Registration {
    let (mut backoff, mut failure) = (Backoff::new(), None::<Error>);
    loop {
        backoff.wait(failure.as_ref()).await;
        match api.register(request).await {
            Ok(registration) => return registration,
            Err(error) => {
                if failure.is_none_or(|last| last.outcome() != error.outcome()) {
                    line.tell(News::Delisted(error.clone()));
                }
                failure = Some(error);
            }
        }
    }
}

struct Lease<'a> {
    api: &'a Api,
    registration: &'a Registration,
    line: &'a Line,
}

impl Lease<'_> {
    /// Returns why the lease was lost, or `None` once the game has left.
    async fn keep(&self) -> Option<Error> {
        tokio::select! {
            () = self.line.forward_reports(self.api, &self.registration.lease) => None,
            lost = self.renew() => Some(lost),
            lost = self.listen() => Some(lost),
            never = self.publish() => match never {},
        }
    }

    async fn renew(&self) -> Error {
        let mut renewal = self.registration.renewal.clone();
        loop {
            let life = renewal.lease_expires_at_ms.since(renewal.now_ms).max(Duration::from_millis(300));
            sleep(life / 3).await;
            renewal = match timeout(life - life / 3, self.renew_once()).await {
                Ok(Ok(renewal)) => renewal,
                Ok(Err(lost)) => return lost,
                Err(_) => {
                    return Error::new(
                        Outcome::Unavailable,
                        "the API could not be reached before the lease lapsed",
                    );
                }
            };
            self.line.tell(News::Renewed(renewal.clone()));
        }
    }

    async fn renew_once(&self) -> Result<muster_shared::http::Renewal, Error> {
        let mut backoff = Backoff::new();
        loop {
            match self.api.renew(self.registration.id, &self.registration.lease).await {
                Err(error) if !is_final(&error) => backoff.wait(Some(&error)).await,
                result => return result,
            }
        }
    }

    async fn listen(&self) -> Error {
        let (mut after, mut backoff) = (0, Backoff::new());
        loop {
            match self.api.events(self.registration.id, &self.registration.lease, after).await {
                Ok(mut events) => {
                    while let Some((number, event)) = events.next().await {
                        (after, backoff) = (number, Backoff::new());
                        self.pass_on(event);
                    }
                    backoff.wait(None).await;
                }
                Err(error) if is_final(&error) => return error,
                Err(error) => backoff.wait(Some(&error)).await,
            }
        }
    }

    fn pass_on(&self, event: HostEvent) {
        let Registration { id, code, .. } = self.registration;
        match event {
            HostEvent::Listed => self.line.tell(News::Listed { session: *id, code: code.clone() }),
            HostEvent::Attempt(offer) => self.line.tell(News::Offer(offer)),
            _ => {}
        }
    }

    async fn publish(&self) -> Infallible {
        let Registration { id, lease, .. } = self.registration;
        let (mut listing, mut backoff) = (self.line.listing.subscribe(), Backoff::new());
        let mut published = Update::default();
        loop {
            let wanted = listing
                .wait_for(|wanted| *wanted != published)
                .await
                .expect("the line holds a sender")
                .clone();
            match self.api.update(*id, lease, &wanted).await {
                Ok(listed) => {
                    self.line.tell(News::Updated { capacity: listed.capacity });
                    self.line.accepted.lock().clone_from(&wanted);
                    (published, backoff) = (wanted, Backoff::new());
                }
                Err(error) if matches!(error.outcome(), Outcome::InvalidRequest | Outcome::TooLarge) => {
                    self.take_back(&wanted);
                    self.line.tell(News::UpdateRefused(error));
                    backoff.wait(None).await;
                }
                Err(error) => backoff.wait(Some(&error)).await,
            }
        }
    }

    /// Undoes a refused change, so that it cannot hold back later ones. What has changed since stays.
    fn take_back(&self, refused: &Update) {
        fn undo<T: PartialEq>(field: &mut T, refused: &T, accepted: T) {
            if field == refused {
                *field = accepted;
            }
        }
        let accepted = self.line.accepted.lock().clone();
        self.line.listing.send_modify(|wanted| {
            undo(&mut wanted.name, &refused.name, accepted.name);
            undo(&mut wanted.capacity, &refused.capacity, accepted.capacity);
            undo(&mut wanted.attributes, &refused.attributes, accepted.attributes);
        });
    }
}

fn is_final(error: &Error) -> bool {
    matches!(error.outcome(), Outcome::Unauthorized | Outcome::NotFound | Outcome::Forbidden)
}
