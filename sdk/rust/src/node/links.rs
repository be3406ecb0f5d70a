//! A node's links, with the indexes that find one by what a datagram names, and by its next deadline.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

use muster_shared::{
    AttemptId, CapabilityId,
    wire::{DataHeader, LinkId},
};

use super::{
    context::Context,
    link::{Link, Received},
};
use crate::PeerId;

/// What a datagram can call a link.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Name {
    Attempt(AttemptId),
    Capability(CapabilityId),
    Data(LinkId),
}

struct Entry {
    link: Link,
    names: Vec<Name>,
    deadline: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Links {
    entries: BTreeMap<PeerId, Entry>,
    names: BTreeSet<(Name, PeerId)>,
    deadlines: BTreeSet<(Instant, PeerId)>,
    last_peer: u32,
}

impl Links {
    pub(super) fn insert(
        &mut self,
        context: &mut Context,
        make: impl FnOnce(PeerId, &mut Context) -> Link,
    ) -> PeerId {
        self.last_peer = self.last_peer.wrapping_add(1);
        let peer = PeerId(self.last_peer);
        self.entries.insert(peer, Entry { link: make(peer, context), names: Vec::new(), deadline: None });
        self.poll(peer, context);
        peer
    }

    pub(super) fn get(&self, peer: PeerId) -> Option<&Link> {
        self.entries.get(&peer).map(|entry| &entry.link)
    }

    /// For what cannot bring a link's deadline forward. Anything else goes through [`Self::update`].
    pub(super) fn get_mut(&mut self, peer: PeerId) -> Option<&mut Link> {
        self.entries.get_mut(&peer).map(|entry| &mut entry.link)
    }

    pub(super) fn peers(&self) -> Vec<PeerId> {
        self.entries.keys().copied().collect()
    }

    pub(super) fn by_attempt(&self, attempt: AttemptId) -> Option<PeerId> {
        self.named(Name::Attempt(attempt), PeerId(0))
    }

    pub(super) fn by_capability(&self, capability: CapabilityId) -> Option<PeerId> {
        self.named(Name::Capability(capability), PeerId(0))
    }

    fn named(&self, name: Name, from: PeerId) -> Option<PeerId> {
        self.names.range((name, from)..=(name, PeerId(u32::MAX))).next().map(|(_, peer)| *peer)
    }

    /// Link ids can collide, so each link with this one tries its keys.
    pub(super) fn receive_data(&mut self, header: DataHeader, sealed: &[u8], context: &mut Context) {
        let mut from = Some(PeerId(0));
        while let Some(peer) = from.and_then(|from| self.named(Name::Data(header.link), from)) {
            match self.get_mut(peer).and_then(|link| link.receive_data(header, sealed, context)) {
                Some(Received::Play) => return,
                Some(Received::Progress) => return self.poll(peer, context),
                None => from = peer.0.checked_add(1).map(PeerId),
            }
        }
    }

    /// Acts on a link, then lets it do whatever that made due.
    pub(super) fn update<T>(
        &mut self,
        peer: PeerId,
        context: &mut Context,
        act: impl FnOnce(&mut Link, &mut Context) -> T,
    ) -> Option<T> {
        let result = act(self.get_mut(peer)?, context);
        self.poll(peer, context);
        Some(result)
    }

    pub(super) fn poll_all(&mut self, context: &mut Context) {
        self.peers().into_iter().for_each(|peer| self.poll(peer, context));
    }

    pub(super) fn advance(&mut self, context: &mut Context) {
        while let Some(&(_, peer)) = self.deadlines.first().filter(|(deadline, _)| *deadline <= context.now) {
            self.poll(peer, context);
        }
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.deadlines.first().map(|(deadline, _)| *deadline)
    }

    fn poll(&mut self, peer: PeerId, context: &mut Context) {
        let Some(entry) = self.entries.get_mut(&peer) else { return };
        entry.link.poll(context);
        let alive = !entry.link.is_finished();
        if let Some(old) = std::mem::replace(&mut entry.deadline, context.take_wake().filter(|_| alive)) {
            self.deadlines.remove(&(old, peer));
        }
        self.deadlines.extend(entry.deadline.map(|deadline| (deadline, peer)));
        if !alive || !entry.link.names().eq(entry.names.iter().copied()) {
            for name in entry.names.drain(..) {
                self.names.remove(&(name, peer));
            }
            entry.names.extend(entry.link.names().filter(|_| alive));
            self.names.extend(entry.names.iter().map(|name| (*name, peer)));
        }
        if !alive {
            self.entries.remove(&peer);
        }
    }
}
