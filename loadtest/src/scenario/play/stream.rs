//! Numbered datagrams, as one end sends and receives them. Times count from the arena's start.

use std::time::Duration;

pub(in crate::scenario) const DATAGRAM_BYTES: usize = 100;

/// A datagram, and the gap that it ends, count for the period in which it was sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::scenario) enum Period {
    /// The control.
    Calm,
    Trial,
}

/// What befell some streams in one period.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) sent: u64,
    /// The SDK delivers each datagram at most once, so counting them finds the loss.
    pub(super) received: u64,
    /// Between two arrivals, so never much less than the time between two frames.
    pub(super) longest_gap: Duration,
    /// How much later, for its frame, the sender was at the end of that gap than at its start.
    pub(super) slip_in_longest_gap: Duration,
    /// The longest of the gaps when each is less its slip.
    pub(super) longest_net_gap: Duration,
    pub(super) longest_delay: Duration,
    pub(super) latest_send: Duration,
}

impl Tally {
    fn note_gap(&mut self, gap: Duration, slip: Duration) {
        if gap > self.longest_gap {
            (self.longest_gap, self.slip_in_longest_gap) = (gap, slip);
        }
        self.longest_net_gap = self.longest_net_gap.max(gap.saturating_sub(slip));
    }
}

#[derive(Default)]
pub(in crate::scenario) struct Stream {
    /// The first arrival of a datagram that was sent since the service last returned.
    pub(in crate::scenario) resumed_at: Option<Duration>,
    /// In which period play stopped, and when.
    pub(super) stopped: Option<(Period, Duration)>,
    number: u64,
    /// When the last datagram came, and how late it had been sent.
    last: Option<(Duration, Duration)>,
}

impl Stream {
    pub(super) fn next(
        &mut self,
        period: Period,
        now: Duration,
        late: Duration,
        tallies: &mut [Tally; 2],
    ) -> [u8; DATAGRAM_BYTES] {
        let (mut datagram, tally) = ([0; DATAGRAM_BYTES], &mut tallies[period as usize]);
        let fields = [self.number, now.as_micros() as u64, late.as_micros() as u64, period as u64];
        datagram[..32].copy_from_slice(fields.map(u64::to_be_bytes).as_flattened());
        self.number += 1;
        (tally.sent, tally.latest_send) = (tally.sent + 1, tally.latest_send.max(late));
        datagram
    }

    pub(super) fn receive(
        &mut self,
        datagram: &[u8],
        at: Duration,
        returned_at: Duration,
        tallies: &mut [Tally; 2],
    ) {
        let &[_, sent_at, late, period, ..] = datagram.as_chunks().0 else { return };
        let [sent_at, late] = [sent_at, late].map(|field| Duration::from_micros(u64::from_be_bytes(field)));
        let Some(tally) = tallies.get_mut(u64::from_be_bytes(period) as usize) else { return };
        tally.received += 1;
        tally.longest_delay = tally.longest_delay.max(at.saturating_sub(sent_at));
        if let Some((last_at, last_late)) = self.last.replace((at, late)) {
            tally.note_gap(at.saturating_sub(last_at), late.saturating_sub(last_late));
        }
        if sent_at >= returned_at {
            self.resumed_at.get_or_insert(at);
        }
    }

    /// A stream that never resumed has its gap up to the end of play.
    pub(super) fn note_last_gap(&self, tallies: &mut [Tally; 2]) {
        if let Some(((period, end), (last_at, _))) = self.stopped.zip(self.last) {
            tallies[period as usize].note_gap(end.saturating_sub(last_at), Duration::ZERO);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    #[test]
    fn only_a_datagram_sent_after_the_return_resumes_play() {
        let (mut stream, mut tallies) = (Stream::default(), <[Tally; 2]>::default());
        let [first, _lost, held_up, fresh] =
            [0, 30, 60, 510].map(|at| stream.next(Period::Trial, at * MS, Duration::ZERO, &mut tallies));
        for (datagram, at) in [(first, 1), (held_up, 505), (fresh, 512)] {
            stream.receive(&datagram, at * MS, 500 * MS, &mut tallies);
        }
        let [calm, trial] = tallies;
        assert_eq!((calm.sent, trial.sent, trial.received, stream.resumed_at), (0, 4, 3, Some(512 * MS)));
        assert_eq!((trial.longest_gap, trial.longest_delay), (504 * MS, 445 * MS));
    }

    #[test]
    fn a_late_sender_is_told_apart_from_a_slow_service_and_a_dead_stream_has_a_gap() {
        let (mut stream, mut tallies) = (Stream::default(), <[Tally; 2]>::default());
        for (due, late, delay) in [(0, 2, 1), (30, 42, 1), (60, 12, 1), (90, 12, 16)] {
            let datagram = stream.next(Period::Calm, (due + late) * MS, late * MS, &mut tallies);
            stream.receive(&datagram, (due + late + delay) * MS, Duration::ZERO, &mut tallies);
        }
        stream.stopped = Some((Period::Trial, 1118 * MS));
        stream.note_last_gap(&mut tallies);
        let [calm, trial] = tallies;
        assert_eq!((calm.longest_gap, calm.slip_in_longest_gap), (70 * MS, 40 * MS));
        assert_eq!((calm.longest_net_gap, trial.longest_net_gap), (45 * MS, 1000 * MS));
    }
}
