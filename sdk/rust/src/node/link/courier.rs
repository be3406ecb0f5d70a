//! Seals what one peer sends the other, and puts it on a path.

use std::net::SocketAddr;

use muster_shared::{
    AttemptId, ReplayWindow, Role, Secret,
    http::Meeting,
    limits::DATAGRAM_BYTES,
    wire::{Envelope, Frame, Signal, SignalBody},
};

use super::channel::{Channel, OVERHEAD_BYTES};
use crate::node::context::Context;

/// One way to the other peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Via(pub(super) SocketAddr);

impl Via {
    pub(super) fn address(self) -> Option<SocketAddr> {
        Some(self.0)
    }
}

/// A way to the other peer, and how much it carries.
#[derive(Clone, Copy)]
pub(super) struct Route {
    pub(super) via: Via,
    pub(super) datagram_bytes: usize,
}

impl Route {
    pub(super) fn unprobed(via: Via) -> Self {
        Self { via, datagram_bytes: DATAGRAM_BYTES }
    }

    pub(super) fn usable_bytes(self) -> usize {
        self.datagram_bytes - OVERHEAD_BYTES
    }
}

pub(super) struct Courier {
    attempt: AttemptId,
    secret: Secret,
    role: Role,
    next_sequence: u32,
    window: ReplayWindow<16>,
    pub(super) channel: Option<Channel>,
}

impl Courier {
    pub(super) fn new(meeting: &Meeting, role: Role) -> Self {
        let (attempt, secret) = (meeting.attempt, meeting.link_secret.clone());
        Self { attempt, secret, role, next_sequence: 0, window: ReplayWindow::default(), channel: None }
    }

    pub(super) fn signal(&mut self, via: Via, body: SignalBody, context: &mut Context) {
        let signal = Signal { from: self.role, sequence: self.next_sequence, body };
        self.next_sequence = self.next_sequence.saturating_add(1);
        let datagram = signal.seal(self.attempt, &self.secret, &mut context.rng);
        context.transmit(via.0, datagram.to_vec());
    }

    /// Returns what a signal says, if the other peer sealed it and it is new.
    pub(super) fn open_signal(&mut self, envelope: &Envelope<'_>) -> Option<SignalBody> {
        let signal = Signal::open(envelope, &self.secret).ok()?;
        (signal.from != self.role && self.window.accept(signal.sequence.into())).then_some(signal.body)
    }

    pub(super) fn frame(&mut self, route: Route, frame: &Frame<'_>, context: &mut Context) {
        if let Some(datagram) = self.channel.as_mut().and_then(|channel| channel.seal(frame, 0)) {
            context.transmit(route.via.0, datagram);
        }
    }

    pub(super) fn game(&mut self, route: Route, bytes: &[u8], context: &mut Context) {
        let frames = self.channel.as_mut().map(|channel| channel.split(bytes, route.usable_bytes()));
        frames.into_iter().flatten().flatten().for_each(|frame| self.frame(route, &frame, context));
    }
}
