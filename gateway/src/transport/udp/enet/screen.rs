//! Decides which of a player's commands the library sees.
//!
//! The library has one size limit for all channels and says nothing when it is broken. It bounds the bytes that
//! wait but not their count, and it delivers a packet whose fragments leave gaps, filled with old memory.
//! What is left out here goes unacknowledged, and is deferred if it was reliable.

use std::collections::HashMap;

use muster_shared::room::Delivery;

use super::{
    LARGEST_PACKET,
    deferred::Deferred,
    header::{Parts, long, short},
};
use crate::hub::wire::Hangup;

const DISCONNECT: u8 = 4;
const RELIABLE: u8 = 6;
const UNRELIABLE: u8 = 7;
const FRAGMENT: u8 = 8;
const UNSEQUENCED: u8 = 9;
const UNRELIABLE_FRAGMENT: u8 = 12;
/// Each command's length without its data, by its number.
const LENGTHS: [usize; 13] = [0, 8, 48, 44, 8, 4, 6, 8, 24, 8, 12, 16, 24];
/// How many sequence numbers past a gap may wait.
const WINDOW: u16 = 512;
/// How much may wait on one channel, apart from the packet that fills the gap.
pub(super) const GAP_BYTES: usize = 128 * 1024;

#[derive(Default)]
pub(super) struct Screen {
    channels: [Channel; 2],
    /// Once there is one, no more data passes.
    pub(super) fault: Option<Hangup>,
    pub(super) said_goodbye: bool,
}

impl Screen {
    /// The commands of one `delivery`, as a datagram for the library, which does not say how a packet came.
    /// Those without data count as reliable, and only they pass without `room`.
    pub(super) fn filter(&mut self, parts: &Parts<'_>, delivery: Delivery, room: bool) -> Option<Vec<u8>> {
        let (mut passed, mut rest) = (None, parts.commands);
        while let Some(command) = Command::take(&mut rest) {
            self.said_goodbye |= command.number == DISCONNECT;
            if command.delivery() != delivery {
                continue;
            }
            let passes = command.data.is_none_or(|data| room && self.admits(&command, data));
            if passes {
                passed.get_or_insert_with(|| parts.for_first_peer()).extend(command.bytes);
            }
            if matches!(command.number, RELIABLE | FRAGMENT) {
                self.note(parts, &command, passes);
            }
        }
        passed
    }

    /// A deferred command whose turn has come, as a datagram for the library. Call it only while there is room.
    pub(super) fn release(&mut self) -> Option<Vec<u8>> {
        (0..self.channels.len()).find_map(|index| {
            let channel = &mut self.channels[index];
            let datagram = channel.deferred.take_next(channel.delivered)?;
            self.filter(&Parts::of(&datagram)?, Delivery::Reliable, true)
        })
    }

    pub(super) fn has_deferred(&self) -> bool {
        self.channels.iter().any(|channel| !channel.deferred.is_empty())
    }

    fn note(&mut self, parts: &Parts<'_>, command: &Command<'_>, passed: bool) {
        let Some(channel) = self.channels.get_mut(usize::from(command.bytes[1])) else { return };
        let sequence = short(command.bytes, 2);
        if passed || self.fault.is_some() {
            channel.deferred.take(sequence);
        } else {
            channel.deferred.keep(sequence, [parts.header, command.bytes].concat());
        }
    }

    /// Must hear of every reliable packet that the library delivers.
    pub(super) fn delivered(&mut self, channel: u8) {
        self.fault = self.fault.or(self.channels[usize::from(channel)].advance().err());
    }

    fn admits(&mut self, command: &Command<'_>, data: usize) -> bool {
        self.fault.is_none()
            && self.judge(command, data).map_err(|fault| self.fault = Some(fault)) == Ok(true)
    }

