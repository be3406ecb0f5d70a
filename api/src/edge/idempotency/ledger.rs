//! The answers kept for repeated requests.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use ahash::AHashMap;
use axum::{
    body::Bytes,
    http::{HeaderMap, StatusCode},
};
use muster_shared::TenantId;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::edge::IdempotencyConfig;

pub(super) type Digest = [u8; 32];

/// What an entry takes beside its body: its headers, and its place in the tables.
const ENTRY_BYTES: usize = 768;

#[derive(Clone)]
pub(super) struct Answer {
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
}

pub(super) enum Claim {
    /// The key is new, and now the caller's to answer.
    First(Turn),
    /// The same request is being answered. This closes when it is worth claiming again.
    Running(watch::Receiver<()>),
    Answered(Arc<Answer>),
    /// The key belongs to another request.
    Mismatch,
    /// Too many requests are running.
    Full,
}

enum Progress {
    Running(watch::Sender<()>),
    Answered(Arc<Answer>),
}

#[derive(Default)]
pub(in crate::edge) struct Ledger(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// Each with its request's fingerprint.
    by_key: AHashMap<Digest, (Digest, Progress)>,
    shares: AHashMap<TenantId, Share>,
    /// Of all shares together.
    answers: usize,
    bytes: usize,
}

/// One tenant's answers.
#[derive(Default)]
struct Share {
    /// The answered keys and their sizes, oldest first. A running one is never forgotten.
    answered: VecDeque<(Instant, Digest, usize)>,
    bytes: usize,
}

impl Ledger {
    pub(super) fn claim(
        self: &Arc<Self>,
        tenant: TenantId,
        key: Digest,
        request: Digest,
        config: &IdempotencyConfig,
    ) -> Claim {
        let mut entries = self.0.lock();
        match entries.by_key.get(&key) {
            Some((first, _)) if *first != request => Claim::Mismatch,
            Some((_, Progress::Running(done))) => Claim::Running(done.subscribe()),
            Some((_, Progress::Answered(answer))) => Claim::Answered(answer.clone()),
            None if entries.by_key.len() - entries.answers >= config.max_keys => Claim::Full,
            None => {
                entries.by_key.insert(key, (request, Progress::Running(watch::Sender::new(()))));
                Claim::First(Turn {
                    ledger: self.clone(),
                    tenant,
                    key,
                    request,
                    config: config.clone(),
                    answer: None,
                })
            }
        }
    }

    pub(in crate::edge) fn trim(&self, config: &IdempotencyConfig) {
        let mut entries = self.0.lock();
        entries.forget_older_than(Duration::from_secs(config.seconds));
        entries.make_room(config);
    }

    pub(in crate::edge) fn kept(&self) -> usize {
        self.0.lock().answers
    }
}

impl Entries {
    fn add(&mut self, tenant: TenantId, key: Digest, bytes: usize) {
        let share = self.shares.entry(tenant).or_default();
        share.answered.push_back((Instant::now(), key, bytes));
        share.bytes += bytes;
        (self.answers, self.bytes) = (self.answers + 1, self.bytes + bytes);
    }

    /// The largest share pays, so each tenant is sure of an equal one.
    fn make_room(&mut self, config: &IdempotencyConfig) {
        while self.answers > config.max_keys || self.bytes > config.max_bytes {
            let by_count = self.answers > config.max_keys;
            let size = |share: &Share| if by_count { share.answered.len() } else { share.bytes };
            let Some((&tenant, _)) = self.shares.iter().max_by_key(|(_, share)| size(share)) else { break };
            self.forget_oldest(tenant, Duration::ZERO);
        }
    }

    fn forget_older_than(&mut self, age: Duration) {
        for tenant in self.shares.keys().copied().collect::<Vec<_>>() {
            while self.forget_oldest(tenant, age).is_some() {}
        }
    }

    /// Does nothing unless the tenant has an answer of at least this age.
    fn forget_oldest(&mut self, tenant: TenantId, age: Duration) -> Option<()> {
        let share = self.shares.get_mut(&tenant)?;
        let (_, key, bytes) = share.answered.pop_front_if(|(at, ..)| at.elapsed() >= age)?;
        share.bytes -= bytes;
        if share.answered.is_empty() {
            self.shares.remove(&tenant);
        }
        (self.answers, self.bytes) = (self.answers - 1, self.bytes - bytes);
        self.by_key.remove(&key).map(drop)
    }
}

/// The right to answer a key. Dropping it frees the key, unless it has an answer to keep.
pub(super) struct Turn {
    ledger: Arc<Ledger>,
    tenant: TenantId,
    key: Digest,
    request: Digest,
    config: IdempotencyConfig,
    answer: Option<Answer>,
}

impl Turn {
    pub(super) fn keep(mut self, answer: Answer) {
        self.answer = Some(answer);
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut entries = self.ledger.0.lock();
        let Some(answer) = self.answer.take() else { return drop(entries.by_key.remove(&self.key)) };
        let bytes = ENTRY_BYTES + answer.body.len();
        entries.by_key.insert(self.key, (self.request, Progress::Answered(Arc::new(answer))));
        entries.add(self.tenant, self.key, bytes);
        entries.make_room(&self.config);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_answers_make_way_and_running_requests_never_do() {
        let by_count = IdempotencyConfig { max_keys: 2, ..IdempotencyConfig::default() };
        let by_size = IdempotencyConfig { max_bytes: 2 * ENTRY_BYTES + 20, ..IdempotencyConfig::default() };
        for config in [by_count, by_size] {
            let ledger = Arc::new(Ledger::default());
            let claim = |key| ledger.claim(TenantId::of("demo/dev"), [key; 32], [0; 32], &config);
            let _running = claim(0);
            for key in 1..=3 {
                let Claim::First(turn) = claim(key) else { panic!("the key is new") };
                turn.keep(Answer {
                    status: StatusCode::OK,
                    headers: HeaderMap::new(),
                    body: vec![0; 10].into(),
                });
            }
            let claims = [0, 1, 2, 3].map(claim);
            assert!(matches!(
                claims,
                [Claim::Running(_), Claim::First(_), Claim::Answered(_), Claim::Answered(_)]
            ));
            assert_eq!(matches!(claim(4), Claim::Full), config.max_keys == 2);
        }
    }

    #[test]
    fn one_tenants_flood_costs_another_no_answer() {
        let by_count = IdempotencyConfig { max_keys: 10, ..IdempotencyConfig::default() };
        let by_size = IdempotencyConfig { max_bytes: 10 * ENTRY_BYTES, ..IdempotencyConfig::default() };
        for config in [by_count, by_size] {
            let ledger = Arc::new(Ledger::default());
            let tenant = |key| TenantId::of(if key < 4 { "quiet/dev" } else { "flood/dev" });
            let claim = |key| ledger.claim(tenant(key), [key; 32], [0; 32], &config);
            for key in 0..=u8::MAX {
                let Claim::First(turn) = claim(key) else { panic!("the key is new") };
                turn.keep(Answer { status: StatusCode::OK, headers: HeaderMap::new(), body: Bytes::new() });
            }
            let kept = (0..=u8::MAX).filter(|&key| matches!(claim(key), Claim::Answered(_)));
            assert!(kept.eq((0..4).chain(250..=255)));
            ledger.trim(&IdempotencyConfig { seconds: 0, ..config });
            let entries = ledger.0.lock();
            assert_eq!(
                (entries.by_key.len(), entries.shares.len(), entries.answers, entries.bytes),
                (0, 0, 0, 0)
            );
        }
    }
}
