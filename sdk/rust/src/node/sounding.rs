//! Telling what kind of NAT a socket is behind, from how it is seen at the mediator's several ports.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use muster_shared::Mapping;

/// Other traffic takes ports between two observations, so a counting NAT may seem to skip a few.
const WIDEST_STEP: u16 = 16;
const RETRY: Duration = Duration::from_millis(200);

/// What the mediator's main address and its observers, asked in that order, say of one socket.
pub(crate) fn classify(local: &[SocketAddr], main: SocketAddr, others: &[SocketAddr]) -> Mapping {
    if local.contains(&main) {
        return Mapping::None;
    }
    let mut ports: Vec<u16> = others.iter().chain([&main]).map(SocketAddr::port).collect();
    ports.sort_unstable();
    ports.dedup();
    match ports[..] {
        _ if others.is_empty() || others.iter().any(|other| other.ip() != main.ip()) => Mapping::Unknown,
        [_] => Mapping::Stable,
        _ if ports[0] == main.port() && ports.windows(2).all(|pair| pair[1] - pair[0] <= WIDEST_STEP) => {
            Mapping::Sequential
        }
        _ => Mapping::Random,
    }
}

/// What is known of the main socket's NAT. IPv4 is what gets translated, so it is preferred.
#[derive(Default)]
pub(super) struct Sounding {
    observers: Vec<(SocketAddr, Option<SocketAddr>)>,
    main: Option<SocketAddr>,
    mapping: Mapping,
    /// Destinations that were first sent to after the observations, each of which took a port.
    ports_taken: u16,
    asked_at: Option<Instant>,
}

impl Sounding {
    pub(super) fn set_observers(&mut self, observers: &[SocketAddr]) {
        let observers = observers.iter().copied().filter(SocketAddr::is_ipv4);
        if !self.observers.iter().map(|(observer, _)| *observer).eq(observers.clone()) {
            *self =
                Self { observers: observers.map(|observer| (observer, None)).collect(), ..Self::default() };
        }
    }

    pub(super) fn mapping(&self) -> Mapping {
        self.mapping
    }

    pub(super) fn is_observer(&self, address: SocketAddr) -> bool {
        self.observers.iter().any(|(observer, _)| *observer == address)
    }

    pub(super) fn is_complete(&self) -> bool {
        self.mapping == Mapping::None || self.observers.iter().all(|(_, seen)| seen.is_some())
    }

    /// The observers to ask now. They are only ever asked along with another request.
    pub(super) fn due(&mut self, now: Instant) -> Vec<SocketAddr> {
        if self.is_complete() || self.asked_at.is_some_and(|asked_at| now < asked_at + RETRY) {
            return Vec::new();
        }
        self.asked_at = Some(now);
        self.observers.iter().filter(|(_, seen)| seen.is_none()).map(|(observer, _)| *observer).collect()
    }

    /// Takes in that the mediator's address `from` sees the socket as `observed`.
    pub(super) fn observe(&mut self, from: SocketAddr, observed: SocketAddr, local: &[SocketAddr]) {
        if let Some((_, seen)) = self.observers.iter_mut().find(|(observer, _)| *observer == from) {
            seen.get_or_insert(observed);
        } else if observed.is_ipv4() || self.main.is_none_or(|main| main.is_ipv6()) {
            let moved = self.main.replace(observed).is_some_and(|main| main.is_ipv4() && main != observed);
            if moved {
                self.observers.iter_mut().for_each(|(_, seen)| *seen = None);
                (self.ports_taken, self.asked_at) = (0, None);
            }
        }
        let others: Vec<_> = self.observers.iter().filter_map(|(_, seen)| *seen).collect();
        self.mapping = self.main.map_or(Mapping::Unknown, |main| classify(local, main, &others));
    }

    pub(super) fn took_ports(&mut self, count: usize) {
        self.ports_taken = self.ports_taken.wrapping_add(count as u16);
    }

    /// The port that a sequential NAT should hand out next, or zero for any other.
    pub(super) fn next_port(&self) -> u16 {
        let highest = self.observers.iter().filter_map(|(_, seen)| Some(seen.as_ref()?.port())).max();
        let highest = highest.filter(|_| self.mapping == Mapping::Sequential);
        highest.map_or(0, |port| port.wrapping_add(1).wrapping_add(self.ports_taken))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_is_told_by_its_ports_and_the_rest_is_unknown() {
        let at = |port| SocketAddr::from(([203, 0, 113, 1], port));
        let elsewhere = SocketAddr::from(([203, 0, 113, 2], 5000));
        assert_eq!(classify(&[at(5000)], at(5000), &[]), Mapping::None);
        assert_eq!(classify(&[], at(5000), &[at(5000), at(5000)]), Mapping::Stable);
        assert_eq!(classify(&[], at(5000), &[at(5001), at(5004)]), Mapping::Sequential);
        assert_eq!(classify(&[], at(5000), &[at(5000), at(5001)]), Mapping::Sequential);
        assert_eq!(classify(&[], at(5000), &[at(4999)]), Mapping::Random);
        assert_eq!(classify(&[], at(5000), &[at(31000)]), Mapping::Random);
        assert_eq!(classify(&[], at(5000), &[]), Mapping::Unknown);
        assert_eq!(classify(&[], at(5000), &[elsewhere]), Mapping::Unknown);
    }
}
