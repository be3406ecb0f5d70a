//! A datagram generator that costs little and knows nothing of a server but how to frame for it.

mod flow;
mod junk;
mod ledger;
mod muster;
mod pattern;
mod pump;
mod sys;

use std::{net::UdpSocket, ops::ControlFlow};

use anyhow::{Context, Result};
use nix::sys::{
    epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags},
    socket::{setsockopt, sockopt},
};
use rand::seq::SliceRandom;
use socket2::SockRef;

use self::pump::Pump;
pub(crate) use self::{
    flow::{Flow, Framing},
    junk::{Forgery, Junk},
    ledger::{Measured, STAMP_BYTES},
    muster::{Lobby, Routes},
    pattern::{Pace, Pattern},
    sys::{Stamped, send_burst},
};
use crate::harness::Meter;

/// Asked for each socket, so that the generator is not where datagrams are lost. The kernel may grant less.
const SOCKET_BUFFER_BYTES: usize = 4 << 20;

/// Flows through one server, which can be run many times.
pub(crate) struct Traffic {
    sockets: Vec<UdpSocket>,
    connected: Vec<bool>,
    /// In a random order, so that no cache or prefetcher of the server's can follow it.
    flows: Vec<Flow>,
    arrivals: Epoll,
    next_flow: usize,
    next_sequence: u64,
}

impl Traffic {
    pub(crate) fn new(sockets: Vec<UdpSocket>, mut flows: Vec<Flow>) -> Result<Self> {
        flows.shuffle(&mut rand::rng());
        let arrivals = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        for (index, socket) in sockets.iter().enumerate() {
            socket.set_nonblocking(true)?;
            SockRef::from(socket).set_recv_buffer_size(SOCKET_BUFFER_BYTES)?;
            SockRef::from(socket).set_send_buffer_size(SOCKET_BUFFER_BYTES)?;
            arrivals.add(socket, EpollEvent::new(EpollFlags::EPOLLIN | EpollFlags::EPOLLET, index as u64))?;
        }
        let connected = connect_senders(&sockets, &flows).context("cannot connect a socket")?;
        Ok(Self { sockets, connected, flows, arrivals, next_flow: 0, next_sequence: 0 })
    }

    /// Sends on this thread, which spins. The CPU of the process `server` is read before the first datagram
    /// is sent and after the last has arrived.
    pub(crate) fn run(&mut self, pattern: &Pattern, server: Option<u32>) -> Result<Measured> {
        self.run_watched(pattern, server, |_| ControlFlow::Continue(()))
    }

    /// Also shows `watch` the counts several times a second, and stops sending if it says so.
    pub(crate) fn run_watched(
        &mut self,
        pattern: &Pattern,
        server: Option<u32>,
        watch: impl FnMut(&Measured) -> ControlFlow<()>,
    ) -> Result<Measured> {
        for socket in &self.sockets {
            setsockopt(socket, sockopt::UdpGroSegment, &pattern.receive_offload)
                .context("cannot set UDP_GRO, which needs Linux 5.0")?;
        }
        let pump = Pump::new(self, pattern)?;
        let meter = server.map(Meter::start).transpose()?;
        let mut measured = pump.run(watch)?;
        measured.server = meter.map(|meter| meter.read()).transpose().context("the server ended")?;
        Ok(measured)
    }
}

/// Connects each sending socket that deals with one address only, which saves a route look-up a datagram.
fn connect_senders(sockets: &[UdpSocket], flows: &[Flow]) -> std::io::Result<Vec<bool>> {
    let mut sole = vec![None; sockets.len()];
    flows.iter().for_each(|flow| sole[flow.from] = Some(flow.destination));
    for flow in flows {
        for end in [flow.from, flow.to] {
            sole[end].take_if(|address| *address != flow.destination);
        }
    }
    let connect = |(socket, sole): (&UdpSocket, Option<_>)| match sole {
        Some(address) => socket.connect(address).map(|()| true),
        None => Ok(false),
    };
    sockets.iter().zip(sole).map(connect).collect()
}
