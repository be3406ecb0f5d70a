//! Counting the ports that a sequential NAT hands out after it was last observed.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    time::{Duration, Instant},
};

use super::SocketId;

/// How long Linux keeps a flow that has had no lasting answer.
pub(super) const FLOW_LIFE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Tally {
    /// When each flow was last used.
    flows: BTreeMap<(SocketId, SocketAddr), Instant>,
    swept_at: Option<Instant>,
    pub(super) ports_taken: u16,
}

impl Tally {
    /// Only a flow that the NAT does not already have takes a port.
    pub(super) fn sent(&mut self, socket: SocketId, to: SocketAddr, now: Instant) {
        let is_live = |used_at: Instant| now < used_at + FLOW_LIFE;
        if !self.swept_at.is_some_and(is_live) {
            self.flows.retain(|_, used_at| is_live(*used_at));
            self.swept_at = Some(now);
        }
        if !self.flows.insert((socket, to), now).is_some_and(is_live) {
            self.ports_taken = self.ports_taken.wrapping_add(1);
        }
    }
}
