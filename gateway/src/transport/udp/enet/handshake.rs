//! ENet's handshake, made to prove a player's address.
//!
//! Left to itself, ENet gives a slot to any `CONNECT`, repeats its answer to a source that may be forged, and
//! accepts an acknowledgement that anyone can guess. Here a `CONNECT` gets one shorter answer and a line in a
//! table that forgets its oldest. The answer's peer id and time stamp, which every client echoes, are secret.

use std::{
    collections::{HashMap, VecDeque, hash_map::Entry},
    hash::{BuildHasher, RandomState},
    net::SocketAddr,
    time::Duration,
};

use muster_shared::limits;
use tokio::time::Instant;

use super::{
    header::{NO_PEER, Parts, long, short},
    host::Host,
};

const MOST_PENDING: usize = 16_384;

/// A datagram that holds a `CONNECT` and nothing else.
#[derive(Clone, Copy)]
pub(super) struct Connect([u8; 52]);

impl Connect {
    pub(super) fn parse(datagram: &[u8]) -> Option<Self> {
        let parts = Parts::of(datagram)?;
        let connects =
            parts.peer == NO_PEER && parts.header.len() == 4 && parts.commands.first()? & 0x0f == 2;
        datagram.try_into().ok().filter(|_| connects).map(Self)
    }

    /// The id by which the player's side knows this connection.
    pub(super) fn slot(&self) -> u16 {
        short(&self.0, 8)
    }

    /// The same in each repeat of one attempt.
    pub(super) fn attempt(&self) -> u32 {
        long(&self.0, 44)
    }
}

/// A `VERIFY_CONNECT`.
type Answer = [u8; 48];

pub(super) struct Handshake {
    pub(super) connect: Connect,
    pub(super) began: Instant,
    origin: Duration,
    answer: Answer,
    /// Bytes received and not yet spent on answers.
    credit: usize,
}

impl Handshake {
    fn new(connect: Connect, peer: u16, began: Instant) -> Option<Self> {
        let origin = Duration::from_millis(0x1_0000 + u64::from(rand::random::<u16>()));
        let mut answer: Answer =
            Host::accept(&connect.0, began, origin).datagrams().next()?.try_into().ok()?;
        answer[8..10].copy_from_slice(&peer.to_be_bytes());
        Some(Self { connect, began, origin, answer, credit: 0 })
    }

    /// The host that waits for the acknowledgement.
    pub(super) fn host(&self) -> Host {
        let mut host = Host::accept(&self.connect.0, self.began, self.origin);
        host.datagrams().for_each(drop);
        host
    }

    fn answer(&mut self, received: usize) -> Option<Answer> {
        self.credit += received;
        self.credit = self.credit.checked_sub(self.answer.len())?;
        Some(self.answer)
    }

    fn is_proved_by(&self, commands: &[u8]) -> bool {
        matches!(*commands, [1, 0xff, _, _, 0, 1, high, low, ..] if [high, low] == self.answer[2..4])
    }
}

pub(super) enum Progress {
    Proved(Handshake),
    /// The acknowledgement may be lost, and the answer brings another.
    Repeat(Answer),
    Nothing,
}

#[derive(Default)]
pub(super) struct Handshakes {
    secret: RandomState,
    pending: HashMap<(SocketAddr, u16), Handshake>,
    by_age: VecDeque<(Instant, (SocketAddr, u16))>,
}

impl Handshakes {
    pub(super) fn begin(&mut self, source: SocketAddr, connect: Connect, now: Instant) -> Option<Answer> {
        self.forget(now, MOST_PENDING - 1);
        let peer = (self.secret.hash_one((source, connect.attempt())) % u64::from(NO_PEER)) as u16;
        let handshake = match self.pending.entry((source, peer)) {
            Entry::Occupied(known) if known.get().connect.attempt() == connect.attempt() => known.into_mut(),
            entry => {
                let handshake = Handshake::new(connect, peer, now)?;
                self.by_age.push_back((now, (source, peer)));
                entry.insert_entry(handshake).into_mut()
            }
        };
        handshake.answer(connect.0.len())
    }

