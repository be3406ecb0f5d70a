//! In a fleet, the loss of the node that a match is at. Play must go on elsewhere before anything is healed.

use std::time::Duration;

use muster_shared::Path;
use rand::{RngExt, rngs::StdRng};

use super::{Demand, FRAME, JOINS_WORK, SECOND, Stage, demand};
use crate::sim::{NODES, Packet, Player, node_at};

const ELSEWHERE: Duration = Duration::from_secs(5);
/// Several rounds of notices, and the time that a peer lingers.
const EMPTIED: Duration = Duration::from_secs(8);
const LONGEST_DRAIN_GAP: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug)]
pub(super) enum Shift {
    Killed,
    Evacuated,
    /// From the host's site, or the client's.
    CutOff(usize),
    /// That site's datagrams reach it, and its own are lost.
    Unheard(usize),
}

impl Shift {
    pub(super) fn draw(rng: &mut StdRng) -> Self {
        let side = rng.random_range(0..2);
        [Self::Killed, Self::Evacuated, Self::CutOff(side), Self::Unheard(side)][rng.random_range(0..4)]
    }
}

impl Stage<'_> {
    pub(super) fn shift(&mut self, shift: Shift) -> Demand {
        self.world.run(5 * SECOND);
        let (node, began, is_direct) = (self.world.home(), self.world.now(), self.both_are_on(Path::Direct));
        self.world.set_home((node + 1) % NODES);
        match shift {
            Shift::Killed => self.world.stop_node(node),
            Shift::Evacuated => self.world.evacuate(node, true),
            Shift::CutOff(side) | Shift::Unheard(side) => {
                self.part(node, side, matches!(shift, Shift::CutOff(_)));
            }
        }
        demand(self.plays(ELSEWHERE), "play did not resume at another node in time")?;
        if matches!(shift, Shift::Evacuated) {
            self.world.run(EMPTIED);
            demand(self.longest_gap_since(began) < LONGEST_DRAIN_GAP, "an evacuation left a gap")?;
            demand(
                self.pair.iter().all(|side| self.missed_none(*side, began)),
                "an evacuation lost a datagram",
            )?;
        }
        self.world.run(3 * SECOND);
        demand(!is_direct || self.longest_gap_since(began) < 4 * FRAME, "a direct match noticed")?;
        self.world.block(|_| false);
        match shift {
            Shift::Killed => self.world.restart_node(node),
            _ => self.world.evacuate(node, false),
        }
        demand(self.plays(SECOND), "play did not outlast the node's return")?;
        self.check_history()?;
        self.replace_client(JOINS_WORK)
    }

    fn part(&mut self, node: usize, side: usize, both_ways: bool) {
        let site = self.sites[side];
        self.world.block(move |packet: &Packet| {
            (node_at(packet.from) == Some(node) && site.owns(packet.to.ip()))
                || (both_ways && node_at(packet.to) == Some(node) && site.owns(packet.from.ip()))
        });
    }

    fn missed_none(&self, side: Player, since: Duration) -> bool {
        let receipts = self.world[side].game.receipts.iter().filter(|receipt| receipt.at > since);
        let mut numbers: Vec<_> = receipts.map(|receipt| receipt.number).collect();
        numbers.sort_unstable();
        // At either end, a datagram may have overtaken one that is outside the span.
        numbers.windows(2).skip(2).rev().skip(2).all(|pair| pair[1] == pair[0] + 1)
    }
}
