//! Seals what one peer sends the other, and puts it on a path.

use std::net::SocketAddr;

use muster_shared::{
    AttemptId, ReplayWindow, Role, Secret,
    http::Meeting,
    limits::DATAGRAM_BYTES,
    wire::{Envelope, Frame, RelayHeader, Signal, SignalBody},
};

use super::{
    channel::{Channel, OVERHEAD_BYTES},
    tether::Tether,
};
use crate::node::{SocketId, Transmit, context::Context};

/// One way to the other peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Via {
    Straight { socket: SocketId, to: SocketAddr },
    Relay,
}

impl Via {
    pub(super) fn main(to: SocketAddr) -> Self {
        Self::Straight { socket: SocketId::MAIN, to }
    }

    pub(super) fn address(self) -> Option<SocketAddr> {
        match self {
            Self::Straight { to, .. } => Some(to),
            Self::Relay => None,
        }
    }

    pub(super) fn header_bytes(self) -> usize {
        if self == Self::Relay { RelayHeader::BYTES } else { 0 }
    }
}

/// A way to the other peer, and how much it carries.
#[derive(Clone, Copy)]
pub(super) struct Lane {
    pub(super) via: Via,
    pub(super) datagram_bytes: usize,
}

impl Lane {
    pub(super) fn unprobed(via: Via) -> Self {
        Self { via, datagram_bytes: DATAGRAM_BYTES }
    }

    pub(super) fn usable_bytes(self) -> usize {
        self.datagram_bytes - self.via.header_bytes() - OVERHEAD_BYTES
    }
}

pub(super) struct Courier {
    attempt: AttemptId,
    secret: Secret,
    role: Role,
    next_sequence: u32,
    window: ReplayWindow<16>,
    /// The newest signal's sequence.
    newest: u32,
    /// Whether the other peer is on a bridge, by its newest word.
    pub(super) peer_is_bridged: bool,
    pub(super) channel: Option<Channel>,
    pub(super) tether: Option<Tether>,
}

impl Courier {
    pub(super) fn new(meeting: &Meeting, role: Role) -> Self {
        let (attempt, secret) = (meeting.attempt, meeting.link_secret.clone());
        Self {
            attempt,
            secret,
            role,
            next_sequence: 0,
            window: ReplayWindow::default(),
            newest: 0,
            peer_is_bridged: false,
            channel: None,
            tether: None,
        }
    }

    pub(super) fn can_relay(&self) -> bool {
        self.tether.as_ref().is_some_and(Tether::has_route)
    }

    fn is_bridged(&self) -> bool {
        self.tether.as_ref().is_some_and(Tether::is_bridged)
    }

    /// Whether either end of the route is on a bridge.
    pub(super) fn crosses_bridge(&self) -> bool {
        self.is_bridged() || self.peer_is_bridged
    }

    pub(super) fn signal(&mut self, via: Via, body: SignalBody, context: &mut Context) {
        self.signal_with_ttl(via, None, body, context);
    }

    pub(super) fn signal_with_ttl(
        &mut self,
        via: Via,
        ttl: Option<u8>,
        body: SignalBody,
        context: &mut Context,
    ) {
        if let Via::Straight { socket, to } = via {
            context.sounding.sent(socket, to, context.now);
        }
        let datagram = self.seal(via, body, context);
        self.dispatch(via, ttl, datagram, context);
    }

    /// Sends by the route at `mediator`, which need not be the home.
    pub(super) fn signal_through(&mut self, mediator: SocketAddr, body: SignalBody, context: &mut Context) {
        let datagram = self.seal(Via::Relay, body, context);
        if let Some(tether) = &mut self.tether {
            tether.relay(Some(mediator), datagram, context);
        }
    }

    fn seal(&mut self, via: Via, body: SignalBody, context: &mut Context) -> Vec<u8> {
        let signal =
            Signal { from: self.role, bridged: self.is_bridged(), sequence: self.next_sequence, body };
        self.next_sequence = self.next_sequence.saturating_add(1);
        let sealed = signal.seal(self.attempt, &self.secret, &mut context.rng);
        [&[0; RelayHeader::BYTES][..via.header_bytes()], &sealed].concat()
    }

    /// Returns what a signal says, if the other peer sealed it and it is new.
    pub(super) fn open_signal(&mut self, envelope: &Envelope<'_>) -> Option<SignalBody> {
        let signal = Signal::open(envelope, &self.secret).ok()?;
        if signal.from == self.role || !self.window.accept(signal.sequence.into()) {
            return None;
        }
        if signal.sequence >= self.newest {
            (self.newest, self.peer_is_bridged) = (signal.sequence, signal.bridged);
        }
        Some(signal.body)
    }

    pub(super) fn frame(&mut self, lane: Lane, frame: &Frame<'_>, context: &mut Context) {
        if let Some(datagram) =
            self.channel.as_mut().and_then(|channel| channel.seal(frame, lane.via.header_bytes()))
        {
            self.dispatch(lane.via, None, datagram, context);
        }
    }

    pub(super) fn game(&mut self, lane: Lane, bytes: &[u8], context: &mut Context) {
        let frames = self.channel.as_mut().map(|channel| channel.split(bytes, lane.usable_bytes()));
        frames.into_iter().flatten().flatten().for_each(|frame| self.frame(lane, &frame, context));
    }

    fn dispatch(&mut self, via: Via, ttl: Option<u8>, bytes: Vec<u8>, context: &mut Context) {
        match (via, &mut self.tether) {
            (Via::Straight { socket, to }, _) => {
                context.transmits.push_back(Transmit { socket, to, ttl, bytes })
            }
            (Via::Relay, Some(tether)) => tether.relay(None, bytes, context),
            (Via::Relay, None) => {}
        }
    }
}
