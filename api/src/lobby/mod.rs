//! The lobby: the API's WebSocket face, for clients that want one connection.

mod config;
mod conversation;
mod handshake;
mod socket;
mod upgrade;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use muster_shared::Subject;
use tokio::sync::watch;
use utoipa_axum::routes;

pub use self::config::LobbyConfig;
use crate::app::Routes;

pub(crate) struct Lobby {
    /// By a subject's first byte, so that a revocation wakes few connections and none need be listed.
    alerts: Box<[watch::Sender<()>]>,
    open: AtomicUsize,
}

impl Lobby {
    pub(crate) fn new() -> Self {
        Self { alerts: (0..=u8::MAX).map(|_| watch::Sender::new(())).collect(), open: AtomicUsize::new(0) }
    }

    /// Has this player's connections check their token again.
    pub(crate) fn alert(&self, subject: Subject) {
        self.alert_of(subject).send_replace(());
    }

    pub(crate) fn connections(&self) -> usize {
        self.open.load(Relaxed)
    }

    fn alert_of(&self, subject: Subject) -> &watch::Sender<()> {
        &self.alerts[usize::from(subject.as_bytes()[0])]
    }
}

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(upgrade::accept))
}