    fn judge(&mut self, command: &Command<'_>, data: usize) -> Result<bool, Hangup> {
        let Command { number, bytes, .. } = *command;
        let (index, sequence) = (usize::from(bytes[1]), short(bytes, 2));
        let channel = self.channels.get_mut(index).ok_or(Hangup::Malformed)?;
        let total =
            if matches!(number, FRAGMENT | UNRELIABLE_FRAGMENT) { long(bytes, 16) as usize } else { data };
        if total > LARGEST_PACKET[index] {
            return Err(Hangup::TooLarge);
        }
        match number {
            _ if total < size_of::<u16>() => Err(Hangup::Malformed),
            RELIABLE => channel.expect(sequence, Shape { count: 1, stride: total, total }),
            FRAGMENT => {
                channel.expect(short(bytes, 4), Shape::of(bytes, data, total).ok_or(Hangup::Malformed)?)
            }
            // It would otherwise wait for the reliable packet before it.
            UNRELIABLE => Ok(sequence == channel.delivered),
            _ => Ok(number == UNSEQUENCED),
        }
    }
}

struct Command<'a> {
    number: u8,
    /// With its data.
    bytes: &'a [u8],
    /// The length of its data, if it is of a kind that has any.
    data: Option<usize>,
}

impl<'a> Command<'a> {
    fn take(rest: &mut &'a [u8]) -> Option<Self> {
        let number = rest.first()? & 0x0f;
        let fixed = rest.get(..*LENGTHS.get(usize::from(number)).filter(|&&length| length > 0)?)?;
        let data = match number {
            RELIABLE => Some(short(fixed, 4).into()),
            UNRELIABLE | FRAGMENT | UNSEQUENCED | UNRELIABLE_FRAGMENT => Some(short(fixed, 6).into()),
            _ => None,
        };
        Some(Self { number, bytes: rest.split_off(..fixed.len() + data.unwrap_or(0))?, data })
    }

    fn delivery(&self) -> Delivery {
        match self.number {
            UNRELIABLE | UNSEQUENCED | UNRELIABLE_FRAGMENT => Delivery::BestEffort,
            _ => Delivery::Reliable,
        }
    }
}

/// How a reliable packet is cut. Fragments that agree on it cover the packet exactly.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Shape {
    count: u16,
    stride: usize,
    total: usize,
}

impl Shape {
    fn of(fragment: &[u8], length: usize, total: usize) -> Option<Self> {
        let [count, number, offset] = [8, 12, 20].map(|at| long(fragment, at) as usize);
        let stride = offset.checked_div(number).unwrap_or(length);
        let fits = stride > 0
            && count == total.div_ceil(stride)
            && number < count
            && offset == number * stride
            && length == stride.min(total - offset);
        Some(Self {
            count: u16::try_from(count).ok().filter(|&count| fits && count <= WINDOW)?,
            stride,
            total,
        })
    }
}

#[derive(Default)]
struct Channel {
    /// The last sequence number of the last reliable packet delivered.
    delivered: u16,
    waiting: HashMap<u16, Shape>,
    deferred: Deferred,
}

impl Channel {
    fn expect(&mut self, start: u16, shape: Shape) -> Result<bool, Hangup> {
        match start.wrapping_sub(self.delivered) {
            // A repeat, which needs acknowledging again.
            0 | 0x8000.. => Ok(true),
            ahead if ahead > WINDOW => Ok(false),
            2.. if !self.waiting.contains_key(&start) && self.waiting_bytes() + shape.total > GAP_BYTES => {
                Ok(false)
            }
            _ if *self.waiting.entry(start).or_insert(shape) == shape => Ok(true),
            _ => Err(Hangup::Malformed),
        }
    }

    fn waiting_bytes(&self) -> usize {
        self.waiting.values().map(|shape| shape.total).sum()
    }

