//! An engine's state, taken up by engines of any number: all goes on, and nothing works twice.

use std::{collections::HashSet, mem};

use muster_mediator::engine::{State, StateError};
use muster_shared::{RelayPolicy::Fallback, Shard, control::RelayTerms};
use rand::RngExt;

use super::{pairs::terms, *};
use crate::grants::Player;

/// Saved by the first release at [`SAVED_AT`], with two datagrams from `HOST`: one used, and one not.
/// These files never change.
const VERSION_1: &[u8] = include_bytes!("state-1/state");
const USED: &[u8] = include_bytes!("state-1/used");
const UNUSED: &[u8] = include_bytes!("state-1/unused");
const SAVED_AT: Timestamp = Timestamp(1_800_000_000_000);

fn restored(settings: Settings, bytes: &[u8], now: Timestamp) -> Result<Engine, StateError> {
    let mut seed = [settings.workers as u8; 32];
    seed[..8].copy_from_slice(&now.0.to_be_bytes());
    seed[8] = settings.worker as u8;
    let mut engine = Engine::new(settings, seed);
    engine.restore(&State::decode(bytes)?, now).map(|()| engine)
}

impl Bench {
    fn saved(&self) -> Vec<u8> {
        State::new(vec![self.engine.save()]).encode()
    }

    pub(super) fn upgrade(&mut self, mut settings: Settings) {
        settings.epoch = Epoch::from_bytes([2; 8]);
        self.now.0 += 1;
        self.engine = restored(settings, &self.saved(), self.now).unwrap();
    }
}

/// Several engines, of which the bench holds one at a time.
struct Crew {
    bench: Bench,
    engines: Vec<Engine>,
}

impl Crew {
    fn on<T>(&mut self, shard: Shard, act: impl FnOnce(&mut Bench) -> T) -> T {
        let owner = muster_mediator::engine::owner(shard, self.engines.len());
        mem::swap(&mut self.bench.engine, &mut self.engines[owner]);
        let result = act(&mut self.bench);
        mem::swap(&mut self.bench.engine, &mut self.engines[owner]);
        result
    }

    fn upgrade(&mut self, workers: usize) {
        let bytes = State::new(self.engines.iter().map(Engine::save).collect()).encode();
        let engine = |worker| {
            let mut settings = settings(400);
            (settings.worker, settings.workers) = (worker, workers);
            restored(settings, &bytes, self.bench.now).unwrap()
        };
        self.engines = (0..workers).map(engine).collect();
    }

    fn pair(&mut self, shard: Shard) -> [Player; 2] {
        self.on(shard, |bench| {
            let (until, fresh) = (bench.now + Duration::from_secs(5), limits::PRESENCE_FRESH);
            let presence = grants::presence(shard.0, until, fresh, &mut bench.rng);
            bench.apply(Command::GrantPresence(presence.clone()));
            bench.prove(&mut Holder::of_presence(&presence), HOST);
            let grant = grants::attempt(&presence, EPOCH, bench.now, &mut bench.rng);
            bench.pair_for(&AttemptGrant { relay: terms(Fallback), ..grant })
        })
    }

    fn total(&self, count: impl Fn(&Engine) -> u64) -> u64 {
        self.engines.iter().map(count).sum()
    }
}

fn shard_of(pair: &[Player; 2]) -> Shard {
    pair[0].holder.capability.id.shard()
}

#[test]
fn routes_keep_their_ids_keys_and_windows_through_any_change_of_workers() {
    let mut crew = Crew { bench: Bench::new(), engines: vec![Engine::new(settings(400), [4; 32])] };
    let (mut rng, mut pairs) = (StdRng::seed_from_u64(7), Vec::new());
    for workers in [4, 1, 3, 3, 2, 7, 1, 1, 5, 2, 1, 4, 2, 1] {
        pairs.extend((0..15).map(|_| crew.pair(Shard(rng.random_range(0..8)))));
        let ids: HashSet<_> = pairs.iter().map(|pair| pair[0].route.as_ref().unwrap().id).collect();
        assert_eq!(ids.len(), pairs.len());
        let mut recorded = Vec::new();
        for pair in &mut pairs {
            let [overtaken, used] = [(); 2].map(|()| pair[0].wrap(100));
            crew.on(shard_of(pair), |bench| bench.assert_forwarded(HOST, &used, CLIENT));
            recorded.push((overtaken, used));
        }
        let totals = |crew: &Crew| {
            let routes = crew.total(|engine| engine.counters().routes as u64);
            let replays = crew.total(|engine| engine.counters().drops(DropReason::Replay));
            (routes, replays, crew.total(|engine| engine.relayed_bytes().map(|(_, bytes)| bytes).sum()))
        };
        let before = totals(&crew);
        crew.upgrade(workers);
        assert_eq!(totals(&crew), before);
        for (pair, (overtaken, used)) in pairs.iter_mut().zip(recorded) {
            crew.on(shard_of(pair), |bench| {
                bench.assert_dropped(HOST, &used, DropReason::Replay);
                bench.assert_forwarded(HOST, &overtaken, CLIENT);
                let route = pair[1].route.clone();
                bench.bind(&mut pair[1], CLIENT);
                assert_eq!(pair[1].route, route);
                bench.assert_plays(pair, CLIENT);
            });
        }
        // These fall silent, and their slots are reused.
        pairs.retain(|_| rng.random_bool(0.8));
        crew.bench.now.0 += 25_000;
        (0..8).for_each(|shard| drop(crew.on(Shard(shard), Bench::settle)));
    }
    crew.on(Shard(0), |bench| bench.pass(61));
    let counters = crew.engines[0].counters();
    assert_eq!((counters.presences, counters.attempts, counters.routes), (0, 0, 0));
}

