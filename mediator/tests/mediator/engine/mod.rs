//! The engine, with the clock and the network in the test's hands.

mod arrivals;
mod attempts;
mod binds;
mod cuts;
mod introductions;
mod observers;
mod pairs;
mod presences;
mod refusals;
mod relaying;
mod standbys;
mod state;
mod terms;

use std::{net::SocketAddr, time::Duration};

use muster_mediator::engine::{
    Collected, DropReason, Engine, Link, MAX_SENDS_PER_INPUT, SENDS_PER_EXPIRY, Settings, Verdict,
};
use muster_shared::{
    Epoch, Secret, Timestamp,
    control::{AttemptGrant, Command, Event, PresenceGrant},
    limits,
    wire::NoticeBody,
};
use rand::{SeedableRng, rngs::StdRng};

use crate::grants::{self, GRANT_KEY, Holder};

const EPOCH: Epoch = Epoch::from_bytes([1; 8]);
const HOST: &str = "198.51.100.1:1000";
const HOST_V6: &str = "[2001:db8:1::1]:1000";
const CLIENT: &str = "203.0.113.1:2000";
const ELSEWHERE: &str = "203.0.113.9:3000";

fn settings(max_routes: usize) -> Settings {
    Settings::new(EPOCH, GRANT_KEY, 100, 100, max_routes)
}

fn at(address: &str) -> SocketAddr {
    address.parse().unwrap()
}

fn link(peer: &str) -> Link {
    let local = if at(peer).ip().to_canonical().is_ipv4() { "192.0.2.1:7701" } else { "[2001:db8::1]:7701" };
    Link { peer: at(peer), local: at(local) }
}

/// What a holder can read of the datagrams sent, and where each went.
fn notices(out: &Collected, holder: &Holder) -> Vec<(SocketAddr, NoticeBody)> {
    out.datagrams.iter().filter_map(|(link, bytes)| Some((link.peer, holder.open(bytes)?.body))).collect()
}

/// The one notice that a holder got.
fn notice(out: &Collected, holder: &Holder) -> NoticeBody {
    let [(_, body)] = notices(out, holder).try_into().unwrap();
    body
}

struct Bench {
    engine: Engine,
    now: Timestamp,
    rng: StdRng,
    /// Every `Arrivals`, which are kept apart from the other events.
    arrivals: Vec<Event>,
}

impl Bench {
    fn new() -> Self {
        Self::with(settings(100))
    }

    fn with(settings: Settings) -> Self {
        let engine = Engine::new(settings, [3; 32]);
        Self {
            engine,
            now: Timestamp(1_800_000_000_000),
            rng: StdRng::seed_from_u64(2),
            arrivals: Vec::new(),
        }
    }

    fn sift(&mut self, mut out: Collected) -> Collected {
        self.arrivals.extend(out.events.extract_if(.., |event| matches!(event, Event::Arrivals { .. })));
        out
    }

    fn apply(&mut self, command: Command) -> Collected {
        let mut out = Collected::default();
        self.engine.apply(self.now, command, &mut out);
        self.sift(out)
    }

    fn receive(&mut self, link: Link, datagram: &[u8]) -> (Verdict, Collected) {
        let mut out = Collected::default();
        let verdict = self.engine.receive(self.now, link, datagram, &mut out);
        assert!(out.datagrams.len() <= MAX_SENDS_PER_INPUT);
        (verdict, self.sift(out))
    }

    fn send(&mut self, from: &str, datagram: &[u8]) -> Collected {
        let (verdict, out) = self.receive(link(from), datagram);
        assert_eq!(verdict, Verdict::Handled);
        out
    }

    #[track_caller]
    fn assert_dropped(&mut self, from: &str, datagram: &[u8], reason: DropReason) {
        let before = self.engine.counters().drops(reason);
        assert_eq!(self.receive(link(from), datagram), (Verdict::Dropped(reason), Collected::default()));
        assert_eq!(self.engine.counters().drops(reason), before + 1);
    }

    /// Checks that a datagram brings a smaller challenge to its source, and nothing else.
    #[track_caller]
    fn assert_challenged(&mut self, holder: &Holder, from: &str, datagram: &[u8]) -> NoticeBody {
        let out = self.send(from, datagram);
        let [(to, challenge)] = &out.datagrams[..] else { panic!("{out:?}") };
        assert!(*to == link(from) && challenge.len() < datagram.len() && out.events.is_empty());
        let body = notice(&out, holder);
        assert!(matches!(body, NoticeBody::Challenge { observed, .. } if observed == at(from)));
        body
    }

    fn fetch_cookie(&mut self, holder: &mut Holder, from: &str) {
        let datagram = holder.seal();
        holder.take_cookie(&self.assert_challenged(holder, from, &datagram));
    }

    fn prove(&mut self, holder: &mut Holder, from: &str) -> Collected {
        self.fetch_cookie(holder, from);
        self.send(from, &holder.seal())
    }

    /// Moves the clock, and runs the timers.
    fn pass(&mut self, seconds: u64) -> Vec<Event> {
        self.now = self.now + Duration::from_secs(seconds);
        self.settle().events
    }

    /// Does all that is due.
    fn settle(&mut self) -> Collected {
        let mut out = Collected::default();
        while self.engine.next_deadline().is_some_and(|deadline| deadline <= self.now) {
            let before = out.datagrams.len();
            self.engine.expire(self.now, &mut out);
            assert!(out.datagrams.len() - before <= SENDS_PER_EXPIRY);
        }
        self.sift(out)
    }

    fn grant_presence(&mut self) -> (PresenceGrant, Holder) {
        let grant = grants::presence(5, self.now + limits::LEASE, limits::PRESENCE_FRESH, &mut self.rng);
        self.apply(Command::GrantPresence(grant.clone()));
        let holder = Holder::of_presence(&grant);
        (grant, holder)
    }

    /// An attempt at a host that is present, not yet opened.
    fn draft_attempt(&mut self) -> AttemptGrant {
        let (presence, mut host) = self.grant_presence();
        self.prove(&mut host, HOST);
        grants::attempt(&presence, EPOCH, self.now, &mut self.rng)
    }

    fn open(&mut self, grant: &AttemptGrant) -> [Holder; 2] {
        let out = self.apply(Command::OpenAttempt(grant.clone()));
        assert_eq!(
            out,
            Collected { datagrams: Vec::new(), events: vec![Event::AttemptOpened(grant.attempt)] }
        );
        Holder::of_attempt(grant)
    }

    fn open_attempt(&mut self) -> (AttemptGrant, [Holder; 2]) {
        let grant = self.draft_attempt();
        let peers = self.open(&grant);
        (grant, peers)
    }

    fn introduce(&mut self) -> (AttemptGrant, [Holder; 2]) {
        let (grant, [mut host, mut client]) = self.open_attempt();
        self.prove(&mut host, HOST);
        assert_eq!(self.prove(&mut client, CLIENT).events, [Event::Introduced(grant.attempt)]);
        (grant, [host, client])
    }
}
