//! Datagrams that wait for a player's connection. A game wants the newest, so the oldest give way.

use std::{collections::VecDeque, time::Duration};

use bytes::Bytes;
use tokio::time::Instant;

const MOST_DATAGRAMS: usize = 64;
const LONGEST_WAIT: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Backlog(VecDeque<(Instant, Bytes)>);

impl Backlog {
    /// Returns how many datagrams were dropped to make room.
    pub(super) fn push(&mut self, datagram: Bytes, now: Instant) -> u64 {
        let dropped = self.0.len() == MOST_DATAGRAMS && self.0.pop_front().is_some();
        self.0.push_back((now, datagram));
        dropped.into()
    }

    /// Drops those that have waited too long, and returns how many.
    pub(super) fn expire(&mut self, now: Instant) -> u64 {
        let late = self.0.partition_point(|(since, _)| *since + LONGEST_WAIT < now);
        self.0.drain(..late).count() as u64
    }

    pub(super) fn pop(&mut self) -> Option<Bytes> {
        self.0.pop_front().map(|(_, datagram)| datagram)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_give_way_to_newer_ones_and_to_time() {
        let (mut backlog, now) = (Backlog::default(), Instant::now());
        assert_eq!((0..100).map(|number| backlog.push(vec![number].into(), now)).sum::<u64>(), 36);
        assert_eq!((backlog.expire(now), backlog.pop()), (0, Some(vec![36].into())));
        let later = now + LONGEST_WAIT * 2;
        backlog.push(vec![100].into(), later);
        assert_eq!((backlog.expire(later), backlog.pop()), (63, Some(vec![100].into())));
    }
}
