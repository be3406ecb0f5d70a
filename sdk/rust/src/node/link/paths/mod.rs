//! Path choice. The candidates race: play starts on the first that is proven both ways, moves to any better
//! one that is proven later, and when its path dies, to whichever answers first.

mod active;
mod candidates;
mod mtu;
mod token;

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use muster_shared::{
    Outcome, Path,
    wire::{PeerView, SignalBody},
};

use self::{active::Active, candidates::Candidates, mtu::Mtu, token::Token};
use super::{
    courier::{Courier, Lane, Via},
    tether::Tether,
};
use crate::{
    PeerStats,
    node::{SocketId, context::Context, uplink::Door},
};

/// From the introduction. It leaves a join that cannot work its answer within 10 s.
const NO_PATH: Duration = Duration::from_secs(8);
const SEARCH_INTERVAL: Duration = Duration::from_millis(100);
/// Added for a relay whose mediator answers no bind, so that an outage costs its peers little.
const SILENT_PAUSE: Duration = Duration::from_millis(900);
/// An echo that is older says nothing of the path as it is now.
const OLDEST_ECHO: Duration = Duration::from_secs(3);

pub(super) struct Paths {
    born: Instant,
    introduced_at: Option<Instant>,
    candidates: Candidates,
    active: Option<Active>,
}

impl Paths {
    pub(super) fn new(now: Instant) -> Self {
        Self { born: now, introduced_at: None, candidates: Candidates::default(), active: None }
    }

    /// Takes in where the peer is. Local candidates are probed at once: no NAT lies on the way to them.
    pub(super) fn learn(&mut self, peer: &PeerView, now: Instant) {
        self.introduced_at.get_or_insert(now);
        self.candidates.learn(peer, self.active_number(), now);
    }

    /// Probes `via` for a while.
    pub(super) fn search(&mut self, via: Via, now: Instant) {
        self.candidates.search(via, self.active_number(), now);
    }

    fn active_number(&self) -> Option<u16> {
        self.active.as_ref().map(|active| active.candidate)
    }

    /// Whether what comes by `via` may be answered.
    pub(super) fn leads_to_peer(&self, via: Via) -> bool {
        self.candidates.kind(via).is_some()
    }

    pub(super) fn is_proven(&self, via: Via) -> bool {
        self.candidates.list.iter().any(|path| path.via == via && path.proven)
    }

    pub(super) fn has_proven(&self, address: SocketAddr) -> bool {
        self.is_proven(Via::main(address))
    }

    pub(super) fn holds(&mut self, socket: SocketId, now: Instant) -> bool {
        self.candidates.holds(socket, self.active_number(), now)
    }

    /// The kind of the path in use, if it is working.
    pub(super) fn working(&self) -> Option<Path> {
        self.active.as_ref().filter(|active| !active.dead).map(|active| active.kind)
    }

    pub(super) fn doubt(&mut self, now: Instant) {
        self.active.iter_mut().for_each(|active| active.doubt(now));
    }

    pub(super) fn is_doubted(&self) -> bool {
        self.active.as_ref().is_some_and(|active| active.doubted)
    }

    /// Whether there has been time for a path, and there is none that works.
    pub(super) fn is_stranded(&self, context: &mut Context) -> bool {
        const GRACE: Duration = Duration::from_secs(1);
        match &self.active {
            Some(active) => active.dead,
            None => self.introduced_at.is_some_and(|at| context.reached(at + GRACE)),
        }
    }

    pub(super) fn active(&self) -> Option<Lane> {
        self.active
            .as_ref()
            .map(|active| Lane { via: active.via, datagram_bytes: active.mtu.datagram_bytes() })
    }

    pub(super) fn stats(&self, loss: f32) -> Option<PeerStats> {
        let Active { kind, via, round_trip, .. } = *self.active.as_ref()?;
        Some(PeerStats {
            path: kind,
            address: via.address(),
            round_trip,
            loss,
            usable_bytes: self.active()?.usable_bytes(),
        })
    }

