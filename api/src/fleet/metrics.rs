//! What the fleet counts.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use muster_shared::control::Sample;

use super::{Fleet, FleetError};
use crate::identity::sample;

/// Why a record or a message was skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flaw {
    Malformed,
    UnknownVersion,
    UnknownKey,
    /// Damaged, made up, or sealed for another place.
    Forged,
    Expired,
    Replayed,
    /// A message that found no room in a queue.
    Overflow,
}

/// In the order of [`Flaw`]. The last two befall only messages.
const FLAWS: [&str; 7] =
    ["malformed", "unknown_version", "unknown_key", "forged", "expired", "replayed", "overflow"];
/// In the order of [`FleetError`], and then success.
const RESULTS: [&str; 6] = ["store_down", "node_gone", "timed_out", "unsupported", "overloaded", "answered"];

#[derive(Default)]
pub(super) struct Counters {
    records: [AtomicU64; FLAWS.len()],
    messages: [AtomicU64; FLAWS.len()],
    calls: [AtomicU64; RESULTS.len()],
    served: AtomicU64,
}

impl Counters {
    pub(super) fn skip_record(&self, flaw: Flaw) {
        self.records[flaw as usize].fetch_add(1, Relaxed);
    }

    pub(super) fn skip_message(&self, flaw: Flaw) {
        self.messages[flaw as usize].fetch_add(1, Relaxed);
    }

    pub(super) fn called(&self, error: Option<FleetError>) {
        self.calls[error.map_or(RESULTS.len() - 1, |error| error as usize)].fetch_add(1, Relaxed);
    }

    pub(super) fn served(&self) {
        self.served.fetch_add(1, Relaxed);
    }
}

impl Fleet {
    pub(crate) fn samples(&self) -> Vec<Sample> {
        let Counters { records, messages, calls, served } = &*self.counters;
        let one = |name: &str, help, labels: &[_], value| {
            sample(&format!("muster_api_fleet_{name}"), help, labels, value)
        };
        let mut samples = vec![
            one("store_up", "Whether this node's heartbeat holds.", &[], self.check().is_ok().into()),
            one("nodes", "Live nodes, this one too.", &[], self.members.nodes.borrow().len() as u64),
            one("resyncs_total", "Times that shared state was renewed.", &[], *self.generation().borrow()),
            one("calls_waiting", "Calls that await another node's answer.", &[], self.bus.waiting() as u64),
            one("calls_served_total", "Calls taken from other nodes.", &[], served.load(Relaxed)),
        ];
        let of_records = &FLAWS[..Flaw::Replayed as usize];
        for (name, help, label, values, counts) in [
            ("skipped_records_total", "Records that were not trusted.", "reason", of_records, &records[..]),
            ("skipped_messages_total", "Messages that were dropped.", "reason", &FLAWS[..], &messages[..]),
            ("calls_total", "Calls to other nodes, by result.", "result", &RESULTS[..], &calls[..]),
        ] {
            let series = values.iter().zip(counts);
            samples.extend(
                series.map(|(value, count)| one(name, help, &[(label, *value)], count.load(Relaxed))),
            );
        }
        samples
    }
}
