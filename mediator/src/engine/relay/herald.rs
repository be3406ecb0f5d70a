//! Telling running pairs of the standbys, and sending them there.

use std::time::Duration;

use muster_shared::{
    Role, Standbys, Timestamp,
    wire::{Advice, NoticeBody},
};
use serde::{Deserialize, Serialize};

use super::{
    Relay,
    route::End,
    table::{Slot, State},
};
use crate::engine::{SENDS_PER_EXPIRY, context::Context};

/// Makes 1,200 pairs a second, which a standby takes in beside its own play.
const STEP: Duration = Duration::from_millis(20);
const VISITS_PER_STEP: usize = 4096;
const BETWEEN_ROUNDS: Duration = Duration::from_millis(500);
/// Peers do not confirm a list. One who misses every copy has it with the next binding.
const ROUNDS_PER_CHANGE: u8 = 3;

/// What the API has ordered.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Orders {
    standbys: Standbys,
    evacuates: bool,
}

/// Goes round the table, a few times after each change and for as long as an evacuation lasts.
#[derive(Default)]
pub(super) struct Herald {
    orders: Orders,
    /// Counts the present round too.
    rounds: u8,
    next_slot: usize,
    due: Timestamp,
}

impl Herald {
    pub(super) fn advice(&self) -> Advice {
        let Orders { standbys, evacuates } = self.orders;
        Advice { standbys, leave: evacuates && !standbys.is_empty() }
    }

    pub(super) fn next_deadline(&self) -> Option<Timestamp> {
        (self.rounds > 0 || self.advice().leave).then_some(self.due)
    }

    pub(super) fn save(&self) -> (Orders, u8) {
        (self.orders, self.rounds)
    }

    pub(super) fn restore((orders, rounds): (Orders, u8)) -> Self {
        Self { orders, rounds: rounds.min(ROUNDS_PER_CHANGE + 1), ..Self::default() }
    }

    /// A round that is under way goes on, so that changes in quick succession starve no part of the table.
    fn obey(&mut self, orders: Orders, now: Timestamp) {
        let before = self.advice();
        self.orders = orders;
        if self.advice() != before {
            self.rounds = ROUNDS_PER_CHANGE + u8::from(self.next_slot > 0);
            self.due = self.due.min(now + STEP);
        }
    }

    /// A clock that was set back must not stall it.
    fn is_due(&self, now: Timestamp) -> bool {
        self.next_deadline().is_some_and(|due| due <= now || due > now + BETWEEN_ROUNDS)
    }

    fn next(&mut self, slots: usize, now: Timestamp) -> Option<Slot> {
        if self.next_slot >= slots {
            (self.next_slot, self.due) = (0, now + BETWEEN_ROUNDS);
            self.rounds = self.rounds.saturating_sub(1);
            return None;
        }
        (self.next_slot, self.due) = (self.next_slot + 1, now + STEP);
        Some(Slot(self.next_slot as u32 - 1))
    }
}

impl Relay {
    pub(in crate::engine) fn set_standbys(&mut self, standbys: Standbys, now: Timestamp) {
        self.herald.obey(Orders { standbys, ..self.herald.orders }, now);
    }

    pub(in crate::engine) fn evacuate(&mut self, evacuates: bool, now: Timestamp) {
        self.herald.obey(Orders { evacuates, ..self.herald.orders }, now);
    }
}

/// Tells the next few pairs, if it is time.
pub(super) fn advise(cx: &mut Context<'_>) {
    if !cx.resources.relay.herald.is_due(cx.now) {
        return;
    }
    let mut sent = 0;
    for _ in 0..VISITS_PER_STEP {
        let Relay { herald, table, .. } = &mut cx.resources.relay;
        let Some(slot) = herald.next(table.slots(), cx.now) else { break };
        sent += visit(slot, cx);
        if sent + Role::ALL.len() > SENDS_PER_EXPIRY {
            break;
        }
    }
    cx.resources.counters.routes = cx.resources.relay.table.in_use();
}

/// Returns how many ends it told.
fn visit(slot: Slot, cx: &mut Context<'_>) -> usize {
    let (advice, state) = (cx.resources.relay.herald.advice(), cx.resources.relay.table.state(slot));
    let mut told = 0;
    for &role in Role::ALL.iter().filter(|_| state == State::Live) {
        if let Some((capability, endpoint)) = cx.resources.relay.listener(End { slot, role }, cx.now) {
            cx.notify(&capability, endpoint, NoticeBody::Advice(advice));
            told += 1;
        }
    }
    if told == 0 && advice.leave && state != State::Free {
        cx.resources.relay.table.set_deserted(slot, true);
    }
    told
}
