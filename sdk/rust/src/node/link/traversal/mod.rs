//! Getting through the NATs: rounds of hole punching, for as long as there is no direct path.

mod birthday;
mod counterpart;
mod plan;
mod round;

use std::time::{Duration, Instant};

use muster_shared::{
    Mapping, Path, RelayPolicy, Timestamp,
    http::{self, Meeting},
    limits::LOCAL_CANDIDATES,
    wire::{Nat, PeerView, Report, SignalBody, Stage, is_local_candidate},
};

pub(super) use self::plan::FIRST_PORT;
use self::{counterpart::Counterpart, plan::Plan, round::Round};
use super::{
    courier::{Courier, Via},
    paths::Paths,
};
use crate::node::{Mode, SocketId, context::Context, sounding};

/// An opener must outlive this side's NATs and die before the other's. Three does so behind one or two NATs
/// on most networks; each failed round tries the next guess.
const TTLS: [u8; 5] = [3, 3, 2, 4, 6];
/// The wait after each failed round. The first retry only mends loss. The later ones leave a NAT alone for
/// more than the 30 s in which Linux forgets a flow that made it remap a port.
const PAUSES_S: [u64; 6] = [0, 35, 35, 35, 60, 120];
/// Either peer may start a round, so this many in any such span caps the probes that the other can draw.
const BURST_ROUNDS: usize = 6;
const BURST_SPAN: Duration = Duration::from_secs(30);
const REPORT_RETRY: Duration = Duration::from_millis(150);

pub(super) struct Traversal {
    allowed: http::Traversal,
    /// Under the relay policy `always` there is nothing to do, and nothing to say.
    hidden: bool,
    /// What this peer tells the mediator. Its NAT is fixed once a round has opened, as the peer relies on it.
    pub(super) report: Report,
    /// The service's time in the newest view of the peer, once there has been an introduction.
    viewed_at: Option<Timestamp>,
    counterpart: Counterpart,
    round: Option<Round>,
    /// Whether the peer may still be waiting to hear `report`.
    unheard: bool,
    next_report: Instant,
    failures: usize,
    next_round: Instant,
    /// When each of the next rounds may start at the earliest.
    allowed_from: [Instant; BURST_ROUNDS],
    sockets: Vec<SocketId>,
}

impl Traversal {
    pub(super) fn new(meeting: &Meeting, now: Instant) -> Self {
        Self {
            allowed: meeting.traversal,
            hidden: meeting.relay == RelayPolicy::Always,
            report: Report::default(),
            viewed_at: None,
            counterpart: Counterpart::default(),
            round: None,
            unheard: false,
            next_report: now,
            failures: 0,
            next_round: now,
            allowed_from: [now; BURST_ROUNDS],
            sockets: Vec::new(),
        }
    }

    /// Takes in the mediator's word of the peer: in the introduction, or in a later notice.
    pub(super) fn learn(
        &mut self,
        peer: &PeerView,
        at: Timestamp,
        paths: &mut Paths,
        courier: &mut Courier,
        context: &mut Context,
    ) {
        let first = self.viewed_at.is_none();
        if self.viewed_at.is_some_and(|newest| at < newest) {
            return;
        }
        self.viewed_at = Some(at);
        courier.peer_is_bridged =
            if self.hidden { courier.peer_is_bridged } else { peer.report.is_bridged() };
        if self.hidden || courier.crosses_bridge() {
            return paths.learn(&PeerView::default(), context.now);
        }
        paths.learn(peer, context.now);
        // The bind that moves a peer was written before it could observe its new NAT. Another follows.
        let premature = self.counterpart.update(peer) && peer.report.stage == Stage::Asking;
        // A peer that asks for a round repeats itself, so one that comes too soon is only put off.
        if first || (is_later(peer.report.round, self.report.round) && self.may_start(courier, context)) {
            self.start(if first { 0 } else { peer.report.round }, context);
        }
        if peer.report.round == self.report.round && !premature {
            self.follow(peer, paths, courier, context);
        }
    }

    /// A later round needs the mediator, an allowance, and a fresh count of a sequential NAT's ports.
    fn may_start(&self, courier: &mut Courier, context: &mut Context) -> bool {
        let Some(tether) = &mut courier.tether else { return false };
        if !context.reached(self.allowed_from[0]) {
            return false;
        }
        let recounting = context.sounding.recount(context.now);
        if recounting {
            tether.petition.sound(context);
            context.reached(context.now + sounding::RETRY);
        }
        !recounting
    }

    fn start(&mut self, number: u16, context: &Context) {
        self.allowed_from[0] = context.now + BURST_SPAN;
        self.allowed_from.rotate_left(1);
        (self.report.round, self.report.stage) = (number, Stage::Asking);
        self.round = Some(Round::ask(number, TTLS[self.failures % TTLS.len()], context.now));
        (self.unheard, self.next_report) = (true, context.now);
    }

