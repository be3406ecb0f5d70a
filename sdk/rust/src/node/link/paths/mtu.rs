//! Finding the largest datagram that a path carries, and noticing when it shrinks.

use std::time::{Duration, Instant};

use muster_shared::limits::{DATAGRAM_BYTES, PROBED_DATAGRAM_BYTES};

use crate::node::context::Context;

/// The UDP payloads of Ethernet, of IPv6 or DS-Lite on it, of PPPoE with IPv6, and of common tunnels.
const SIZES: [u16; 6] = [PROBED_DATAGRAM_BYTES as u16, 1452, 1444, 1392, 1352, 1232];
const TRIES: u8 = 3;
const RETRY: Duration = Duration::from_millis(300);
/// A join, or a path that is about to be bettered, is not worth the large probes.
const FIRST_WAIT: Duration = Duration::from_secs(1);
/// Bounds how long large datagrams can vanish on a path that has shrunk.
const RECHECK: Duration = Duration::from_secs(5);
const SEARCH_AGAIN: Duration = Duration::from_secs(120);

pub(super) struct Mtu {
    confirmed: Option<u16>,
    /// The index in `SIZES` that is being tried or rechecked.
    trying: usize,
    tries: u8,
    next_probe: Instant,
}

impl Mtu {
    pub(super) fn new(now: Instant) -> Self {
        Self { confirmed: None, trying: 0, tries: 0, next_probe: now + FIRST_WAIT }
    }

    pub(super) fn datagram_bytes(&self) -> usize {
        self.confirmed.map_or(DATAGRAM_BYTES, usize::from)
    }

    /// The size to probe now.
    pub(super) fn poll(&mut self, context: &mut Context) -> Option<u16> {
        if !context.tick(&mut self.next_probe, RETRY) {
            return None;
        }
        if self.tries == TRIES {
            self.trying = if self.confirmed.take().is_some() { 0 } else { self.trying + 1 };
            self.tries = 0;
        }
        if self.trying == SIZES.len() {
            (self.trying, self.next_probe) = (0, context.now + SEARCH_AGAIN);
            return None;
        }
        self.tries += 1;
        Some(SIZES[self.trying])
    }

    pub(super) fn echoed(&mut self, size: u16, now: Instant) {
        if let Some(index) =
            SIZES.iter().position(|known| *known == size).filter(|_| Some(size) >= self.confirmed)
        {
            *self = Self { confirmed: Some(size), trying: index, tries: 0, next_probe: now + RECHECK };
        }
    }
}
