//! Telling what kind of NAT a socket is behind, from how it is seen at the mediator's several ports.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use muster_shared::{
    Mapping,
    http::Mediator,
    wire::{canonical, is_local_candidate},
};

use super::{
    SocketId,
    tally::{FLOW_LIFE, Tally},
};

/// Other traffic takes ports between two observations, so a counting NAT may seem to skip a few.
const WIDEST_STEP: u16 = 16;
pub(super) const RETRY: Duration = Duration::from_millis(200);
/// How long a round waits for a fresh count.
const RECOUNT: Duration = Duration::from_millis(700);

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
    /// The addresses of the mediator that the observers belong to.
    mediator: Vec<SocketAddr>,
    observers: Vec<(SocketAddr, Option<SocketAddr>)>,
    main: Option<SocketAddr>,
    mapping: Mapping,
    tally: Tally,
    recount_until: Option<Instant>,
    asked_at: Option<Instant>,
}

impl Sounding {
    pub(super) fn set_mediator(&mut self, mediator: &Mediator) {
        let observers = mediator.observers.iter().copied().filter(SocketAddr::is_ipv4);
        if !self.observers.iter().map(|(observer, _)| *observer).eq(observers.clone()) {
            *self =
                Self { observers: observers.map(|observer| (observer, None)).collect(), ..Self::default() };
        }
        self.mediator = mediator.addresses.iter().copied().map(canonical).collect();
    }

    /// Takes in that a mediator was sent a request, and says whether the observers should follow it. Any
    /// other mediator is one more flow through the NAT.
    pub(super) fn asked(&mut self, mediator: SocketAddr, now: Instant) -> bool {
        let is_own = self.mediator.contains(&mediator);
        if !is_own {
            self.sent(SocketId::MAIN, mediator, now);
        }
        is_own && mediator.is_ipv4()
    }

    pub(super) fn mapping(&self) -> Mapping {
        self.mapping
    }

    pub(super) fn is_observer(&self, address: SocketAddr) -> bool {
        self.observers.iter().any(|(observer, _)| *observer == address)
    }

    fn is_classified(&self) -> bool {
        self.mapping == Mapping::None || self.observers.iter().all(|(_, seen)| seen.is_some())
    }

    pub(super) fn is_complete(&self, now: Instant) -> bool {
        self.is_classified() && !self.is_recounting(now)
    }

    fn is_recounting(&self, now: Instant) -> bool {
        self.recount_until.is_some_and(|until| now < until)
    }

    /// Other traffic moves a sequential NAT on. Once it has forgotten the flow to an observer, asking that
    /// observer again shows where it has got to. Says whether the answer is still worth waiting for.
    pub(super) fn recount(&mut self, now: Instant) -> bool {
        let forgotten = self.asked_at.is_some_and(|asked_at| now >= asked_at + FLOW_LIFE + RECOUNT);
        if self.mapping == Mapping::Sequential && forgotten {
            self.recount_until = Some(now + RECOUNT);
        }
        self.is_recounting(now)
    }

    /// The observers to ask now.
    pub(super) fn due(&mut self, now: Instant) -> Vec<SocketAddr> {
        if self.is_complete(now) || self.asked_at.is_some_and(|asked_at| now < asked_at + RETRY) {
            return Vec::new();
        }
        self.asked_at = Some(now);
        let again = self.observers.first().filter(|_| self.is_classified());
        let unheard = self.observers.iter().filter(|(_, seen)| seen.is_none());
        unheard.chain(again).map(|(observer, _)| *observer).collect()
    }

    /// Takes in that the mediator's address `from` sees the socket as `observed`.
    pub(super) fn observe(&mut self, from: SocketAddr, observed: SocketAddr, local: &[SocketAddr]) {
        let highest = self.highest_port();
        match self.observers.iter_mut().find(|(observer, _)| *observer == from) {
            Some((_, Some(seen))) => {
                if self.recount_until.take().is_some() && std::mem::replace(seen, observed) != observed {
                    self.tally.rebase(observed.port().wrapping_sub(highest));
                }
                return;
            }
            Some((_, seen)) => *seen = Some(observed),
            // Another mediator may see another port, so only a new address is news.
            None if !self.mediator.contains(&from)
                && self.main.is_some_and(|main| main.ip() == observed.ip()) =>
            {
                return;
            }
            None if self
                .main
                .is_some_and(|main| main == observed || (main.is_ipv4() && observed.is_ipv6())) =>
            {
                return;
            }
            None => {
                if self.main.replace(observed).is_some_and(|main| main.is_ipv4()) {
                    self.observers.iter_mut().for_each(|(_, seen)| *seen = None);
                    (self.tally, self.asked_at, self.recount_until) = Default::default();
                }
            }
        }
        let others: Vec<_> = self.observers.iter().filter_map(|(_, seen)| *seen).collect();
        self.mapping = self.main.map_or(Mapping::Unknown, |main| classify(local, main, &others));
    }

    /// Takes in that a signal was sent straight to a peer.
    pub(super) fn sent(&mut self, socket: SocketId, to: SocketAddr, now: Instant) {
        let may_count = matches!(self.mapping, Mapping::Sequential | Mapping::Unknown);
        if may_count && to.is_ipv4() && !is_local_candidate(to) {
            self.tally.sent(socket, to, now);
        }
    }

    /// The port that a sequential NAT has given the flow to `to`, or else should hand out next. It is zero
    /// for any other NAT.
    pub(super) fn port_towards(&self, to: Option<SocketAddr>, now: Instant) -> u16 {
        let port = self.highest_port().wrapping_add(1).wrapping_add(self.tally.step_towards(to, now));
        if self.mapping == Mapping::Sequential { port } else { 0 }
    }

    fn highest_port(&self) -> u16 {
        self.observers.iter().filter_map(|(_, seen)| Some(seen.as_ref()?.port())).max().unwrap_or(0)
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
