//! A pool of listed hosts that admit everyone and echo every game datagram.

mod host;
mod lease;

use std::{net::IpAddr, time::Duration};

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use muster_shared::SessionId;
use tokio::{
    sync::{oneshot, watch},
    task::JoinSet,
    time::timeout,
};

use self::host::Host;
use crate::harness::Harness;

const AT_ONCE: usize = 16;
/// Longer than the SDK waits for a mediator, so that its verdict comes first.
const LISTING: Duration = Duration::from_secs(30);
/// How long closing waits for the last reports and the listings' removal.
const FAREWELL: Duration = Duration::from_secs(5);

/// What a player needs to join one host.
#[derive(Clone)]
pub(super) struct Match {
    pub(super) session: SessionId,
    pub(super) version: String,
    /// The address of this machine that reaches the match's mediator.
    pub(super) local_ip: IpAddr,
}

#[derive(Default)]
pub(super) struct Hosts {
    tasks: parking_lot::Mutex<JoinSet<()>>,
    closing: watch::Sender<bool>,
}

impl Hosts {
    /// Adds `count` hosts, and returns once all can be joined.
    pub(super) async fn list(&self, harness: &Harness, count: u32) -> Result<Vec<Match>> {
        let listed = stream::iter(0..count).map(|number| self.list_one(harness, number));
        listed.buffer_unordered(AT_ONCE).try_collect().await.context("cannot list the hosts")
    }

    async fn list_one(&self, harness: &Harness, number: u32) -> Result<Match> {
        let (tell, listed) = oneshot::channel();
        let (host, found) = Host::register(harness, number, tell).await?;
        self.tasks.lock().spawn(host.serve(self.closing.subscribe()));
        timeout(LISTING, listed).await.context("the API never said that a match was listed")???;
        Ok(found)
    }

    /// Removes the listings.
    pub(super) async fn close(mut self) {
        self.closing.send_replace(true);
        let tasks = self.tasks.get_mut();
        let _ = timeout(FAREWELL, async { while tasks.join_next().await.is_some() {} }).await;
    }
}
