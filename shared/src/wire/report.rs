//! What a peer says of itself, and what the mediator passes on to the other.

use std::net::SocketAddr;

use arrayvec::ArrayVec;

use super::{Malformed, Reader, codec::Put};
use crate::{Mapping, limits::LOCAL_CANDIDATES};

/// How far a peer has come in a round of hole punching.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// It wants the round, and has sent the other peer nothing yet.
    #[default]
    Asking = 0,
    /// It has opened its own NAT: probes are now safe to send to it.
    Opened = 1,
    /// It knows that both have opened, and needs no further word.
    Probing = 2,
}

/// What a peer has found out about its NAT.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Nat {
    /// How it picks ports.
    pub mapping: Mapping,
    /// The port that a sequential NAT should hand out next; otherwise zero.
    pub next_port: u16,
    /// Whether the peer can open many sockets, which a game on its own socket cannot.
    pub many_sockets: bool,
}

/// A peer's claims about itself. None of it is verified.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// The round of hole punching. The introduction starts round zero.
    pub round: u16,
    /// How far the peer has come in it.
    pub stage: Stage,
    /// Its NAT.
    pub nat: Nat,
    /// Its addresses on local networks.
    pub candidates: ArrayVec<SocketAddr, LOCAL_CANDIDATES>,
}

impl Report {
    /// Whether the peer comes by a bridge, so that its endpoint is the gateway's.
    pub fn is_bridged(&self) -> bool {
        self.nat.mapping == Mapping::Blocked
    }

    /// This report as it goes through a bridge: nothing in it invites a probe.
    pub fn bridged(&self) -> Self {
        let nat = Nat { mapping: Mapping::Blocked, ..Nat::default() };
        Self { round: self.round, stage: self.stage, nat, candidates: ArrayVec::new() }
    }

    pub(super) fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        const STAGES: [Stage; 3] = [Stage::Asking, Stage::Opened, Stage::Probing];
        Ok(Self {
            round: reader.u16()?,
            stage: reader.code(|code| STAGES.get(usize::from(code)).copied())?,
            nat: Nat {
                mapping: reader.code(Mapping::from_code)?,
                next_port: reader.u16()?,
                many_sockets: reader.u8()? & 1 != 0,
            },
            candidates: reader.addresses()?,
        })
    }

    pub(super) fn write(&self, out: &mut impl Put) {
        out.put(&self.round.to_be_bytes());
        out.put(&[self.stage as u8, self.nat.mapping as u8]);
        out.put(&self.nat.next_port.to_be_bytes());
        out.put(&[self.nat.many_sockets.into()]);
        out.put_addresses(&self.candidates);
    }
}

/// What a peer is told of the other. All of it is empty under the relay policy `always`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PeerView {
    /// Where the mediator has proved the other peer to be: at most one address per family.
    pub endpoints: ArrayVec<SocketAddr, 2>,
    /// The other peer's report, without the candidates that may not be passed on.
    pub report: Report,
}

impl PeerView {
    pub(super) fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(Self { endpoints: reader.addresses()?, report: Report::read(reader)? })
    }

    pub(super) fn write(&self, out: &mut impl Put) {
        out.put_addresses(&self.endpoints);
        self.report.write(out);
    }
}