    pub(super) fn advance(&mut self, source: SocketAddr, parts: &Parts<'_>, now: Instant) -> Progress {
        self.forget(now, MOST_PENDING);
        match self.pending.entry((source, parts.peer)) {
            Entry::Occupied(entry) if entry.get().is_proved_by(parts.commands) => {
                Progress::Proved(entry.remove())
            }
            Entry::Occupied(mut entry) => {
                let received = parts.header.len() + parts.commands.len();
                entry.get_mut().answer(received).map_or(Progress::Nothing, Progress::Repeat)
            }
            Entry::Vacant(_) => Progress::Nothing,
        }
    }

    fn forget(&mut self, now: Instant, keep: usize) {
        while let Some(&(began, key)) = self.by_age.front()
            && (self.by_age.len() > keep || now >= began + limits::HANDSHAKE)
        {
            self.by_age.pop_front();
            if self.pending.get(&key).is_some_and(|handshake| handshake.began == began) {
                self.pending.remove(&key);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 1);

    fn connect(attempt: u32) -> Connect {
        let mut datagram = vec![0x8f, 0xff, 0, 0, 0x82, 0xff, 0, 1, 0, 0, 0xff, 0xff];
        datagram.extend([1392, 65536, 2, 0, 0, 5000, 2, 2, attempt, 0].map(u32::to_be_bytes).concat());
        Connect::parse(&datagram).unwrap()
    }

    fn acknowledgement(answer: &Answer) -> [u8; 10] {
        [answer[8], answer[9], 1, 0xff, 0, 1, 0, 1, answer[2], answer[3]]
    }

    fn proves(handshakes: &mut Handshakes, source: SocketAddr, datagram: &[u8], now: Instant) -> bool {
        matches!(handshakes.advance(source, &Parts::of(datagram).unwrap(), now), Progress::Proved(_))
    }

    #[test]
    fn only_the_echo_of_the_answer_proves_an_address_and_only_once() {
        let (mut handshakes, now) = (Handshakes::default(), Instant::now());
        let right = acknowledgement(&handshakes.begin(SOURCE, connect(7), now).unwrap());
        for guessed in [1, 8, 9] {
            let mut wrong = right;
            wrong[guessed] ^= 1;
            assert!(!proves(&mut handshakes, SOURCE, &wrong, now));
        }
        assert!(!proves(&mut handshakes, SocketAddr::new(SOURCE.ip(), 2), &right, now));
        assert!(proves(&mut handshakes, SOURCE, &right, now));
        assert!(!proves(&mut handshakes, SOURCE, &right, now));
    }

    #[test]
    fn an_unproved_address_is_sent_no_more_than_it_sent() {
        let (mut handshakes, now) = (Handshakes::default(), Instant::now());
        let answer = handshakes.begin(SOURCE, connect(7), now).unwrap();
        let ping = [answer[8], answer[9], 0x85, 0xff, 0, 2];
        let repeats = (0..80).map(|_| handshakes.advance(SOURCE, &Parts::of(&ping).unwrap(), now));
        let repeats =
            repeats.filter(|progress| matches!(progress, Progress::Repeat(again) if *again == answer));
        assert_eq!(repeats.count(), 80 * ping.len() / answer.len());
    }

    #[test]
    fn silent_attempts_lapse_and_give_way_to_new_ones() {
        let (mut handshakes, now) = (Handshakes::default(), Instant::now());
        for port in 2..MOST_PENDING as u16 + 100 {
            handshakes.begin(SocketAddr::new(SOURCE.ip(), port), connect(7), now).unwrap();
        }
        assert_eq!(handshakes.pending.len(), MOST_PENDING);
        let prompt = acknowledgement(&handshakes.begin(SOURCE, connect(1), now).unwrap());
        assert!(proves(&mut handshakes, SOURCE, &prompt, now));
        let late = acknowledgement(&handshakes.begin(SOURCE, connect(2), now).unwrap());
        assert!(!proves(&mut handshakes, SOURCE, &late, now + limits::HANDSHAKE));
        assert!(handshakes.pending.is_empty());
    }
}
