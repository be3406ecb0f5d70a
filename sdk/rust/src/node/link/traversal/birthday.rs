//! The many-socket method. One side makes 256 mappings; among 64,512 ports, 1,024 random probes from the
//! other side then hit one 98 times in 100.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use rand::RngExt;

use super::{
    knock,
    plan::{Birthday, FIRST_PORT},
};
use crate::node::{
    SocketId,
    context::Context,
    link::courier::{Courier, Via},
};

const SOCKETS: usize = 256;
const PROBES: usize = 2048;
/// A thousand datagrams a second, which a home router's queues and tables take.
const SPRAY_STEP: (usize, Duration) = (16, Duration::from_millis(16));
const OPEN_STEP: (usize, Duration) = (32, Duration::from_millis(8));
/// The sockets must be open before the probes that are to hit them.
const HEAD_START: Duration = Duration::from_millis(100);
/// If half of the probes have missed, the TTL may have been too low to pass this side's own NATs.
const REOPEN: Duration = Duration::from_millis(1300);

pub(super) struct ManySockets {
    part: Birthday,
    ttl: u8,
    next_step: Instant,
    sent: usize,
}

impl ManySockets {
    pub(super) fn new(part: Birthday, ttl: u8, start: Instant) -> Self {
        let next_step = if matches!(part, Birthday::Spray(_)) { start + HEAD_START } else { start };
        Self { part, ttl, next_step, sent: 0 }
    }

    /// `sockets` gains those that are opened.
    pub(super) fn poll(&mut self, sockets: &mut Vec<SocketId>, courier: &mut Courier, context: &mut Context) {
        match self.part {
            Birthday::Open(to) => self.open(to, sockets, courier, context),
            Birthday::Spray(to) => self.spray(to, courier, context),
        }
    }

    fn open(
        &mut self,
        to: SocketAddr,
        sockets: &mut Vec<SocketId>,
        courier: &mut Courier,
        context: &mut Context,
    ) {
        let (count, interval) = OPEN_STEP;
        let interval = if self.sent + count == SOCKETS { REOPEN } else { interval };
        if self.sent >= 2 * SOCKETS || !context.tick(&mut self.next_step, interval) {
            return;
        }
        let ttl = (self.sent < SOCKETS).then_some(self.ttl);
        if ttl.is_some() {
            let opened = std::iter::from_fn(|| context.open_socket())
                .take(count.min(SOCKETS.saturating_sub(sockets.len())));
            sockets.extend(opened);
        }
        for socket in sockets.iter().skip(self.sent % SOCKETS).take(count) {
            knock(Via::Straight { socket: *socket, to }, ttl, courier, context);
        }
        self.sent += count;
    }

    fn spray(&mut self, to: SocketAddr, courier: &mut Courier, context: &mut Context) {
        let (count, interval) = SPRAY_STEP;
        if self.sent >= PROBES || !context.tick(&mut self.next_step, interval) || !context.may_spray(count) {
            return;
        }
        for _ in 0..count {
            let port = context.rng.random_range(FIRST_PORT..=u16::MAX);
            knock(Via::main(SocketAddr::new(to.ip(), port)), None, courier, context);
        }
        self.sent += count;
    }
}