    /// Moves the round on as far as the peer's stage allows.
    fn follow(&mut self, peer: &PeerView, paths: &mut Paths, courier: &mut Courier, context: &mut Context) {
        self.describe(courier, context);
        let (before, theirs) = (self.report.stage, peer.report.stage);
        // There is no NAT to upset at a peer that has none.
        let open_to_probes = theirs >= Stage::Opened || peer.report.nat.mapping == Mapping::None;
        if let Some(round) = &mut self.round {
            if round.stage == Stage::Asking {
                round.open(Plan::new(self.report.nat, peer, self.allowed), courier, context);
            } else {
                round.add(&peer.endpoints, paths, courier, context);
            }
            if round.stage == Stage::Opened && open_to_probes {
                round.revise(Plan::new(self.report.nat, peer, self.allowed));
                round.go(paths, context.now);
            }
            self.report.stage = round.stage;
        }
        // In round zero the mediator answers each report once both are in, which ends the repeats. In later
        // rounds it only passes them on, so a peer that is still waiting is told again.
        self.unheard = match self.report.round {
            0 if self.report.nat.mapping == Mapping::None && peer.report.nat.mapping == Mapping::None => {
                false
            }
            0 => before == Stage::Asking || (self.unheard && theirs == Stage::Asking),
            _ => theirs < Stage::Probing,
        };
        if self.report.stage != before {
            self.next_report = context.now;
        }
    }

    /// Brings the report up to date, unless the peer already relies on it.
    fn describe(&mut self, courier: &Courier, context: &Context) {
        if self.hidden || self.report.stage != Stage::Asking {
            return;
        }
        let mapping = match context.sounding.mapping() {
            // A relay gives a remapped port time to be forgotten. Without one, only a search finds it.
            Mapping::Stable if self.counterpart.may_have_remapped_us() && !courier.can_relay() => {
                Mapping::Random
            }
            mapping => mapping,
        };
        let next_port = context.sounding.port_towards(self.counterpart.fixed_endpoint(), context.now);
        self.report.nat = Nat { mapping, next_port, many_sockets: context.mode == Mode::Managed };
        let candidates =
            context.local_addresses.iter().copied().filter(|address| is_local_candidate(*address));
        self.report.candidates = candidates.take(LOCAL_CANDIDATES).collect();
    }

    /// Says whether to send the report now.
    pub(super) fn poll(&mut self, paths: &mut Paths, courier: &mut Courier, context: &mut Context) -> bool {
        if !self.hidden && self.viewed_at.is_some() {
            self.run_rounds(paths, courier, context);
        }
        self.describe(courier, context);
        if self.round.is_none() {
            self.close_sockets(|socket, now| paths.holds(socket, now), context);
        }
        let due = self.unheard && context.tick(&mut self.next_report, REPORT_RETRY);
        if due && self.report.stage == Stage::Probing && (self.report.round != 0 || self.round.is_none()) {
            self.unheard = false;
        }
        due
    }

    fn run_rounds(&mut self, paths: &mut Paths, courier: &mut Courier, context: &mut Context) {
        // No round can work while an end is on a bridge, and the next starts as soon as none is.
        if courier.crosses_bridge() {
            (self.round, self.report.stage, self.unheard) = (None, Stage::Probing, false);
            (self.failures, self.next_round) = (0, context.now);
            return;
        }
        if paths.working().is_some_and(|path| path < Path::Relay) {
            (self.round, self.report.stage) = (None, Stage::Probing);
            (self.failures, self.next_round) = (0, context.now);
            self.counterpart.settle();
            return;
        }
        if let Some(round) = &mut self.round {
            let running = round.poll(&mut self.sockets, paths, courier, context);
            self.report.stage = if running { round.stage } else { Stage::Probing };
            if running {
                return;
            }
            self.close_sockets(|socket, now| paths.holds(socket, now), context);
            self.next_round =
                context.now + Duration::from_secs(PAUSES_S[self.failures.min(PAUSES_S.len() - 1)]);
            (self.round, self.failures) = (None, self.failures + 1);
        }
        // With no relay to play on there is nothing to wait for.
        let urgent = paths.working().is_none() && !courier.can_relay();
        if (urgent || context.reached(self.next_round)) && self.may_start(courier, context) {
            self.start(self.report.round.checked_add(1).unwrap_or(1), context);
            self.run_rounds(paths, courier, context);
        }
    }

    pub(super) fn release(&mut self, context: &mut Context) {
        self.close_sockets(|_, _| false, context);
    }

    fn close_sockets(&mut self, mut keep: impl FnMut(SocketId, Instant) -> bool, context: &mut Context) {
        let now = context.now;
        self.sockets
            .extract_if(.., |socket| !keep(*socket, now))
            .for_each(|socket| context.close_socket(socket));
    }
}

/// Round numbers wrap.
fn is_later(round: u16, than: u16) -> bool {
    (round.wrapping_sub(than) as i16) > 0
}

/// Sends a probe that belongs to no candidate. If it is answered, the answer's source becomes one.
fn knock(via: Via, ttl: Option<u8>, courier: &mut Courier, context: &mut Context) {
    courier.signal_with_ttl(via, ttl, SignalBody::Probe { token: 0, size: 0 }, context);
}
