//! The encrypted channel between two peers, and the splitting of game datagrams that a path cannot hold.

use std::collections::VecDeque;

use muster_shared::{
    AttemptId, ReplayWindow,
    limits::{GAME_DATAGRAM_BYTES, PROBED_DATAGRAM_BYTES},
    wire::{DataHeader, Frame, LinkId},
};
use snow::StatelessTransportState;

const TAG_BYTES: usize = 16;
/// What a whole game datagram gains on its way to the wire: the header, the frame's type and the tag.
pub(super) const OVERHEAD_BYTES: usize = DataHeader::BYTES + 1 + TAG_BYTES;
/// How many split datagrams may wait for their other half. Halves are sent back to back.
const WAITING_HALVES: usize = 32;

/// Loss is measured over between one and two times this many datagrams.
const LOSS_SPAN: u64 = 256;

pub(super) struct Channel {
    noise: StatelessTransportState,
    link: LinkId,
    next_nonce: u64,
    /// Wide, because a move to a faster path overtakes all that is still on the slower one.
    window: ReplayWindow<64>,
    /// The nonce that the count of losses starts at, and how many datagrams have come since.
    counted: (u64, u64),
    /// The same for a later nonce, which takes over when it is old enough.
    next_counted: (u64, u64),
    next_message: u32,
    halves: VecDeque<Half>,
    plain: Vec<u8>,
}

struct Half {
    message: u32,
    second: bool,
    bytes: Vec<u8>,
}

impl Channel {
    pub(super) fn new(noise: StatelessTransportState, attempt: AttemptId) -> Self {
        let (window, halves, plain) = Default::default();
        Self {
            noise,
            link: attempt.into(),
            next_nonce: 0,
            window,
            counted: (0, 0),
            next_counted: (0, 0),
            next_message: 0,
            halves,
            plain,
        }
    }

    /// Returns the data datagram, after `headroom` bytes that the caller fills.
    pub(super) fn seal(&mut self, frame: &Frame<'_>, headroom: usize) -> Option<Vec<u8>> {
        let nonce = self.next_nonce;
        self.next_nonce += 1;
        self.plain.clear();
        frame.encode(&mut self.plain);
        let mut datagram = vec![0; headroom + DataHeader::BYTES + self.plain.len() + TAG_BYTES];
        let (header, sealed) = datagram[headroom..].split_at_mut(DataHeader::BYTES);
        header.copy_from_slice(&DataHeader { link: self.link, counter: nonce as u32 }.encode());
        self.noise.write_message(nonce, &self.plain, sealed).ok()?;
        Some(datagram)
    }

    /// Returns the frame's bytes, if the datagram is authentic and new.
    pub(super) fn open(&mut self, header: DataHeader, sealed: &[u8]) -> Option<Vec<u8>> {
        if !(TAG_BYTES..=PROBED_DATAGRAM_BYTES).contains(&sealed.len()) {
            return None;
        }
        let nonce = header.nonce(self.window.next());
        let mut plain = vec![0; sealed.len()];
        let length = self.noise.read_message(nonce, sealed, &mut plain).ok()?;
        plain.truncate(length);
        self.window.accept(nonce).then(|| self.count(nonce))?;
        Some(plain)
    }

    fn count(&mut self, nonce: u64) {
        for (first, received) in [&mut self.counted, &mut self.next_counted] {
            *received += u64::from(nonce >= *first);
        }
        if self.window.next() - self.next_counted.0 >= LOSS_SPAN {
            self.counted = std::mem::replace(&mut self.next_counted, (self.window.next(), 0));
        }
    }

    pub(super) fn loss(&self) -> f32 {
        let (first, received) = self.counted;
        let sent = self.window.next() - first;
        (sent - received) as f32 / sent.max(1) as f32
    }

    /// The one or two frames that carry `bytes` on a path that takes `usable_bytes` in one piece.
    pub(super) fn split<'a>(&mut self, bytes: &'a [u8], usable_bytes: usize) -> [Option<Frame<'a>>; 2] {
        if bytes.len() <= usable_bytes {
            return [Some(Frame::Game(bytes)), None];
        }
        let message = self.next_message;
        self.next_message = message.wrapping_add(1);
        let (first, second) = bytes.split_at(bytes.len().div_ceil(2));
        [(false, first), (true, second)].map(|(second, bytes)| Some(Frame::Part { message, second, bytes }))
    }

    /// The game datagram that `frame` is or completes.
    pub(super) fn rejoin(&mut self, frame: &Frame<'_>) -> Option<Vec<u8>> {
        let (message, second, bytes) = match *frame {
            Frame::Game(bytes) => return Some(bytes.to_vec()),
            Frame::Part { message, second, bytes } => (message, second, bytes),
            _ => return None,
        };
        let other = self.halves.iter().position(|half| half.message == message && half.second != second);
        let Some(other) = other.and_then(|index| self.halves.remove(index)) else {
            self.halves.truncate(WAITING_HALVES - 1);
            self.halves.push_front(Half { message, second, bytes: bytes.to_vec() });
            return None;
        };
        let whole = if second { [&other.bytes, bytes].concat() } else { [bytes, &other.bytes].concat() };
        (whole.len() <= GAME_DATAGRAM_BYTES).then_some(whole)
    }
}
