//! The edge's metrics.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use muster_edge::Overflow;
use muster_shared::control::Sample;

use super::{rates::Limited, source::Transport};

/// Why the edge ended a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cut {
    TooMany,
    TooManyFromAddress,
    Handshake,
    SlowHead,
    SlowBody,
    Idle,
    Stalled,
}

impl From<Overflow> for Cut {
    fn from(overflow: Overflow) -> Self {
        match overflow {
            Overflow::Total => Self::TooMany,
            Overflow::Address => Self::TooManyFromAddress,
        }
    }
}

// Each in the order of its enum's variants.
const CUTS: [&str; 7] =
    ["too_many", "too_many_from_address", "handshake", "slow_head", "slow_body", "idle", "stalled"];
const TRANSPORTS: [&str; 4] = ["tls", "proxy", "loopback", "plain"];
const LIMITED: [&str; 4] = ["address", "player", "host", "tenant"];

#[derive(Default)]
pub(super) struct Counters {
    cuts: [AtomicU64; CUTS.len()],
    requests: [AtomicU64; TRANSPORTS.len()],
    limited: [AtomicU64; LIMITED.len()],
    replays: AtomicU64,
}

impl Counters {
    pub(super) fn cut(&self, cut: Cut) {
        self.cuts[cut as usize].fetch_add(1, Relaxed);
    }

    pub(super) fn request(&self, transport: Transport) {
        self.requests[transport as usize].fetch_add(1, Relaxed);
    }

    pub(super) fn limited(&self, by: Limited) {
        self.limited[by as usize].fetch_add(1, Relaxed);
    }

    pub(super) fn replay(&self) {
        self.replays.fetch_add(1, Relaxed);
    }

    pub(super) fn samples(
        &self,
        public: usize,
        operator: usize,
        keys: usize,
        (running, shed): (u64, u64),
    ) -> Vec<Sample> {
        let read = |counts: &[AtomicU64]| counts.iter().map(|count| count.load(Relaxed)).collect();
        let open = vec![public as u64, operator as u64];
        let families: [(_, _, _, &[&str], Vec<u64>); 4] = [
            ("connections", "Open connections.", "listener", &["public", "operator"], open),
            ("connections_cut_total", "Connections that the API ended.", "reason", &CUTS, read(&self.cuts)),
            ("requests_total", "Requests, by how they came.", "transport", &TRANSPORTS, read(&self.requests)),
            ("rate_limited_total", "Requests over a rate limit.", "by", &LIMITED, read(&self.limited)),
        ];
        let mut samples = vec![
            sample("idempotency_keys", "Answers kept for repeated requests.", keys as u64),
            sample("idempotent_replays_total", "Answers given again.", self.replays.load(Relaxed)),
            sample("new_work_running", "Running requests of the kinds that are shed.", running),
            sample("shed_total", "Requests refused because the API was overloaded.", shed),
        ];
        for (name, help, label, words, values) in families {
            samples.extend(words.iter().zip(values).map(|(&word, value)| Sample {
                labels: vec![(label.to_owned(), word.to_owned())],
                ..sample(name, help, value)
            }));
        }
        samples
    }
}

fn sample(name: &str, help: &str, value: u64) -> Sample {
    Sample { name: format!("muster_api_{name}"), help: help.to_owned(), labels: Vec::new(), value }
}
