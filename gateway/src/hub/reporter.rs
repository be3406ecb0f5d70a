//! Tells the API of rooms. No room waits for the link: while it is slow, only each room's latest state is kept.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::atomic::{AtomicU64, Ordering},
};

use ahash::AHashMap;
use muster_shared::{
    Outcome, TenantId,
    gateway::{Event, RequestId},
    room::{RoomId, RoomInfo},
};
use tokio::sync::mpsc;

/// A `Hold` to be answered. Its request id means nothing on a later link.
#[derive(Clone, Copy)]
pub(super) struct Asked {
    request: RequestId,
    link: u64,
}

enum News {
    Link { number: u64, up: bool },
    Held(Asked, TenantId, Result<RoomInfo, Outcome>),
    Room(TenantId, RoomInfo),
    Gone(TenantId, RoomId),
}

pub(super) struct Reporter {
    news: mpsc::UnboundedSender<News>,
    link: AtomicU64,
}

impl Reporter {
    pub(super) fn spawn(events: mpsc::Sender<Event>) -> Self {
        let (news, inbox) = mpsc::unbounded_channel();
        tokio::spawn(run(inbox, events));
        Self { news, link: AtomicU64::new(0) }
    }

    pub(super) fn link(&self, up: bool) {
        self.send(News::Link { number: self.link.fetch_add(1, Ordering::SeqCst) + 1, up });
    }

    pub(super) fn asked(&self, request: RequestId) -> Asked {
        Asked { request, link: self.link.load(Ordering::SeqCst) }
    }

    pub(super) fn held(&self, asked: Asked, tenant: TenantId, result: Result<RoomInfo, Outcome>) {
        self.send(News::Held(asked, tenant, result));
    }

    pub(super) fn room(&self, tenant: TenantId, info: RoomInfo) {
        self.send(News::Room(tenant, info));
    }

    pub(super) fn gone(&self, tenant: TenantId, room: RoomId) {
        self.send(News::Gone(tenant, room));
    }

    fn send(&self, news: News) {
        // The task has ended only if nobody listens any more.
        let _ = self.news.send(news);
    }
}

async fn run(mut inbox: mpsc::UnboundedReceiver<News>, events: mpsc::Sender<Event>) -> Option<()> {
    let mut ledger = Ledger::default();
    loop {
        tokio::select! {
            news = inbox.recv() => ledger.note(news?),
            permit = events.reserve(), if ledger.has_unsent() => {
                (0..inbox.len()).filter_map(|_| inbox.try_recv().ok()).for_each(|news| ledger.note(news));
                if let Some(event) = ledger.next() {
                    permit.ok()?.send(event);
                }
            }
        }
    }
}

#[derive(Default)]
struct Ledger {
    rooms: AHashMap<(TenantId, RoomId), RoomInfo>,
    link: Option<u64>,
    /// They go first, so that the state in one never follows a newer.
    answers: VecDeque<Event>,
    /// In the order of their first change, so that a name's old room goes before its new one comes.
    unsent: VecDeque<(TenantId, RoomId)>,
    marked: BTreeSet<(TenantId, RoomId)>,
}

impl Ledger {
    fn note(&mut self, news: News) {
        match news {
            News::Link { number, up } => {
                let rooms = std::mem::take(&mut self.rooms);
                let marked: BTreeSet<_> = rooms.keys().copied().filter(|_| up).collect();
                let unsent = marked.iter().copied().collect();
                *self = Self { rooms, link: up.then_some(number), answers: VecDeque::new(), unsent, marked };
            }
            News::Held(asked, tenant, result) => {
                if let Ok(info) = &result {
                    self.note(News::Room(tenant, info.clone()));
                }
                if self.link == Some(asked.link) {
                    self.answers.push_back(Event::Held(asked.request, result));
                }
            }
            News::Room(tenant, info) => {
                let key = (tenant, info.id);
                if self.rooms.get(&key) != Some(&info) {
                    self.rooms.insert(key, info);
                    self.mark(key);
                }
            }
            News::Gone(tenant, room) => {
                if self.rooms.remove(&(tenant, room)).is_some() {
                    self.mark((tenant, room));
                }
            }
        }
    }

    fn mark(&mut self, key: (TenantId, RoomId)) {
        if self.link.is_some() && self.marked.insert(key) {
            self.unsent.push_back(key);
        }
    }

    fn has_unsent(&self) -> bool {
        !self.answers.is_empty() || !self.unsent.is_empty()
    }

    fn next(&mut self) -> Option<Event> {
        self.answers.pop_front().or_else(|| {
            let key @ (tenant, room) = self.unsent.pop_front()?;
            self.marked.remove(&key);
            Some(
                self.rooms
                    .get(&key)
                    .map_or(Event::RoomGone(tenant, room), |info| Event::Room(tenant, info.clone())),
            )
        })
    }
}
