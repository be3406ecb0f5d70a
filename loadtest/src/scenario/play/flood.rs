//! Junk that follows the players' own datagrams to their relay.

use std::net::{Ipv4Addr, UdpSocket};

use anyhow::Result;
use muster_sdk::Transmit;
use muster_shared::wire::{Kind, MAGIC, SHARD_OFFSET};
use rand::{Rng, RngExt, rngs::SmallRng};

use super::station::is_relayed_play;
use crate::traffic::{Forgery, send_burst};

/// Where a bind gives the length of its grant: after the prefix, the capability's id and the nonce.
const GRANT_LENGTH_OFFSET: usize = 32;

#[derive(Clone, Copy)]
enum Junk {
    /// From the honest socket.
    Own(Forgery),
    /// From a socket that never bound.
    Foreign(Forgery),
    /// Muster's magic, then noise.
    Magic,
    /// A bind with a grant that nobody sealed.
    Bind,
    /// A request that a peer really sent, with another tag. It costs the most to refuse.
    Tampered,
}

const IN_TURN: [Junk; 9] = [
    Junk::Foreign(Forgery::Random),
    Junk::Magic,
    Junk::Own(Forgery::Tag),
    Junk::Foreign(Forgery::Tag),
    Junk::Own(Forgery::Replay),
    Junk::Foreign(Forgery::Replay),
    Junk::Foreign(Forgery::Request),
    Junk::Bind,
    Junk::Tampered,
];

pub(in crate::scenario) struct Flood {
    /// Datagrams that the kernel took.
    pub(in crate::scenario) sent: u64,
    /// The honest datagrams that they followed.
    pub(in crate::scenario) honest: u64,
    multiple: usize,
    burst: usize,
    owed: usize,
    turn: usize,
    /// The latest bind, punch or presence report.
    request: Option<Vec<u8>>,
    stranger: UdpSocket,
    buffer: Vec<u8>,
    rng: SmallRng,
}

impl Flood {
    /// `multiple` for each honest datagram, `burst` in each system call.
    pub(in crate::scenario) fn new(multiple: usize, burst: usize) -> Result<Self> {
        let stranger = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        stranger.set_nonblocking(true)?;
        let (buffer, rng) = (Vec::new(), rand::make_rng());
        Ok(Self {
            sent: 0,
            honest: 0,
            multiple,
            burst,
            owed: 0,
            turn: 0,
            request: None,
            stranger,
            buffer,
            rng,
        })
    }

    /// Whether it has sent each kind of junk.
    pub(in crate::scenario) const fn has_sent_all(&self) -> bool {
        self.turn >= IN_TURN.len()
    }

    pub(super) fn follow(&mut self, socket: &UdpSocket, sent: &Transmit) {
        if matches!(Kind::of(&sent.bytes), Some(Kind::Bind | Kind::Punch | Kind::Presence)) {
            self.request = Some(sent.bytes.clone());
        } else if is_relayed_play(&sent.bytes) {
            (self.honest, self.owed) = (self.honest + 1, self.owed + self.multiple);
            // Chance keeps the bursts from falling on the same few ends in every frame.
            while self.owed >= self.burst && (self.owed >= 2 * self.burst || self.rng.random()) {
                self.owed -= self.burst;
                self.send(socket, sent);
            }
        }
    }

    fn send(&mut self, own: &UdpSocket, honest: &Transmit) {
        self.turn += 1;
        let junk = IN_TURN[self.turn % IN_TURN.len()];
        let request = self.request.as_ref().filter(|_| matches!(junk, Junk::Tampered));
        let model = request.unwrap_or(&honest.bytes);
        self.buffer.clear();
        (0..self.burst).for_each(|_| self.buffer.extend_from_slice(model));
        self.buffer.chunks_mut(model.len()).for_each(|copy| junk.spoil(copy, &mut self.rng));
        let socket = if matches!(junk, Junk::Own(_)) { own } else { &self.stranger };
        if send_burst(socket, Some(&honest.to.into()), &self.buffer, model.len()).is_ok() {
            self.sent += self.burst as u64;
        }
    }
}

impl Junk {
    fn spoil(self, copy: &mut [u8], rng: &mut SmallRng) {
        match self {
            Self::Own(forgery) | Self::Foreign(forgery) => forgery.spoil(copy, 0, rng),
            Self::Magic => {
                rng.fill_bytes(&mut copy[MAGIC.len()..]);
                copy[MAGIC.len()] = rng.random_range(Kind::Presence as u8..=Kind::Data as u8);
            }
            Self::Bind => {
                rng.fill_bytes(&mut copy[SHARD_OFFSET..]);
                copy[MAGIC.len()] = Kind::Bind as u8;
                copy[GRANT_LENGTH_OFFSET..][..2].copy_from_slice(&64_u16.to_be_bytes());
            }
            Self::Tampered => copy.last_chunk_mut::<8>().into_iter().for_each(|tag| rng.fill_bytes(tag)),
        }
    }
}
