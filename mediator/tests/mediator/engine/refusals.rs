//! Datagrams that must admit nobody.

use muster_shared::{
    Role, TenantId,
    wire::{Kind, MAGIC},
};
use rand::RngExt;

use super::*;

/// One of each kind of capability, each with a good cookie for `CLIENT`. The host waits for the client.
fn holders(bench: &mut Bench) -> [Holder; 2] {
    let (_, [mut host, client]) = bench.open_attempt();
    bench.prove(&mut host, HOST);
    let mut holders = [bench.grant_presence().1, client];
    holders.iter_mut().for_each(|holder| bench.fetch_cookie(holder, CLIENT));
    holders
}

#[test]
fn a_capability_works_only_within_its_scope() {
    type Change = fn(&mut Holder);
    let changes: [(Change, DropReason); 4] = [
        (|holder| holder.request.tenant = TenantId::of("other/dev"), DropReason::WrongTenant),
        (|holder| holder.request.role = Role::other(holder.request.role), DropReason::WrongRole),
        (|holder| holder.capability.secret = Secret::from_bytes([0; 32]), DropReason::BadTag),
        (|holder| holder.punches = !holder.punches, DropReason::UnknownCapability),
    ];
    let mut bench = Bench::new();
    for mut holder in holders(&mut bench) {
        for (change, reason) in changes {
            let mut changed = holder.clone();
            change(&mut changed);
            bench.assert_dropped(CLIENT, &changed.seal(), reason);
        }
        assert_eq!(bench.send(CLIENT, &holder.seal()).events.len(), 1);
    }
}

#[test]
fn an_expired_capability_fails_before_any_timer_has_run() {
    let mut bench = Bench::new();
    let [presence, punch] = holders(&mut bench);
    let start = bench.now;
    for (mut holder, life) in [(punch, limits::ATTEMPT), (presence, limits::LEASE)] {
        bench.now = start + life;
        bench.assert_dropped(CLIENT, &holder.seal(), DropReason::Expired);
    }
}

#[test]
fn a_copy_from_another_address_gets_a_smaller_challenge_and_spends_nothing() {
    let mut bench = Bench::new();
    for mut holder in holders(&mut bench) {
        let datagram = holder.seal();
        for thief in [ELSEWHERE, "203.0.113.1:2001", HOST_V6] {
            bench.assert_challenged(&holder, thief, &datagram);
        }
        assert_eq!(bench.send(CLIENT, &datagram).events.len(), 1);
        bench.assert_dropped(ELSEWHERE, &datagram, DropReason::Replay);
    }
}

#[test]
fn a_cookie_is_good_for_one_capability() {
    let mut bench = Bench::new();
    let [presence, mut punch] = holders(&mut bench);
    punch.request.cookie = presence.request.cookie;
    bench.fetch_cookie(&mut punch, CLIENT);
}

#[test]
fn a_spent_punch_capability_is_silent_elsewhere_even_with_a_good_cookie() {
    let mut bench = Bench::new();
    let [_, mut client] = holders(&mut bench);
    bench.prove(&mut client.clone(), ELSEWHERE);
    client.request.sequence += 10;
    bench.assert_dropped(CLIENT, &client.seal(), DropReason::Spent);
}

#[test]
fn sources_that_cannot_be_answered_and_kinds_for_peers_are_dropped() {
    let mut bench = Bench::new();
    let mut datagram = bench.grant_presence().1.seal();
    for source in ["203.0.113.1:0", "0.0.0.0:1", "224.0.0.1:1", "255.255.255.255:1", "[ff02::1]:1", "[::]:1"]
    {
        bench.assert_dropped(source, &datagram, DropReason::BadSource);
    }
    for kind in [Kind::Notice, Kind::Signal, Kind::Data] {
        datagram[MAGIC.len()] = kind as u8;
        bench.assert_dropped(HOST, &datagram, DropReason::WrongKind);
    }
}

#[test]
fn a_datagram_of_another_worker_is_handed_over() {
    let mut settings = Settings::new(EPOCH, GRANT_KEY, 9, 9, 9);
    settings.workers = 3;
    let mut bench = Bench::with(settings);
    let datagram = bench.grant_presence().1.seal();
    assert_eq!(bench.receive(link(HOST), &datagram), (Verdict::HandOver(2), Collected::default()));
    assert_eq!(bench.engine.counters().presences, 0);
}

#[test]
fn junk_and_mutations_get_no_reply() {
    let mut bench = Bench::new();
    let mut rng = StdRng::seed_from_u64(7);
    for mut holder in holders(&mut bench) {
        let good = holder.seal();
        for _ in 0..5000 {
            let mut bad = good.clone();
            let place = rng.random_range(0..good.len());
            match rng.random_range(0..4) {
                0 => bad[place] ^= rng.random_range(1..=u8::MAX),
                1 => bad.truncate(place),
                2 => bad.resize(rng.random_range(good.len() + 1..1600), rng.random()),
                _ => rng.fill(&mut bad[place.min(64)..]),
            }
            let (verdict, out) = bench.receive(link(CLIENT), &bad);
            assert!(matches!(verdict, Verdict::Dropped(_)) && out == Collected::default(), "{bad:02x?}");
        }
        assert_eq!(bench.send(CLIENT, &good).events.len(), 1);
    }
}
