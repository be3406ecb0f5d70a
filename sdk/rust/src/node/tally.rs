//! Counting the ports that a sequential NAT hands out after it was last observed.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    time::{Duration, Instant},
};

use super::SocketId;

/// How long Linux keeps a flow that has had no lasting answer.
pub(super) const FLOW_LIFE: Duration = Duration::from_secs(30);

struct Flow {
    /// Its port, counted from the first one after the observation.
    step: u16,
    used_at: Instant,
}

impl Flow {
    fn is_live(&self, now: Instant) -> bool {
        now < self.used_at + FLOW_LIFE
    }
}

#[derive(Default)]
pub(super) struct Tally {
    flows: BTreeMap<(SocketId, SocketAddr), Flow>,
    swept_at: Option<Instant>,
    next_step: u16,
}

impl Tally {
    /// Only a flow that the NAT does not already have takes a port.
    pub(super) fn sent(&mut self, socket: SocketId, to: SocketAddr, now: Instant) {
        if self.swept_at.is_none_or(|swept_at| now >= swept_at + FLOW_LIFE) {
            self.flows.retain(|_, flow| flow.is_live(now));
            self.swept_at = Some(now);
        }
        let known = self.known(socket, to, now);
        self.flows.insert((socket, to), Flow { step: known.unwrap_or(self.next_step), used_at: now });
        self.next_step = self.next_step.wrapping_add(known.is_none().into());
    }

    /// The step of the main socket's flow to `to`, or if it has none, of the next new flow.
    pub(super) fn step_towards(&self, to: Option<SocketAddr>, now: Instant) -> u16 {
        to.and_then(|to| self.known(SocketId::MAIN, to, now)).unwrap_or(self.next_step)
    }

    /// Counts from a new observation, `distance` ports after the last.
    pub(super) fn rebase(&mut self, distance: u16) {
        self.flows.values_mut().for_each(|flow| flow.step = flow.step.wrapping_sub(distance));
        self.next_step = 0;
    }

    fn known(&self, socket: SocketId, to: SocketAddr, now: Instant) -> Option<u16> {
        self.flows.get(&(socket, to)).filter(|flow| flow.is_live(now)).map(|flow| flow.step)
    }
}