#[test]
fn a_join_goes_on_from_any_step_and_its_capabilities_stay_spent() {
    let mut bench = Bench::new();
    let grant = AttemptGrant { relay: terms(Fallback), ..bench.draft_attempt() };
    bench.upgrade(settings(100));
    let [mut host, mut client] = bench.open(&grant);
    bench.prove(&mut host, HOST);
    bench.fetch_cookie(&mut client, CLIENT);
    bench.upgrade(settings(100));
    let recorded = client.seal();
    let out = bench.send(CLIENT, &recorded);
    assert_eq!(out.events, [Event::Introduced(grant.attempt)]);
    let mut pair = [&host, &client].map(|peer| Player::introduced(peer, notice(&out, peer)));
    bench.upgrade(settings(100));
    let again = notice(&bench.send(CLIENT, &client.seal()), &client);
    assert_eq!(Player::introduced(&client, again).route, pair[1].route);
    bench.upgrade(settings(100));
    bench.assert_dropped(CLIENT, &recorded, DropReason::Replay);
    bench.assert_dropped(ELSEWHERE, &client.seal(), DropReason::Spent);
    bench.assert_plays(&mut pair, CLIENT);
}

#[test]
fn an_upgrade_refills_no_quota() {
    let of_route = RelayTerms { route_bytes_per_s: 1500, ..terms(Fallback) };
    let of_tenant = RelayTerms { tenant_bytes_per_s: 1500, ..terms(Fallback) };
    for (relay, reason) in [(of_route, DropReason::RouteQuota), (of_tenant, DropReason::TenantQuota)] {
        let mut bench = Bench::new();
        let [mut host, _] = bench.pair(relay);
        bench.assert_forwarded(HOST, &host.wrap(1400), CLIENT);
        bench.upgrade(settings(100));
        bench.assert_dropped(HOST, &host.wrap(1400), reason);
    }
}

#[test]
fn cuts_and_marks_hold_in_a_memory_of_another_size() {
    for max_cuts in [256, 1 << 14] {
        let mut bench = Bench::new();
        let [mut banned, mut doubted] = [1, 2].map(|subject| bench.pair_in("demo/dev", 1, subject));
        bench.pass(61);
        let mut playing = bench.pair_in("demo/dev", 2, 1);
        bench.cut(None, Some(1));
        (100..164).chain([2]).for_each(|subject| bench.cut(Some(1), Some(subject)));
        let mut resized = settings(100);
        resized.max_cuts = max_cuts;
        bench.upgrade(resized);
        bench.assert_dropped(HOST, &playing[0].wrap(100), DropReason::UnknownRoute);
        assert!(matches!(notice(&bench.settle(), &playing[0].holder), NoticeBody::Ended(_)));
        bench.assert_refused(&mut banned[1]);
        bench.assert_doubted(&mut doubted[1]);
    }
}

#[test]
fn the_state_of_version_1_still_opens() {
    let mut bench = Bench::new();
    (bench.engine, bench.now) = (restored(settings(100), VERSION_1, SAVED_AT).unwrap(), SAVED_AT);
    let counters = bench.engine.counters();
    assert_eq!(
        (counters.presences, counters.attempts, counters.routes, counters.introductions),
        (3, 3, 2, 2)
    );
    bench.assert_dropped(HOST, USED, DropReason::Replay);
    bench.assert_forwarded(HOST, UNUSED, CLIENT);
}

#[test]
fn a_state_that_is_later_or_too_large_is_named() {
    let later = [&VERSION_1[..8], &[255, 255], &VERSION_1[10..]].concat();
    assert_eq!(State::decode(&later).err(), Some(StateError::Version(u16::MAX)));
    assert_eq!(restored(settings(1), VERSION_1, SAVED_AT).err(), Some(StateError::NoRoom("routes")));
}

#[test]
fn no_damage_to_a_state_causes_a_panic() {
    for length in (0..VERSION_1.len()).step_by(7) {
        assert_eq!(State::decode(&VERSION_1[..length]).err(), Some(StateError::Malformed));
    }
    let (mut rng, mut bench, mut opened) = (StdRng::seed_from_u64(9), Bench::new(), 0);
    for _ in 0..1000 {
        let mut bytes = VERSION_1.to_vec();
        (0..4).for_each(|_| bytes[rng.random_range(0..VERSION_1.len())] = rng.random());
        if let Ok(engine) = restored(settings(100), &bytes, SAVED_AT) {
            (bench.engine, bench.now, opened) = (engine, SAVED_AT, opened + 1);
            bench.receive(link(HOST), UNUSED);
            bench.pass(700);
        }
    }
    assert!((1..1000).contains(&opened));
}
