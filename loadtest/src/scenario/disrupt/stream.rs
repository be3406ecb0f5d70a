//! Numbered datagrams, as one end sends and receives them. Times count from the arena's start.

use std::time::Duration;

pub(super) const DATAGRAM_BYTES: usize = 100;

#[derive(Default)]
pub(super) struct Stream {
    pub(super) sent: u64,
    pub(super) received: u64,
    /// Between two arrivals, so never much less than the time between two frames.
    pub(super) longest_gap: Duration,
    pub(super) longest_delay: Duration,
    /// The first arrival of a datagram that was sent since the service last returned.
    pub(super) resumed_at: Option<Duration>,
    last_arrival: Option<Duration>,
}

impl Stream {
    pub(super) fn next_datagram(&mut self, now: Duration) -> [u8; DATAGRAM_BYTES] {
        let mut datagram = [0; DATAGRAM_BYTES];
        datagram[..8].copy_from_slice(&(now.as_micros() as u64).to_be_bytes());
        datagram[8..16].copy_from_slice(&self.sent.to_be_bytes());
        self.sent += 1;
        datagram
    }

    /// The SDK delivers each datagram at most once, so counting them finds the loss.
    pub(super) fn receive(&mut self, datagram: &[u8], now: Duration, returned_at: Duration) {
        let Some(stamp) = datagram.first_chunk() else { return };
        let sent_at = Duration::from_micros(u64::from_be_bytes(*stamp));
        self.received += 1;
        self.longest_delay = self.longest_delay.max(now.saturating_sub(sent_at));
        self.end_gap(now);
        if sent_at >= returned_at {
            self.resumed_at.get_or_insert(now);
        }
    }

    pub(super) fn end_gap(&mut self, now: Duration) {
        let gap = self.last_arrival.replace(now).map(|last| now.saturating_sub(last));
        self.longest_gap = self.longest_gap.max(gap.unwrap_or_default());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_datagram_sent_after_the_return_resumes_play() {
        let (ms, mut stream) = (Duration::from_millis, Stream::default());
        let [first, _lost, held_up, fresh] = [0, 30, 60, 510].map(|at| stream.next_datagram(ms(at)));
        for (datagram, at) in [(first, 1), (held_up, 505), (fresh, 512)] {
            stream.receive(&datagram, ms(at), ms(500));
        }
        assert_eq!((stream.sent, stream.received, stream.resumed_at), (4, 3, Some(ms(512))));
        assert_eq!((stream.longest_gap, stream.longest_delay), (ms(504), ms(445)));
    }
}
