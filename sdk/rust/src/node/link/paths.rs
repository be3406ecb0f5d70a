//! The ways to the other peer: probing each until it is proven both ways, and choosing the best.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use muster_shared::{
    Outcome, Path,
    wire::{PeerView, SignalBody, is_local_candidate},
};

use super::courier::{Courier, Route, Via};
use crate::{PeerStats, node::context::Context};

const SEARCH: Duration = Duration::from_secs(8);
const SEARCH_INTERVAL: Duration = Duration::from_millis(100);
const KEEP_ALIVE: Duration = Duration::from_millis(500);
const MOST_PATHS: usize = 16;

struct Candidate {
    via: Via,
    kind: Path,
    found_at: Instant,
    next_probe: Instant,
    /// Known once an own probe was echoed, which proves the path both ways.
    round_trip: Option<Duration>,
}

#[derive(Default)]
pub(super) struct Paths {
    candidates: Vec<Candidate>,
    active: Option<usize>,
}

impl Paths {
    pub(super) fn learn(&mut self, peer: &PeerView, context: &Context) {
        let local = peer.report.candidates.iter().filter(|address| is_local_candidate(**address));
        peer.endpoints.iter().for_each(|address| self.add(Via(*address), Path::Direct, context));
        local.for_each(|address| self.add(Via(*address), Path::Lan, context));
    }

    fn add(&mut self, via: Via, kind: Path, context: &Context) {
        if self.candidates.len() < MOST_PATHS && self.candidates.iter().all(|known| known.via != via) {
            self.candidates.push(Candidate {
                via,
                kind,
                found_at: context.now,
                next_probe: context.now,
                round_trip: None,
            });
        }
    }

    /// The way back to a source, if it is an address that the mediator gave for the peer.
    pub(super) fn via(&self, from: SocketAddr) -> Option<Via> {
        self.candidates.iter().map(|known| known.via).find(|via| via.0 == from)
    }

    pub(super) fn is_proven(&self, via: Via) -> bool {
        self.candidates.iter().any(|known| known.via == via && known.round_trip.is_some())
    }

    pub(super) fn has_proven(&self, address: SocketAddr) -> bool {
        self.is_proven(Via(address))
    }

    pub(super) fn active(&self) -> Option<Route> {
        Some(Route::unprobed(self.candidates[self.active?].via))
    }

    pub(super) fn stats(&self) -> Option<PeerStats> {
        let path = &self.candidates[self.active?];
        let usable_bytes = self.active()?.usable_bytes();
        Some(PeerStats {
            path: path.kind,
            address: path.via.address(),
            round_trip: path.round_trip?,
            usable_bytes,
        })
    }

    pub(super) fn heard(
        &mut self,
        via: Via,
        body: &SignalBody,
        courier: &mut Courier,
        context: &mut Context,
    ) {
        let Some((index, path)) = self.candidates.iter_mut().enumerate().find(|(_, known)| known.via == via)
        else {
            return;
        };
        match *body {
            SignalBody::Probe { token, .. } => courier.signal(via, SignalBody::Echo { token }, context),
            SignalBody::Echo { token } if token & 0xff == index as u64 => {
                let sample = (context.now - path.found_at).saturating_sub(Duration::from_micros(token >> 8));
                path.round_trip =
                    Some(path.round_trip.map_or(sample, |smoothed| (smoothed * 7 + sample) / 8));
            }
            _ => {}
        }
    }

    /// Returns the new path, if play has moved.
    pub(super) fn poll(
        &mut self,
        courier: &mut Courier,
        context: &mut Context,
    ) -> Result<Option<Path>, Outcome> {
        let proven = self.candidates.iter().enumerate().filter(|(_, path)| path.round_trip.is_some());
        let best = proven
            .min_by_key(|(index, path)| (path.kind, Some(*index) != self.active))
            .map(|(index, _)| index);
        let moved = std::mem::replace(&mut self.active, best) != best;
        for (index, path) in self.candidates.iter_mut().enumerate() {
            let searching = path.round_trip.is_none() && !context.reached(path.found_at + SEARCH);
            let interval = if searching { SEARCH_INTERVAL } else { KEEP_ALIVE };
            if (searching || best == Some(index)) && context.tick(&mut path.next_probe, interval) {
                let token = ((context.now - path.found_at).as_micros() as u64) << 8 | index as u64;
                courier.signal(path.via, SignalBody::Probe { token, size: 0 }, context);
            }
        }
        if best.is_none()
            && self.candidates.first().is_some_and(|first| context.reached(first.found_at + SEARCH))
        {
            return Err(Outcome::NoPath);
        }
        Ok(best.filter(|_| moved).map(|index| self.candidates[index].kind))
    }
}
