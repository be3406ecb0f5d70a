//! Numbered datagrams to and from one peer.

use std::{collections::HashSet, net::SocketAddr, time::Duration};

use muster_sdk::{Outcome, Path};
use nix::time::ClockId;
use serde::{Deserialize, Serialize};

/// Begins every datagram of the game.
pub(crate) const MARKER: &[u8] = b"the lab's game says ";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Stream {
    /// Every path that play has been on, in order.
    pub(crate) paths: Vec<Path>,
    pub(crate) address: Option<SocketAddr>,
    pub(crate) usable_bytes: usize,
    pub(crate) ended: Option<Outcome>,
    pub(crate) sent: u32,
    /// Distinct numbers.
    pub(crate) received: u32,
    pub(crate) received_on_path: u32,
    pub(crate) repeated: u32,
    pub(crate) largest_bytes: usize,
    pub(crate) first_at: Option<Duration>,
    pub(crate) longest_gap: Duration,
    #[serde(skip)]
    last_at: Option<Duration>,
    #[serde(skip)]
    numbers: HashSet<u32>,
}

impl Stream {
    pub(crate) fn path(&self) -> Option<Path> {
        self.paths.last().copied()
    }

    pub(super) fn moved_to(&mut self, path: Path) {
        self.paths.push(path);
        self.received_on_path = 0;
    }

    /// Pads the datagram to `bytes`. `send` says whether the SDK took it.
    pub(super) fn send(&mut self, bytes: usize, send: impl FnOnce(&[u8]) -> bool) {
        let mut datagram = [MARKER, &self.sent.to_be_bytes()].concat();
        datagram.resize(bytes.max(datagram.len()), 0);
        self.sent += u32::from(send(&datagram));
    }

    pub(super) fn receive(&mut self, datagram: &[u8]) {
        let Some(number) = datagram.strip_prefix(MARKER).and_then(<[u8]>::first_chunk) else { return };
        if !self.numbers.insert(u32::from_be_bytes(*number)) {
            self.repeated += 1;
            return;
        }
        let now = monotonic();
        self.first_at.get_or_insert(now);
        self.longest_gap = self.longest_gap.max(now - self.last_at.replace(now).unwrap_or(now));
        self.largest_bytes = self.largest_bytes.max(datagram.len());
        self.received += 1;
        self.received_on_path += 1;
    }
}

pub(super) fn monotonic() -> Duration {
    ClockId::CLOCK_MONOTONIC.now().expect("Linux has this clock").into()
}
