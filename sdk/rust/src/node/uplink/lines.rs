//! A node's WebSockets to bridges: one, or two while it moves to another gateway.

use std::{
    collections::VecDeque,
    net::SocketAddr,
    time::{Duration, Instant},
};

use muster_shared::wire::BridgeMessage;

/// One of a node's WebSockets. At most two are open at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BridgeId(u32);

/// What a [`Node`](crate::node::Node) needs done with a WebSocket to a bridge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BridgeOrder {
    /// Connect to this URL, and report what follows with [`Node::bridge`](crate::node::Node::bridge).
    Open(String),
    /// Send this as one binary message, or drop it if the connection is backed up.
    Send(Vec<u8>),
    /// Close the connection or give up opening it. Later news of it is ignored.
    Close,
}

/// What became of the WebSocket that a [`BridgeOrder::Open`] asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BridgeNews {
    /// It is ready.
    Opened,
    /// A binary message came.
    Received(Vec<u8>),
    /// It ended, or could not be opened.
    Closed,
}

struct Line {
    id: BridgeId,
    url: String,
    is_open: bool,
    /// When it was asked for, opened, or last sent on.
    used_at: Instant,
}

#[derive(Default)]
pub(in crate::node) struct Lines {
    /// The oldest first.
    lines: Vec<Line>,
    dialled: u32,
    pub(in crate::node) orders: VecDeque<(BridgeId, BridgeOrder)>,
}

impl Lines {
    /// The newest that is open.
    pub(in crate::node) fn current(&self) -> Option<BridgeId> {
        self.last_uses().last().map(|(id, _)| id)
    }

    pub(in crate::node) fn is_open(&self, id: BridgeId) -> bool {
        self.last_uses().any(|(open, _)| open == id)
    }

    pub(in crate::node) fn send(&mut self, id: BridgeId, mediator: SocketAddr, bytes: &[u8], now: Instant) {
        if let Some(line) = self.lines.iter_mut().find(|line| line.id == id && line.is_open) {
            line.used_at = now;
            self.orders
                .push_back((id, BridgeOrder::Send(BridgeMessage::Datagram { mediator, bytes }.encode())));
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub(super) fn ids(&self) -> Vec<BridgeId> {
        self.lines.iter().map(|line| line.id).collect()
    }

    /// Its URL, if there is no other line.
    pub(super) fn sole(&self, id: BridgeId) -> Option<&str> {
        self.lines.first().filter(|line| line.id == id && self.lines.len() == 1).map(|line| &*line.url)
    }

    /// Of those that are open.
    pub(super) fn last_uses(&self) -> impl Iterator<Item = (BridgeId, Instant)> {
        self.lines.iter().filter(|line| line.is_open).map(|line| (line.id, line.used_at))
    }

    /// One that has been opening for too long.
    pub(super) fn overdue(&self, now: Instant, patience: Duration) -> Option<BridgeId> {
        self.lines.iter().find(|line| !line.is_open && now >= line.used_at + patience).map(|line| line.id)
    }

    pub(super) fn open(&mut self, url: String, now: Instant) {
        self.dialled = self.dialled.wrapping_add(1);
        let id = BridgeId(self.dialled);
        self.orders.push_back((id, BridgeOrder::Open(url.clone())));
        self.lines.push(Line { id, url, is_open: false, used_at: now });
    }

    /// Says whether that is news.
    pub(super) fn opened(&mut self, id: BridgeId, now: Instant) -> bool {
        let line = self.lines.iter_mut().find(|line| line.id == id && !line.is_open);
        line.map(|line| (line.is_open, line.used_at) = (true, now)).is_some()
    }

    pub(super) fn close(&mut self, id: BridgeId) -> Option<String> {
        let line = self.lines.remove(self.lines.iter().position(|line| line.id == id)?);
        self.orders.push_back((id, BridgeOrder::Close));
        Some(line.url)
    }
}
