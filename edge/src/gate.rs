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

use crate::{AddressRange, Subscriber};

const BACKEND_KNOWN_FOR: Duration = Duration::from_secs(24 * 60 * 60);
const MOST_BACKENDS: usize = 4096;

/// The caps in force.
#[derive(Clone, Copy)]
pub struct Caps<'a> {
    /// On all strangers' connections.
    pub max: usize,
    /// On those of one address; zero for none.
    pub per_address: usize,
    /// Addresses to which only `max` applies.
    pub exempt: &'a [AddressRange],
    /// Addresses that are no strangers.
    pub uncounted: &'a [AddressRange],
}

/// The cap that a connection would pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    /// [`Caps::max`], or the share of descriptors.
    Total,
    /// [`Caps::per_address`].
    Address,
}

/// Counts one listener's connections.
pub struct Gate {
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
    /// Strangers get at most so many `sixteenths` of the process's file descriptors.
    pub fn new(sixteenths: usize) -> Arc<Self> {
        let limit = getrlimit(Resource::RLIMIT_NOFILE).map_or(usize::MAX, |(soft, _)| soft as usize);
        let descriptors = limit / 16 * sixteenths;
        Arc::new(Self { descriptors, open: AtomicUsize::new(0), tally: Mutex::default() })
    }

    /// How many passes are out.
    pub fn open(&self) -> usize {
        self.open.load(Relaxed)
    }

    /// Counts a connection from `peer` until its pass is dropped.
    pub fn admit(self: &Arc<Self>, peer: IpAddr, caps: Caps<'_>) -> Result<Pass, Overflow> {
        let proxy = AddressRange::any_holds(caps.uncounted, peer);
        let mut tally = self.tally.lock();
        let backend = tally.backends.get(&peer).is_some_and(|seen| seen.elapsed() < BACKEND_KNOWN_FOR);
        let stranger = !proxy && !backend;
        if stranger {
            if tally.strangers >= caps.max.min(self.descriptors) {
                return Err(Overflow::Total);
            }
            let limit = caps.per_address;
            let held = tally.by_address.entry(peer.into()).or_default();
            if limit != 0 && *held >= limit && !AddressRange::any_holds(caps.exempt, peer) {
                return Err(Overflow::Address);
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
pub struct Pass {
    gate: Arc<Gate>,
    peer: IpAddr,
    stranger: AtomicBool,
    vouched: AtomicBool,
}

impl Pass {
    /// The address that it counts against.
    pub fn peer(&self) -> IpAddr {
        self.peer
    }

    /// The connection has carried a publisher key.
    pub fn vouch(&self) {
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
