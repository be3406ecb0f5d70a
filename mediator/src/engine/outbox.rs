//! What an engine hands back to whoever drives it.

use std::net::SocketAddr;

use muster_shared::control::Event;
use serde::{Deserialize, Serialize};

use super::DropReason;

/// The two ends of a datagram, whichever way it travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    /// The peer's address, as the mediator sees it.
    pub peer: SocketAddr,
    /// The mediator's own address and port.
    pub local: SocketAddr,
}

/// What becomes of a received datagram's own bytes. They stay the caller's, so a verdict costs no copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It was acted on, and any answer is in the outbox.
    Handled,
    /// It was counted, and gets no answer.
    Dropped(DropReason),
    /// It belongs to the engine with this number.
    HandOver(usize),
    /// Its bytes after the relay header are to be sent from `local` to `peer`, unchanged.
    Forward(Link),
}

/// Takes what an engine writes itself.
pub trait Outbox {
    /// Sends `datagram` from `link.local` to `link.peer`, after those given earlier.
    fn send(&mut self, link: Link, datagram: &[u8]);

    /// Tells the API.
    fn emit(&mut self, event: Event);
}

/// An outbox that keeps everything, for simulations.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Collected {
    /// The datagrams sent, oldest first.
    pub datagrams: Vec<(Link, Vec<u8>)>,
    /// The events emitted, oldest first.
    pub events: Vec<Event>,
}

impl Outbox for Collected {
    fn send(&mut self, link: Link, datagram: &[u8]) {
        self.datagrams.push((link, datagram.to_vec()));
    }

    fn emit(&mut self, event: Event) {
        self.events.push(event);
    }
}
