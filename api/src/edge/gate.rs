//! How many connections a listener holds.
//!
//! Only strangers' connections are capped. Those of a trusted proxy, and of an address that has lately
//! shown a publisher key, are not counted, so no crowd of strangers can shut them out.

use std::{
    collections::hash_map::Entry,
    net::IpAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use ahash::AHashMap;
use nix::sys::resource::{Resource, getrlimit};
use parking_lot::Mutex;

use super::{AddressRange, Side, counters::Cut, source::Subscriber};
use crate::Config;

const BACKEND_KNOWN_FOR: Duration = Duration::from_secs(24 * 60 * 60);
const MOST_BACKENDS: usize = 4096;

pub(super) struct Gate {
    /// Strangers' share of the process's file descriptors. The rest is for everyone and everything else.
    descriptors: usize,
    open: AtomicUsize,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    strangers: usize,
    by_address: AHashMap<Subscriber, usize>,
    backends: AHashMap<IpAddr, Instant>,
}

impl Gate {
    pub(super) fn new(side: Side) -> Arc<Self> {
        let limit = getrlimit(Resource::RLIMIT_NOFILE).map_or(usize::MAX, |(soft, _)| soft as usize);
        let sixteenths = if side == Side::Public { 13 } else { 1 };
        let descriptors = limit / 16 * sixteenths;
        Arc::new(Self { descriptors, open: AtomicUsize::new(0), tally: Mutex::default() })
    }

    pub(super) fn open(&self) -> usize {
        self.open.load(Relaxed)
    }

    pub(super) fn admit(self: &Arc<Self>, peer: IpAddr, config: &Config) -> Result<Pass, Cut> {
        let proxy = AddressRange::any_holds(&config.trusted_proxies, peer);
        let mut tally = self.tally.lock();
        let backend = tally.backends.get(&peer).is_some_and(|seen| seen.elapsed() < BACKEND_KNOWN_FOR);
        let stranger = !proxy && !backend;
        if stranger {
            if tally.strangers >= config.connections.max.min(self.descriptors) {
                return Err(Cut::TooMany);
            }
            let limit = config.connections.per_address;
            let held = tally.by_address.entry(peer.into()).or_default();
            if limit != 0 && *held >= limit && !AddressRange::any_holds(&config.rates.exempt, peer) {
                return Err(Cut::TooManyFromAddress);
            }
            *held += 1;
            tally.strangers += 1;
        }
        self.open.fetch_add(1, Relaxed);
        Ok(Pass { gate: self.clone(), peer, stranger: stranger.into(), vouched: proxy.into() })
    }
}

impl Tally {
    fn release(&mut self, peer: IpAddr) {
        self.strangers -= 1;
        if let Entry::Occupied(mut held) = self.by_address.entry(peer.into()) {
            *held.get_mut() -= 1;
            if *held.get() == 0 {
                held.remove();
            }
        }
    }

    fn note_backend(&mut self, peer: IpAddr) {
        self.backends.insert(peer, Instant::now());
        if self.backends.len() > MOST_BACKENDS
            && let Some((&oldest, _)) = self.backends.iter().min_by_key(|&(_, seen)| seen)
        {
            self.backends.remove(&oldest);
        }
    }
}

/// One admitted connection.
pub(super) struct Pass {
    gate: Arc<Gate>,
    pub(super) peer: IpAddr,
    stranger: AtomicBool,
    vouched: AtomicBool,
}

impl Pass {
    /// The connection has carried a publisher key.
    pub(super) fn vouch(&self) {
        if !self.vouched.swap(true, Relaxed) {
            let mut tally = self.gate.tally.lock();
            tally.note_backend(self.peer);
            if self.stranger.swap(false, Relaxed) {
                tally.release(self.peer);
            }
        }
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        if *self.stranger.get_mut() {
            self.gate.tally.lock().release(self.peer);
        }
        self.gate.open.fetch_sub(1, Relaxed);
    }
}
