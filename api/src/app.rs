//! The parts that the routes and the background tasks share.

use std::{
    sync::atomic::{AtomicU8, Ordering},
    time::SystemTime,
};

use muster_shared::{Shard, Timestamp, Token, http::PublishedKey, ticket::TicketSigner};
use tokio::sync::watch;

use crate::{
    Config, Secrets, credential::Issuer, link::Link, metrics::Metrics, probes::Probes, store::MemoryStore,
    tenants::Tenants,
};

pub(crate) struct App {
    pub(crate) config: Config,
    pub(crate) tenants: Tenants,
    pub(crate) issuer: Issuer,
    pub(crate) signer: TicketSigner,
    pub(crate) keys: Vec<PublishedKey>,
    pub(crate) operator_key: Token,
    /// Used only through [`crate::store::Store`].
    pub(crate) store: MemoryStore,
    pub(crate) link: Link,
    pub(crate) metrics: Metrics,
    pub(crate) probes: Probes,
    next_shard: AtomicU8,
    running: watch::Receiver<()>,
}

impl App {
    /// The API runs for as long as the sender of `running` lives.
    pub(crate) fn new(
        config: Config,
        tenants: Tenants,
        secrets: Secrets,
        running: watch::Receiver<()>,
    ) -> Self {
        let signer = TicketSigner::new(&secrets.ticket_seed);
        let public_key = signer.public_key();
        Self {
            store: MemoryStore::new(&config),
            probes: Probes::new(&config),
            config,
            tenants,
            issuer: Issuer::new(&secrets.token_key, &secrets.subject_key),
            signer,
            keys: vec![PublishedKey { id: public_key.id(), public_key }],
            operator_key: secrets.operator_key,
            link: Link::default(),
            metrics: Metrics::default(),
            next_shard: AtomicU8::new(0),
            running,
        }
    }

    /// Taking turns spreads even a few sessions evenly over the mediator's workers.
    pub(crate) fn next_shard(&self) -> Shard {
        Shard(self.next_shard.fetch_add(1, Ordering::Relaxed))
    }

    /// Completes once the API is told to stop.
    pub(crate) fn stopping(&self) -> impl Future<Output = ()> + Send + use<> {
        let mut running = self.running.clone();
        async move { while running.changed().await.is_ok() {} }
    }
}

/// The service's time: the machine's clock, which the mediator reads too.
pub(crate) fn now() -> Timestamp {
    SystemTime::now().into()
}
