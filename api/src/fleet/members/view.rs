//! Fencing: when this node may act as a home, and when another is gone. Time comes from the caller.
//!
//! A lease runs from when its heartbeat was sent, and its entry from when that arrived, so the lease ends first.
//! Three things could still make an absence lie, and each has its rule:
//! - The store lost entries. After any break, absence proves nothing until every older lease has ended.
//! - The process joined after the roster was read. It must be missing from a roster read after it was known.
//! - The process came back after the roster was read. A roster proves absence for half a timeout only, and a
//!   node whose lease lapsed waits that long before it acts again.

use std::time::{Duration, Instant};

use ahash::AHashMap;

use super::roster::Roster;
use crate::fleet::{Node, NodeId, node::Process};

/// A process that is forgotten costs one more heartbeat to be found gone again.
const REMEMBERED: usize = 4096;

pub(super) struct View {
    /// Keeps a lease from counting until the generation has risen.
    pub(super) is_withheld: bool,
    /// How often the lease had ended by the time it was renewed.
    pub(super) lapses: u64,
    timeout: Duration,
    /// Of any node that was seen.
    longest_timeout: Duration,
    lease_until: Option<Instant>,
    probation_until: Option<Instant>,
    unbroken_since: Option<Instant>,
    /// When the last roster was asked for.
    read_at: Option<Instant>,
    present: Vec<Process>,
    unreadable: Vec<NodeId>,
    known: AHashMap<Process, Known>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Known {
    Since(Instant),
    Left,
}

/// One heartbeat's round trip.
#[derive(Clone, Copy)]
pub(super) struct Round {
    pub(super) sent: Instant,
    pub(super) answered: Instant,
    /// Whether the store has surely lost nothing since the last.
    pub(super) is_unbroken: bool,
}

impl View {
    pub(super) fn new(timeout: Duration) -> Self {
        Self {
            is_withheld: false,
            lapses: 0,
            timeout,
            longest_timeout: timeout,
            lease_until: None,
            probation_until: None,
            unbroken_since: None,
            read_at: None,
            present: Vec::new(),
            unreadable: Vec::new(),
            known: AHashMap::new(),
        }
    }

    pub(super) fn holds_lease(&self, now: Instant) -> bool {
        !self.is_withheld
            && self.probation_until.is_none()
            && self.lease_until.is_some_and(|until| now < until)
    }

    /// Ends the lease at once.
    pub(super) fn resign(&mut self, now: Instant) {
        self.lease_until = self.lease_until.map(|until| until.min(now));
    }

    /// `None` if only a newer roster can tell.
    pub(super) fn is_gone(&mut self, process: Process, now: Instant) -> Option<bool> {
        if self.present.contains(&process) {
            return Some(false);
        }
        let Known::Since(known) = *self.known.entry(process).or_insert(Known::Since(now)) else {
            return Some(true);
        };
        let read_at = self.read_at.filter(|&at| known <= at && now < at + self.timeout / 2)?;
        let is_replaced = self.present.iter().any(|other| other.node == process.node);
        Some(is_replaced || (self.is_settled(read_at) && !self.unreadable.contains(&process.node)))
    }

    /// Takes in a roster in which this node has its place.
    pub(super) fn update(&mut self, roster: &Roster, round: Round) {
        if self.known.len() > REMEMBERED {
            self.known.clear();
        }
        self.present.clear();
        for other in &roster.others {
            let process = other.node.process();
            self.longest_timeout = self.longest_timeout.max(Duration::from_millis(other.timeout_ms));
            self.known.insert(process, if other.left { Known::Left } else { Known::Since(round.sent) });
            self.present.extend((!other.left).then_some(process));
        }
        self.unreadable = roster.unreadable.iter().map(|&(id, _)| id).collect();
        if !round.is_unbroken {
            self.unbroken_since = Some(round.answered);
        }
        self.read_at = Some(round.sent);
        self.renew(round);
    }

    /// Whether a node that is not in the roster may only have to write its heartbeat again.
    pub(super) fn may_return(&self, node: &Node) -> bool {
        self.present.iter().all(|other| other.node != node.id)
            && self.known.get(&node.process()) != Some(&Known::Left)
            && !self.is_complete()
    }

    /// Whether the last roster has every node that may act.
    pub(super) fn is_complete(&self) -> bool {
        self.read_at.is_some_and(|at| self.is_settled(at))
    }

