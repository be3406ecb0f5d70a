//! All that a host tells the API, one request at a time, so that no count of players overtakes a report.

use std::collections::{HashSet, VecDeque};

use muster_shared::{
    AttemptId, Outcome, Subject,
    http::{Listing, OutcomeReport, Register, Update},
    limits::SESSION_PEERS,
};

use super::{
    Line, News, Order,
    lease::{Lease, ends_hosting},
};
use crate::{Error, http::Backoff};

#[derive(Clone, Copy)]
enum Errand {
    Report(AttemptId, OutcomeReport),
    Ban(Subject),
    Unban(Subject),
    StepDown,
}

/// It outlives leases, and forgets a task only once that is done, so it can be stopped anywhere.
pub(super) struct Clerk {
    /// The listing as the API last gave it, for listing it again.
    pub(super) request: Register,
    pub(super) stepping_down: bool,
    successors: Option<Vec<Subject>>,
    bans: HashSet<Subject>,
    /// The game's changes that the API has not yet answered, merged.
    changes: Update,
    errands: VecDeque<Errand>,
    connected: u16,
    /// What to publish once all the errands are done.
    count: Option<u16>,
    published: Option<u16>,
}

impl Clerk {
    pub(super) fn new(request: Register) -> Self {
        let (successors, bans, changes, errands) = Default::default();
        Self {
            request,
            stepping_down: false,
            successors,
            bans,
            changes,
            errands,
            connected: 0,
            count: None,
            published: None,
        }
    }

    /// Works until the game has left and all that it asked for is done.
    pub(super) async fn serve(&mut self, lease: &Lease<'_>) {
        loop {
            self.publish_changes(lease).await;
            while let Some(&errand) = self.errands.front() {
                run(errand, lease).await;
                self.errands.pop_front();
            }
            self.publish_count(lease).await;
            tokio::select! {
                order = lease.line.orders.recv_async() => match order {
                    Ok(order) => self.take(order),
                    Err(_) => return,
                },
                () = lease.recount.notified() => self.count = self.published,
            }
            self.catch_up(lease.line);
        }
    }

    /// Takes in the orders that are waiting.
    pub(super) fn catch_up(&mut self, line: &Line) {
        line.orders.drain().for_each(|order| self.take(order));
    }

    fn take(&mut self, order: Order) {
        match order {
            Order::Report(attempt, report) => {
                if report.outcome == Outcome::Connected {
                    self.count_players(1);
                }
                self.errands.push_back(Errand::Report(attempt, report));
            }
            Order::Failed(_) => {}
            Order::PlayerLeft => self.count_players(-1),
            Order::Update(update) => self.merge(*update),
            Order::Ban(subject) => {
                self.bans.insert(subject);
                self.errands.push_back(Errand::Ban(subject));
            }
            Order::Unban(subject) => {
                self.bans.remove(&subject);
                self.errands.push_back(Errand::Unban(subject));
            }
            Order::StepDown => {
                self.stepping_down = true;
                self.errands.push_back(Errand::StepDown);
            }
        }
    }

    /// The API counts a `connected` report by itself, but not one that is late, so the count follows each.
    fn count_players(&mut self, change: i16) {
        self.connected = self.connected.saturating_add_signed(change);
        self.count = Some(self.connected);
    }

    fn merge(&mut self, update: Update) {
        let changes = &mut self.changes;
        changes.name = update.name.or(changes.name.take());
        changes.capacity = update.capacity.or(changes.capacity);
        changes.attributes = update.attributes.or(changes.attributes.take());
        changes.visibility = update.visibility.or(changes.visibility);
        changes.successors = update.successors.or(changes.successors.take());
        self.count = update.players.map(|players| players.min(SESSION_PEERS)).or(self.count);
    }

    async fn publish_changes(&mut self, lease: &Lease<'_>) {
        if self.changes == Update::default() {
            return;
        }
        let result = patch(lease, &self.changes).await;
        let changes = std::mem::take(&mut self.changes);
        match result {
            Ok(listing) => {
                self.successors = changes.successors.or(self.successors.take());
                self.adopt(listing, lease.line);
            }
            Err(error) => lease.line.tell(News::UpdateRefused(error)),
        }
    }

    async fn publish_count(&mut self, lease: &Lease<'_>) {
        let mut update = Update::default();
        update.players = self.count;
        if self.count.is_some()
            && let Err(error) = patch(lease, &update).await
        {
            lease.line.tell(News::UpdateRefused(error));
        }
        self.published = self.count.take().or(self.published);
    }

    /// Learns the listing and the bans of a session that was taken over.
    pub(super) async fn inherit(&mut self, lease: &Lease<'_>) -> Result<(), Error> {
        let mut nobody_yet = Update::default();
        nobody_yet.players = Some(0);
        self.adopt(patch(lease, &nobody_yet).await?, lease.line);
        let bans = insist(|| async { lease.api.bans(lease.session, &lease.token()).await }).await?.subjects;
        self.bans.extend(&bans);
        lease.line.tell(News::Inherited { bans });
        Ok(())
    }

    fn adopt(&mut self, listing: Listing, line: &Line) {
        line.tell(News::Updated { capacity: listing.capacity });
        let request = &mut self.request;
        (request.name, request.version) = (listing.name, listing.version);
        (request.capacity, request.visibility) = (Some(listing.capacity), listing.visibility);
        request.attributes = listing.attributes;
    }

    /// Prepares to tell a new registration what its request could not. The old one's attempts are gone.
    pub(super) fn start_over(&mut self) {
        self.errands = self.bans.iter().copied().map(Errand::Ban).collect();
        self.changes.successors = self.changes.successors.take().or(self.successors.clone());
        self.count = self.count.or(Some(self.connected).filter(|players| *players > 0));
    }
}

async fn run(errand: Errand, lease: &Lease<'_>) {
    let Lease { api, session, line, .. } = lease;
    let result = match errand {
        Errand::Report(attempt, report) => {
            // The ticket may be under a key that is newer than the last renewal.
            if report.outcome == Outcome::InvalidTicket {
                lease.refresh_keys();
            }
            // A lost report costs only a less exact timeline.
            return drop(api.report(attempt, &lease.token(), &report).await);
        }
        Errand::Ban(subject) => insist(|| async { api.ban(*session, &lease.token(), subject).await }).await,
        Errand::Unban(subject) => {
            insist(|| async { api.unban(*session, &lease.token(), subject).await }).await
        }
        Errand::StepDown => insist(|| async { api.step_down(*session, &lease.token()).await }).await,
    };
    if let Err(error) = result {
        line.tell(News::UpdateRefused(error));
    }
}

async fn patch(lease: &Lease<'_>, update: &Update) -> Result<Listing, Error> {
    insist(|| async { lease.api.update(lease.session, &lease.token(), update).await }).await
}

/// Repeats a call until the API has judged it. If the lease is gone, the lease's keeper soon ends this.
async fn insist<T, F: Future<Output = Result<T, Error>>>(call: impl Fn() -> F) -> Result<T, Error> {
    let mut backoff = Backoff::new();
    loop {
        match call().await {
            Err(error)
                if error.is_passing() || ends_hosting(&error) || error.outcome() == Outcome::Unauthorized =>
            {
                backoff.wait(Some(&error)).await
            }
            result => return result,
        }
    }
}
