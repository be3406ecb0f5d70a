//! What the hub lends a room: the time, randomness, the registry of passes and the studio's backend.

use std::{
    sync::Arc,
    time::{Instant, SystemTime},
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use bytes::Bytes;
use muster_shared::{Subject, Timestamp, Token, room::RECONNECT_TOKEN_PREFIX};

use super::{
    Core, Destination,
    counters::Count,
    inbox::{Inbox, Input},
    outbox::Outbox,
    tenant::Tenant,
};
use crate::engine::host::{Host, Pass, Sent};

pub(super) struct Venue {
    pub(super) core: Arc<Core>,
    pub(super) tenant: Arc<Tenant>,
    pub(super) inbox: Arc<Inbox>,
    now: Instant,
    /// One moment by both clocks, so that a room's calendar never jumps.
    origin: (Instant, Timestamp),
    delivered: u64,
    dropped: u64,
}

impl Venue {
    pub(super) fn new(core: Arc<Core>, tenant: Arc<Tenant>, inbox: Arc<Inbox>) -> Self {
        let now = tokio::time::Instant::now().into_std();
        Self { core, tenant, inbox, now, origin: (now, SystemTime::now().into()), delivered: 0, dropped: 0 }
    }

    pub(super) fn read_clock(&mut self) -> Instant {
        self.now = tokio::time::Instant::now().into_std();
        self.now
    }

    pub(super) fn flush_counts(&mut self) {
        self.core.counters.add(Count::Delivered, std::mem::take(&mut self.delivered));
        self.core.counters.add(Count::Dropped, std::mem::take(&mut self.dropped));
    }
}

impl Host for Venue {
    type Line = Outbox;

    fn now(&self) -> Instant {
        self.now
    }

    fn timestamp(&self) -> Timestamp {
        self.origin.1 + (self.now - self.origin.0)
    }

    fn is_draining(&self) -> bool {
        self.core.is_draining()
    }

    fn draw_reconnect_token(&mut self) -> Token {
        Token::new(format!("{RECONNECT_TOKEN_PREFIX}{}", URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())))
    }

    fn honour(&mut self, pass: Pass, subject: Subject) {
        self.core
            .passes
            .insert(pass, Destination { tenant: self.tenant.clone(), room: self.inbox.clone(), subject });
    }

    fn void(&mut self, pass: Pass) {
        self.core.passes.remove(&pass);
    }

    fn ask_backend(&mut self, question: u64, path: String, body: Bytes) {
        let (games, tenant, inbox) = (self.core.games.clone(), self.tenant.id, self.inbox.clone());
        self.core.io.spawn(async move {
            inbox.send(Input::Backend(question, games.ask_backend(tenant, path, body).await));
        });
    }

    fn delivered(&mut self, to: &Outbox, sent: Sent) {
        match sent {
            Sent::Queued => self.delivered += 1,
            Sent::Behind => {
                self.delivered += 1;
                self.inbox.note_laggard(to);
            }
            Sent::Dropped => self.dropped += 1,
        }
    }
}
