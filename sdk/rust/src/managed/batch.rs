//! Which datagrams can leave as one offloaded send.

use muster_shared::wire::{Kind, RelayHeader};

use crate::Transmit;

/// The most that every kernel with `UDP_SEGMENT` takes.
const MAX_SEGMENTS: usize = 64;
/// The largest UDP payload over IPv4.
const MAX_BYTES: usize = 65_507;

/// Whether `next` may follow `run`, whose datagrams have one size but for a shorter last one.
pub(super) fn continues(run: &[Transmit], next: &Transmit) -> bool {
    let (Some(first), Some(last)) = (run.first(), run.last()) else { return true };
    let size = first.bytes.len();
    course(first).is_some_and(|own| course(next) == Some(own))
        && (first.socket, first.to) == (next.socket, next.to)
        && last.bytes.len() == size
        && next.bytes.len() <= size
        && run.len() < MAX_SEGMENTS
        && run.len() * size + next.bytes.len() <= MAX_BYTES
}

/// How gameplay travels. A mediator steers a batch by its first datagram, so routes are kept apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Course {
    Direct,
    Relayed(u32),
}

/// Only gameplay has one. A probe goes alone, because it has its own TTL or may be too large for its path.
fn course(transmit: &Transmit) -> Option<Course> {
    let (course, payload) = match RelayHeader::parse(&transmit.bytes) {
        Ok(header) => (Course::Relayed(header.route.0), &transmit.bytes[RelayHeader::BYTES..]),
        Err(_) => (Course::Direct, &transmit.bytes[..]),
    };
    (transmit.ttl.is_none() && Kind::of(payload) == Some(Kind::Data)).then_some(course)
}

#[cfg(test)]
mod tests {
    use muster_shared::wire::{MAGIC, RouteId, RouteKey};

    use super::*;
    use crate::node::SocketId;

    fn direct(kind: Kind, length: usize) -> Transmit {
        let mut bytes = [&MAGIC[..], &[kind as u8]].concat();
        bytes.resize(length, 0);
        Transmit { socket: SocketId::MAIN, to: ([192, 0, 2, 1], 7701).into(), ttl: None, bytes }
    }

    fn data(length: usize) -> Transmit {
        direct(Kind::Data, length)
    }

    fn relayed(route: u32) -> Transmit {
        let mut bytes = [vec![0; RelayHeader::BYTES], data(80).bytes].concat();
        RelayHeader::write(&mut bytes, RouteId(route), &RouteKey::from_bytes([0; 16]), 0);
        Transmit { bytes, ..data(4) }
    }

    #[test]
    fn a_run_ends_at_a_change_of_size_and_at_the_kernels_limits() {
        assert!(continues(&[data(100), data(100)], &data(99)));
        assert!(!continues(&[data(100)], &data(101)));
        assert!(!continues(&[data(100), data(99)], &data(99)));
        for (size, most) in [(100, 64), (1472, 44)] {
            assert!(continues(&vec![data(size); most - 1], &data(size)));
            assert!(!continues(&vec![data(size); most], &data(size)));
        }
    }

    #[test]
    fn a_run_holds_gameplay_for_one_destination_and_route() {
        assert!(continues(&[relayed(1)], &relayed(1)));
        assert!(!continues(&[relayed(1)], &relayed(2)));
        let elsewhere = Transmit { to: ([192, 0, 2, 1], 7702).into(), ..data(100) };
        for other in
            [relayed(1), elsewhere, Transmit { ttl: Some(3), ..data(100) }, direct(Kind::Signal, 100)]
        {
            assert!(!continues(&[data(100)], &other) && !continues(&[other], &data(100)));
        }
    }
}