    fn renew(&mut self, Round { sent, answered, .. }: Round) {
        if self.lease_until.is_some_and(|until| until <= answered) {
            self.lapses += 1;
            // Whoever has a fresh roster is in this one.
            let is_alone = self.present.is_empty() && self.unreadable.is_empty();
            self.probation_until = (!is_alone).then(|| answered + self.longest_timeout / 2);
        }
        self.probation_until = self.probation_until.filter(|&until| answered < until);
        self.lease_until = Some(sent + self.timeout);
    }

    /// One timeout ends the older leases, and half of one more lets the living reconnect.
    fn is_settled(&self, at: Instant) -> bool {
        self.unbroken_since.is_some_and(|since| since + self.longest_timeout * 3 / 2 <= at)
    }
}

#[cfg(test)]
mod tests {
    use muster_shared::Epoch;

    use super::*;
    use crate::fleet::members::roster::{Heartbeat, Place};

    /// A view with a timeout of a second, and times in milliseconds.
    struct Timeline(View, Instant);

    impl Timeline {
        fn new() -> Self {
            Self(View::new(Duration::from_secs(1)), Instant::now())
        }

        fn at(&self, ms: u64) -> Instant {
            self.1 + Duration::from_millis(ms)
        }

        /// The answer takes 100 ms.
        fn beat(&mut self, sent: u64, is_unbroken: bool, others: &[Heartbeat]) {
            let (others, unreadable) = (others.to_vec(), Vec::new());
            let roster =
                Roster { store_time_ms: 0, place: Place::Kept, others, unreadable, was_damaged: false };
            self.0.update(&roster, Round { sent: self.at(sent), answered: self.at(sent + 100), is_unbroken });
        }

        fn is_gone(&mut self, other: &Heartbeat, ms: u64) -> Option<bool> {
            self.0.is_gone(other.node.process(), self.at(ms))
        }

        fn holds(&self, ms: u64) -> bool {
            self.0.holds_lease(self.at(ms))
        }
    }

    fn other(epoch: u8, timeout_ms: u64) -> [Heartbeat; 1] {
        let heartbeat = serde_json::json!({
            "node": {
                "id": "00000001", "name": "b", "region": "default", "version": "0.1.0", "draining": false,
                "epoch": Epoch::from_bytes([epoch; 8]), "sessions": 0, "max_sessions": 1, "routes": 0,
                "room_players": 0, "load_percent": 0, "mediator": null, "gateway": null, "novelty": 1,
            },
            "timeout_ms": timeout_ms, "subject_key": "", "ticket_key": "", "left": false,
        });
        [serde_json::from_value(heartbeat).unwrap()]
    }

    #[test]
    fn after_a_break_absence_proves_nothing_until_the_longest_lease_has_ended() {
        let (mut time, b) = (Timeline::new(), other(1, 2000));
        time.beat(0, false, &b);
        time.beat(500, false, &[]);
        time.beat(3500, true, &[]);
        assert_eq!(time.is_gone(&b[0], 3600), Some(false));
        assert!(time.0.may_return(&b[0].node));
        time.beat(3600, true, &[]);
        assert_eq!(time.is_gone(&b[0], 3700), Some(true));
        assert_eq!(time.is_gone(&b[0], 4100), None);
    }

    #[test]
    fn a_process_is_judged_only_by_a_roster_read_after_it_was_known() {
        let (mut time, old, new) = (Timeline::new(), other(1, 1000), other(2, 1000));
        time.beat(0, false, &old);
        assert_eq!(time.is_gone(&new[0], 150), None);
        time.beat(140, true, &old);
        assert_eq!(time.is_gone(&new[0], 250), None);
        time.beat(300, true, &new);
        assert_eq!([time.is_gone(&old[0], 400), time.is_gone(&new[0], 400)], [Some(true), Some(false)]);
    }

    #[test]
    fn a_lease_runs_from_the_sending_and_after_a_lapse_outwaits_the_others_rosters() {
        let (mut time, b) = (Timeline::new(), other(1, 1000));
        time.beat(0, false, &b);
        assert!(time.holds(999) && !time.holds(1000));
        time.beat(950, true, &b);
        time.beat(1400, true, &b);
        assert!(!time.holds(1500));
        time.beat(1450, true, &b);
        assert!(time.holds(1550));
        time.beat(5000, false, &[]);
        assert!(time.holds(5100));
        assert_eq!(time.0.lapses, 2);
    }
}
