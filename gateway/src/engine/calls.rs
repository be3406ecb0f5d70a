//! A room's open RPCs. Whoever takes a call out owes its one answer.

use std::{collections::BTreeMap, time::Instant};

use ahash::AHashMap;
use muster_shared::{limits::OPEN_RPCS, room::ParticipantId};

pub(super) struct OpenCall {
    pub(super) caller: ParticipantId,
    /// The caller's number for it.
    pub(super) id: u64,
    pub(super) deadline: Instant,
}

#[derive(Default)]
pub(super) struct Calls {
    /// All have the same time to live, so this is also the order of their deadlines.
    open: BTreeMap<u64, OpenCall>,
    counts: AHashMap<ParticipantId, usize>,
    last_number: u64,
}

impl Calls {
    /// The room's number for the call, unless its caller has too many open.
    pub(super) fn open(&mut self, call: OpenCall) -> Option<u64> {
        let count = self.counts.entry(call.caller).or_default();
        if *count == OPEN_RPCS {
            return None;
        }
        *count += 1;
        self.last_number += 1;
        self.open.insert(self.last_number, call);
        Some(self.last_number)
    }

    pub(super) fn take(&mut self, number: u64) -> Option<OpenCall> {
        let call = self.open.remove(&number)?;
        self.counts.entry(call.caller).and_modify(|count| *count -= 1);
        Some(call)
    }

    pub(super) fn take_overdue(&mut self, now: Instant) -> Option<OpenCall> {
        let (&number, _) = self.open.first_key_value().filter(|(_, call)| call.deadline <= now)?;
        self.take(number)
    }

    pub(super) fn take_all_of(&mut self, caller: ParticipantId) -> Vec<OpenCall> {
        self.counts.remove(&caller);
        self.open.extract_if(.., |_, call| call.caller == caller).map(|(_, call)| call).collect()
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.open.first_key_value().map(|(_, call)| call.deadline)
    }
}