    /// Fails if another packet claimed a number among this one's fragments: the library would keep it for ever.
    fn advance(&mut self) -> Result<(), Hangup> {
        let start = self.delivered.wrapping_add(1);
        let count = self.waiting.remove(&start).map_or(1, |shape| shape.count);
        self.delivered = self.delivered.wrapping_add(count);
        let overlaps = (1..count).any(|step| self.waiting.contains_key(&start.wrapping_add(step)));
        if overlaps { Err(Hangup::Malformed) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reliable(sequence: u16) -> Vec<u8> {
        [&[0x80 | RELIABLE, 0][..], &sequence.to_be_bytes(), &[0, 2, 4, 0]].concat()
    }

    /// Of the packet that starts at sequence number 1.
    fn fragment(channel: u8, length: u8, [count, number, total, offset]: [u32; 4]) -> Vec<u8> {
        let fields = [count, number, total, offset].map(u32::to_be_bytes).concat();
        let header = [0x80 | FRAGMENT, channel, 0, 1 + number as u8, 0, 1, 0, length];
        [&header[..], &fields, &vec![7; length.into()]].concat()
    }

    fn passes(screen: &mut Screen, commands: &[u8], room: bool) -> bool {
        let parts = Parts { peer: 0, header: &[0x80, 0, 0, 0], commands };
        screen.filter(&parts, Delivery::Reliable, room).is_some_and(|passed| passed[4..] == *commands)
    }

    fn fault(commands: &[Vec<u8>]) -> Option<Hangup> {
        let mut screen = Screen::default();
        assert_eq!(passes(&mut screen, &commands.concat(), true), screen.fault.is_none());
        screen.fault
    }

    #[test]
    fn a_channels_limit_is_judged_at_the_first_fragment() {
        assert_eq!(fault(&[fragment(0, 200, [328, 0, 65_536, 0])]), None);
        assert_eq!(fault(&[fragment(0, 200, [328, 0, 65_537, 0])]), Some(Hangup::TooLarge));
        assert_eq!(fault(&[fragment(1, 200, [6, 0, 1152, 0])]), None);
        assert_eq!(fault(&[fragment(1, 200, [6, 0, 1153, 0])]), Some(Hangup::TooLarge));
    }

    #[test]
    fn fragments_must_cover_their_packet_exactly() {
        let first = fragment(0, 100, [2, 0, 150, 0]);
        assert_eq!(fault(&[first.clone(), fragment(0, 50, [2, 1, 150, 100])]), None);
        for (length, offset) in [(10, 140), (10, 100), (75, 75), (50, 0)] {
            let second = fragment(0, length, [2, 1, 150, offset]);
            assert_eq!(fault(&[first.clone(), second]), Some(Hangup::Malformed), "{length} at {offset}");
        }
        assert_eq!(fault(&[fragment(0, 10, [1, 0, 60_000, 0])]), Some(Hangup::Malformed));

        let mut screen = Screen::default();
        assert!(passes(&mut screen, &[first, reliable(2)].concat(), true));
        screen.delivered(0);
        assert_eq!(screen.fault, Some(Hangup::Malformed));
    }

    #[test]
    fn the_window_follows_deliveries_around_the_sequence_numbers() {
        let mut screen = Screen::default();
        for sequence in (1..=u16::MAX).chain(0..10) {
            assert!(!passes(&mut screen, &reliable(sequence.wrapping_add(WINDOW)), true));
            assert!(passes(&mut screen, &reliable(sequence), true));
            screen.delivered(0);
            assert!(passes(&mut screen, &reliable(sequence), true));
        }
        assert!(screen.fault.is_none() && screen.channels[0].waiting.is_empty());
    }

    #[test]
    fn a_gap_can_be_filled_however_much_waits_behind_it() {
        let mut channel = Channel::default();
        let mut expect = |start| channel.expect(start, Shape { count: 1, stride: 1024, total: 1024 });
        assert!((2..130).all(|start| expect(start) == Ok(true)));
        assert_eq!([expect(130), expect(129), expect(1)], [Ok(false), Ok(true), Ok(true)]);
    }

    #[test]
    fn what_came_too_early_passes_in_its_turn_without_being_sent_again() {
        let mut screen = Screen::default();
        assert!(!passes(&mut screen, &reliable(WINDOW + 1), true));
        assert!(!passes(&mut screen, &reliable(1), false));
        let release = |screen: &mut Screen| screen.release().map(|datagram| datagram[4..].to_vec());
        assert_eq!([release(&mut screen), release(&mut screen)], [Some(reliable(1)), None]);
        screen.delivered(0);
        assert_eq!(release(&mut screen), Some(reliable(WINDOW + 1)));
        assert!(!screen.has_deferred());
    }

    #[test]
    fn acknowledgements_pass_while_data_must_wait() {
        let mut screen = Screen::default();
        assert!(!passes(&mut screen, &reliable(1), false));
        assert!(passes(&mut screen, &[1, 0, 0, 1, 0, 1, 0, 0], false));
        assert!(passes(&mut screen, &reliable(1), true));
    }
}
