//! A timer wheel whose lists share one pool of nodes, so that a timer set in place of one that has just
//! fired never allocates.

use std::mem;

use muster_shared::Timestamp;

/// Timers only free memory and report, so they can be this late, and a quiet worker wakes only this often.
const TICK_MS: u64 = 256;
/// One turn outlasts the usual lease. A later timer waits in its slot for further turns.
const SLOTS: u64 = 256;

/// The index of a list's first node.
type List = Option<u32>;

struct Node<T> {
    at: Timestamp,
    value: T,
    next: List,
}

pub(super) struct Wheel<T> {
    nodes: Vec<Node<T>>,
    slots: [List; SLOTS as usize],
    /// What is left of the slot that was last taken up.
    current: List,
    free: List,
    /// The first tick whose slot has not been taken up.
    tick: u64,
    pending: usize,
}

impl<T: Copy> Wheel<T> {
    /// It allocates again only when more than `timers` are pending.
    pub(super) fn with_capacity(timers: usize) -> Self {
        Self {
            nodes: Vec::with_capacity(timers),
            slots: [None; _],
            current: None,
            free: None,
            tick: 0,
            pending: 0,
        }
    }

    pub(super) fn insert(&mut self, at: Timestamp, value: T, now: Timestamp) {
        // An empty wheel has not been turning, and the clock may have been set back.
        if self.pending == 0 || now.0 / TICK_MS < self.tick {
            self.tick = now.0 / TICK_MS;
        }
        let node = Node { at, value, next: None };
        let index = match self.free {
            Some(index) => {
                self.free = mem::replace(&mut self.nodes[index as usize], node).next;
                index
            }
            None => {
                self.nodes.push(node);
                self.nodes.len() as u32 - 1
            }
        };
        self.pending += 1;
        self.file(index);
    }

    /// Takes a timer that is due, with the time that it was set for.
    pub(super) fn pop_due(&mut self, now: Timestamp) -> Option<(Timestamp, T)> {
        loop {
            let Some(index) = self.current else {
                self.current = self.take_slot(now)?;
                continue;
            };
            let node = &mut self.nodes[index as usize];
            self.current = node.next;
            if node.at <= now {
                node.next = self.free.replace(index);
                self.pending -= 1;
                return Some((node.at, node.value));
            }
            self.file(index);
        }
    }

    pub(super) fn next_deadline(&self) -> Option<Timestamp> {
        let tick = self.tick + u64::from(self.current.is_none());
        (self.pending > 0).then_some(Timestamp(tick * TICK_MS))
    }

    /// Empties the next slot whose tick has wholly passed. After a long gap, one turn visits them all.
    fn take_slot(&mut self, now: Timestamp) -> Option<List> {
        let present = now.0 / TICK_MS;
        self.tick = self.tick.clamp(present.saturating_sub(SLOTS), present);
        if self.tick == present {
            return None;
        }
        let slot = self.tick % SLOTS;
        self.tick += 1;
        Some(self.slots[slot as usize].take())
    }

    fn file(&mut self, index: u32) {
        let node = &mut self.nodes[index as usize];
        let slot = (node.at.0 / TICK_MS).max(self.tick) % SLOTS;
        node.next = self.slots[slot as usize].replace(index);
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn every_timer_fires_once_never_early_and_within_a_tick() {
        let mut rng = StdRng::seed_from_u64(1);
        let (mut wheel, mut now, mut fired) = (Wheel::with_capacity(0), Timestamp(1_000_000), Vec::new());
        (0..2000).for_each(|id| wheel.insert(Timestamp(now.0 + rng.random_range(0..300_000)), id, now));
        while let Some(deadline) = wheel.next_deadline() {
            now = deadline;
            while let Some((at, id)) = wheel.pop_due(now) {
                assert!(at <= now && now.0 - at.0 <= TICK_MS);
                fired.push(id);
            }
        }
        fired.sort_unstable();
        assert!(fired.into_iter().eq(0..2000));
    }

    #[test]
    fn timers_survive_a_clock_that_jumps_either_way() {
        let day = 86_400_000;
        let mut wheel = Wheel::with_capacity(0);
        wheel.insert(Timestamp(2 * day + 500), 'a', Timestamp(2 * day));
        wheel.insert(Timestamp(day + 500), 'b', Timestamp(day));
        assert_eq!(wheel.pop_due(Timestamp(day + 1000)), Some((Timestamp(day + 500), 'b')));
        assert_eq!(wheel.pop_due(Timestamp(day + 1000)), None);
        assert_eq!(wheel.pop_due(Timestamp(9 * day)), Some((Timestamp(2 * day + 500), 'a')));
    }
}
