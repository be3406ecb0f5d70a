//! A live engine with a present host, an open attempt and a relayed pair.

use std::time::Duration;

use muster_mediator::engine::{
    Collected, Engine, Link, MAX_SENDS_PER_INPUT, SENDS_PER_EXPIRY, Settings, State, Verdict,
};
use muster_shared::{
    Epoch, RelayPolicy, Timestamp,
    control::{AttemptGrant, Command, RelayTerms},
    limits,
    wire::NoticeBody,
};
use rand::{SeedableRng, rngs::StdRng};

use crate::{
    grants::{self, GRANT_KEY, Holder, Player},
    steps::{Step, edited, resealed, steps},
};

pub(crate) const START: Timestamp = Timestamp(1_800_000_000_000);
const EPOCH: Epoch = Epoch::from_bytes([1; 8]);

pub(crate) fn settings() -> Settings {
    Settings::new(EPOCH, GRANT_KEY, 8, 8, 8)
}

/// The first is where the saved sample's host is.
pub(crate) fn link(number: usize) -> Link {
    let peers = ["198.51.100.1:1000", "203.0.113.1:2000", "203.0.113.9:3000", "[2001:db8:1::1]:1000"];
    let local = if number % 4 < 3 { "192.0.2.1:7701" } else { "[2001:db8::1]:7701" };
    Link { peer: peers[number % 4].parse().unwrap(), local: local.parse().unwrap() }
}

pub(crate) struct Bench {
    pub(crate) engine: Engine,
    pub(crate) now: Timestamp,
}

impl Bench {
    /// Returns the holders of the presence, of two unspent punch capabilities and of two relay grants.
    pub(crate) fn populated() -> (Self, Vec<Holder>, [Player; 2]) {
        let mut bench = Self { engine: Engine::new(settings(), [3; 32]), now: START };
        let rng = &mut StdRng::seed_from_u64(1);
        let presence = grants::presence(5, START + limits::LEASE, limits::PRESENCE_FRESH, rng);
        let relay = RelayTerms { policy: RelayPolicy::Fallback, ..RelayTerms::default() };
        let attempts =
            [(); 2].map(|()| AttemptGrant { relay, ..grants::attempt(&presence, EPOCH, START, rng) });
        let mut holders = vec![Holder::of_presence(&presence)];
        bench.apply(Command::GrantPresence(presence));
        bench.prove(&mut holders[0], 0);
        let [open, [mut host, mut client]] = attempts.each_ref().map(Holder::of_attempt);
        attempts.into_iter().for_each(|attempt| bench.apply(Command::OpenAttempt(attempt)));
        bench.prove(&mut host, 0);
        let told = bench.prove(&mut client, 1);
        let players = [host, client].map(|peer| {
            let notice = told.datagrams.iter().find_map(|(_, datagram)| peer.open(datagram));
            Player::introduced(&peer, notice.unwrap().body)
        });
        holders.extend(open.into_iter().chain(players.iter().map(|player| player.holder.clone())));
        (bench, holders, players)
    }

    pub(crate) fn apply(&mut self, command: Command) {
        let mut out = Collected::default();
        self.engine.apply(self.now, command, &mut out);
        assert!(out.datagrams.len() <= MAX_SENDS_PER_INPUT);
    }

    pub(crate) fn receive(&mut self, from: usize, datagram: &[u8]) -> (Verdict, Collected) {
        let mut out = Collected::default();
        let verdict = self.engine.receive(self.now, link(from), datagram, &mut out);
        assert!(out.datagrams.len() <= MAX_SENDS_PER_INPUT);
        (verdict, out)
    }

    pub(crate) fn assert_ignored(&mut self, from: usize, datagram: &[u8]) {
        let (verdict, out) = self.receive(from, datagram);
        assert!(
            matches!(verdict, Verdict::Dropped(_)) && out == Collected::default(),
            "{verdict:?}, {out:?}"
        );
    }

    /// The timers must come to rest, or a worker would spin.
    pub(crate) fn pass(&mut self, time: Duration) {
        self.now = self.now + time;
        for _ in 0..1000 {
            if self.engine.next_deadline().is_none_or(|deadline| deadline > self.now) {
                return;
            }
            let mut out = Collected::default();
            self.engine.expire(self.now, &mut out);
            assert!(out.datagrams.len() <= SENDS_PER_EXPIRY);
        }
        panic!("the engine is always due");
    }

    fn prove(&mut self, holder: &mut Holder, from: usize) -> Collected {
        let (_, out) = self.receive(from, &holder.seal());
        holder.take_cookie(&holder.open(&out.datagrams[0].1).unwrap().body);
        self.receive(from, &holder.seal()).1
    }

    /// Sends a request under a valid seal, and learns any cookie that comes back.
    fn request(&mut self, holder: &mut Holder, from: usize, change: impl FnOnce(&[u8]) -> Vec<u8>) {
        let datagram = resealed(&holder.seal(), &holder.capability.secret, change);
        for (to, answer) in self.receive(from, &datagram).1.datagrams {
            let body = holder.open(&answer).map(|notice| notice.body);
            if let Some(challenge @ NoticeBody::Challenge { .. }) = body {
                assert!(to == link(from) && answer.len() <= datagram.len(), "a challenge amplifies");
                holder.take_cookie(&challenge);
            }
        }
    }
}

pub(crate) fn follow(script: &[u8]) {
    let (mut bench, mut holders, mut players) = Bench::populated();
    for Step { action, whom, bytes } in steps(script) {
        let (holder, from) = (&mut holders[whom % 5], whom / 5);
        match action % 6 {
            0 => bench.assert_ignored(from, bytes),
            1 => bench.request(holder, from, |_| bytes.to_vec()),
            2 => bench.request(holder, from, |plain| edited(plain, bytes)),
            3 => {
                let honest = if whom % 2 == 0 { holder.seal() } else { players[from % 2].wrap(40) };
                let forged = edited(&honest, bytes);
                if forged != honest {
                    bench.assert_ignored(from, &forged);
                }
            }
            4 => {
                let datagram = players[whom % 2].wrap(4 + bytes.len());
                bench.receive(from, &datagram);
                bench.assert_ignored(from, &datagram);
            }
            _ => bench.pass(Duration::from_millis(300) * whom as u32),
        }
    }
    assert_upgradable(&[bench]);
}

/// Whatever a mediator's engines have been through, a successor can take them up.
pub(crate) fn assert_upgradable(crew: &[Bench]) {
    let parts = crew.iter().map(|bench| bench.engine.save()).collect();
    let mut heir = Engine::new(Settings::new(EPOCH, GRANT_KEY, 8, 8, 8 * crew.len()), [4; 32]);
    heir.restore(&State::decode(&State::new(parts).encode()).unwrap(), crew[0].now).unwrap();
    let held = |engine: &Engine| engine.counters().presences + engine.counters().attempts;
    assert_eq!(held(&heir), crew.iter().map(|bench| held(&bench.engine)).sum::<usize>());
}