    /// Takes in a new, authentic signal. Its source becomes a candidate, which only an echo can prove.
    pub(super) fn heard(
        &mut self,
        via: Via,
        from: Door,
        body: &SignalBody,
        courier: &mut Courier,
        context: &mut Context,
    ) {
        let now = context.now;
        let Some(path) = self.candidates.entry(via, self.active_number(), now) else { return };
        path.heard_at = Some(now);
        path.search(now);
        match (body, courier.tether.as_mut().filter(|_| via == Via::Relay)) {
            (&SignalBody::Probe { token, .. }, None) => {
                courier.signal(via, SignalBody::Echo { token }, context)
            }
            (&SignalBody::Probe { token, .. }, Some(tether)) => {
                tether.probed(from.address, now);
                courier.signal_through(from.address, SignalBody::Echo { token }, context);
            }
            (&SignalBody::Echo { token }, tether) => {
                let token = Token::from(token);
                let round_trip = token.round_trip(now - self.born);
                if token.candidate == path.number && round_trip < OLDEST_ECHO {
                    path.proven = true;
                    let kind = path.kind;
                    self.echoed(via, kind, token, round_trip, now);
                    if let Some(tether) = tether {
                        self.echoed_through(from, tether, context);
                    }
                }
            }
            _ => {}
        }
    }

    fn echoed_through(&mut self, mediator: Door, tether: &mut Tether, context: &mut Context) {
        context.answered(mediator);
        let has_moved = tether.echoed(mediator.address, context);
        if let Some(active) = self.active.as_mut().filter(|active| has_moved && active.via == Via::Relay) {
            active.mtu = Mtu::new(context.now);
        }
    }

    fn echoed(&mut self, via: Via, kind: Path, token: Token, round_trip: Duration, now: Instant) {
        match &mut self.active {
            Some(active) if active.via == via => {
                active.echoed(round_trip, now);
                active.mtu.echoed(token.size, now);
            }
            Some(active) if !active.dead && active.kind <= kind => {}
            active => *active = Some(Active::new(token.candidate, via, kind, round_trip, now)),
        }
    }

    /// Probes the candidates that could better the path in use.
    pub(super) fn race(&mut self, courier: &mut Courier, context: &mut Context) -> Result<(), Outcome> {
        if self.working().is_none() && courier.can_relay() {
            self.search(Via::Relay, context.now);
        }
        // The relay comes last, so that a direct path with no more hops is proven first.
        self.candidates.list.sort_by_key(|path| path.kind);
        let (working, age) = (self.working(), context.now - self.born);
        let is_silent = courier.tether.as_ref().is_some_and(|tether| tether.is_silent(context.now));
        for path in &mut self.candidates.list {
            // A path that the peer uses is proven even if it is no better, as a ticket may be shown on it.
            let wanted = working.is_none_or(|working| path.kind < working)
                || (!path.proven && path.heard_at.is_some());
            if wanted
                && context.now < path.search_until
                && (path.via != Via::Relay || !is_silent || context.reached(path.next_probe + SILENT_PAUSE))
                && context.tick(&mut path.next_probe, SEARCH_INTERVAL)
            {
                probe(path.via, Token::new(age, path.number, 0), courier, context);
            }
        }
        self.try_standbys(courier, context);
        let searching_since = self.introduced_at.filter(|_| self.active.is_none());
        if searching_since.is_some_and(|since| context.reached(since + NO_PATH)) {
            Err(Outcome::NoPath)
        } else {
            Ok(())
        }
    }

    /// To the game, the routes at all mediators are one path.
    fn try_standbys(&mut self, courier: &mut Courier, context: &mut Context) {
        while let Some(mediator) = courier.tether.as_mut().and_then(|tether| tether.next_trial(context)) {
            if let Some(relay) = self.candidates.entry(Via::Relay, self.active_number(), context.now) {
                let token = Token::new(context.now - self.born, relay.number, 0).into();
                courier.signal_through(mediator, SignalBody::Probe { token, size: 0 }, context);
            }
        }
    }

    /// Keeps the path in use alive and measured. Once it is dead, all that ever worked are tried again.
    pub(super) fn watch(&mut self, courier: &mut Courier, context: &mut Context) {
        let Some(active) = &mut self.active else { return };
        active.check(context);
        if active.dead {
            return self
                .candidates
                .list
                .iter_mut()
                .filter(|path| path.proven)
                .for_each(|path| path.search(context.now));
        }
        let age = context.now - self.born;
        if active.wants_probe(context) {
            probe(active.via, Token::new(age, active.candidate, 0), courier, context);
        }
        // A size that was found through a bridge would not hold once UDP is back.
        if context.probes_mtu
            && !(active.via == Via::Relay && courier.crosses_bridge())
            && let Some(size) = active.mtu.poll(context)
        {
            probe(active.via, Token::new(age, active.candidate, size), courier, context);
        }
    }
}

fn probe(via: Via, token: Token, courier: &mut Courier, context: &mut Context) {
    let size = token.size.saturating_sub(via.header_bytes() as u16);
    courier.signal(via, SignalBody::Probe { token: token.into(), size }, context);
}
