//! One round of hole punching: open the own NAT with a low TTL, wait for the peer to do the same, then probe.
//!
//! A probe that reaches a NAT before its own peer has sent one can make it remap the port. An opener dies on
//! the way, so it makes the mapping on this side and touches nothing on the other.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use muster_shared::wire::Stage;

use super::{birthday::ManySockets, knock, plan::Plan};
use crate::node::{
    SocketId,
    context::Context,
    link::{
        courier::{Courier, Via},
        paths::Paths,
    },
};

const REOPEN: Duration = Duration::from_millis(250);
/// With no word of the peer for this long, probing blind is better than not at all.
const PATIENCE: Duration = Duration::from_secs(3);
const PROBING: Duration = Duration::from_secs(3);
/// The plain probes get this long before the many-socket method starts.
const ESCALATE: Duration = Duration::from_millis(300);
/// The same in a later round, which play may be waiting for.
const ESCALATE_AGAIN: Duration = Duration::from_millis(50);

pub(super) struct Round {
    ttl: u8,
    escalate: Duration,
    plan: Plan,
    pub(super) stage: Stage,
    /// When the present stage ends.
    deadline: Instant,
    next_knock: Instant,
    many_sockets: Option<ManySockets>,
}

impl Round {
    pub(super) fn ask(number: u16, ttl: u8, now: Instant) -> Self {
        Self {
            ttl,
            escalate: if number == 0 { ESCALATE } else { ESCALATE_AGAIN },
            plan: Plan::default(),
            stage: Stage::Asking,
            deadline: now + PATIENCE,
            next_knock: now,
            many_sockets: None,
        }
    }

    /// The openers leave here and now, ahead of the report that says they have.
    pub(super) fn open(&mut self, plan: Plan, courier: &mut Courier, context: &mut Context) {
        for to in plan.targets() {
            knock(Via::main(to), Some(self.ttl), courier, context);
        }
        (self.plan, self.stage) = (plan, Stage::Opened);
        (self.deadline, self.next_knock) = (context.now + PATIENCE, context.now + REOPEN);
    }

    /// Takes in endpoints that became known after the round opened: the peer's other address family, or
    /// where it has moved to.
    pub(super) fn add(
        &mut self,
        endpoints: &[SocketAddr],
        paths: &mut Paths,
        courier: &mut Courier,
        context: &mut Context,
    ) {
        for to in endpoints {
            if !self.plan.endpoints.contains(to) {
                self.plan.endpoints.retain(|known| known.is_ipv4() != to.is_ipv4());
                self.plan.endpoints.push(*to);
                match self.stage {
                    Stage::Probing => paths.search(Via::main(*to), context.now),
                    _ => knock(Via::main(*to), Some(self.ttl), courier, context),
                }
            }
        }
    }

    /// The peer may have learnt more of its NAT since this side opened. Its word on opening is final.
    pub(super) fn revise(&mut self, plan: Plan) {
        (self.plan.predicted, self.plan.birthday) = (plan.predicted, plan.birthday);
    }

    pub(super) fn go(&mut self, paths: &mut Paths, now: Instant) {
        self.plan.endpoints.iter().for_each(|to| paths.search(Via::main(*to), now));
        self.many_sockets =
            self.plan.birthday.map(|part| ManySockets::new(part, self.ttl, now + self.escalate));
        (self.stage, self.deadline, self.next_knock) = (Stage::Probing, now + PROBING, now);
    }

    /// Says whether the round goes on.
    pub(super) fn poll(
        &mut self,
        sockets: &mut Vec<SocketId>,
        paths: &mut Paths,
        courier: &mut Courier,
        context: &mut Context,
    ) -> bool {
        if self.stage == Stage::Opened && context.reached(self.deadline) {
            self.go(paths, context.now);
        }
        if self.stage != Stage::Asking && context.tick(&mut self.next_knock, REOPEN) {
            match self.stage {
                Stage::Probing => {
                    self.plan.predicted.iter().for_each(|to| knock(Via::main(*to), None, courier, context))
                }
                _ => {
                    self.plan.targets().for_each(|to| knock(Via::main(to), Some(self.ttl), courier, context))
                }
            }
        }
        if let Some(many_sockets) = &mut self.many_sockets {
            many_sockets.poll(sockets, courier, context);
        }
        !context.reached(self.deadline)
    }
}
