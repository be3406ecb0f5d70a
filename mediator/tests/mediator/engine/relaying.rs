//! Which relayed datagrams are forwarded, and how long a route lives.

use muster_shared::{
    Outcome,
    RelayPolicy::{Always, Fallback, Never},
    TenantId,
    control::RelayTerms,
    wire::{Purpose, Route, RouteId, RouteKey},
};

use super::{pairs::terms, *};
use crate::grants::Player;

#[test]
fn a_route_works_from_the_introduction_and_outlives_its_attempt() {
    for policy in [Fallback, Always] {
        let mut bench = Bench::new();
        let grant = AttemptGrant { relay: terms(policy), ..bench.draft_attempt() };
        let mut pair = bench.pair_for(&grant);
        let [host, client] = pair.each_ref().map(|player| player.route.clone().unwrap());
        assert!(host.id != client.id && host.key != client.key && host.id.shard() == grant.attempt.shard());
        bench.assert_plays(&mut pair, CLIENT);
        bench.apply(Command::EndAttempt { attempt: grant.attempt, outcome: Outcome::HostRejected });
        bench.pass(40);
        let counters = bench.engine.counters();
        assert_eq!((counters.presences, counters.attempts, counters.routes), (0, 0, 1));
        bench.assert_plays(&mut pair, CLIENT);
        bench.bind_anew(&mut pair[1], ELSEWHERE);
        bench.assert_plays(&mut pair, ELSEWHERE);
    }
}

#[test]
fn only_the_first_endpoint_is_told_the_route_and_a_repeat_says_the_same() {
    let mut bench = Bench::new();
    let grant = AttemptGrant { relay: terms(Fallback), ..bench.draft_attempt() };
    let [mut host, mut client] = bench.open(&grant);
    bench.prove(&mut host, HOST_V6);
    bench.prove(&mut host, HOST);
    let out = bench.prove(&mut client, CLIENT);
    let [(_, v4), (_, v6)] = notices(&out, &host).try_into().unwrap();
    let again = notice(&bench.send(HOST_V6, &host.seal()), &host);
    let [v4, mut v6, again] = [v4, v6, again].map(|body| Player::introduced(&host, body));
    assert_eq!((&v4.route, &v4.holder.capability), (&None, &v6.holder.capability));
    assert_eq!((&again.route, &again.holder.capability), (&v6.route, &v6.holder.capability));
    bench.assert_forwarded(HOST_V6, &v6.wrap(50), CLIENT);
    bench.assert_forwarded(CLIENT, &Player::introduced(&client, notice(&out, &client)).wrap(50), HOST_V6);
}

#[test]
fn forged_stolen_and_replayed_datagrams_go_nowhere_and_move_nothing() {
    let mut bench = Bench::new();
    let mut pair = bench.pair(terms(Fallback));
    let good = pair[1].wrap(100);
    for thief in [ELSEWHERE, "203.0.113.1:2001", "203.0.113.2:2000", HOST, HOST_V6] {
        bench.assert_dropped(thief, &good, DropReason::WrongSource);
    }
    let mut forger = pair[1].clone();
    forger.route.as_mut().unwrap().key = pair[0].route.clone().unwrap().key;
    forger.counter = u32::MAX - 1;
    bench.assert_dropped(CLIENT, &forger.wrap(100), DropReason::BadTag);
    for bit in 0..good.len() * 8 {
        let mut bad = good.clone();
        bad[bit / 8] ^= 1 << (bit % 8);
        let (verdict, out) = bench.receive(link(CLIENT), &bad);
        assert!(matches!(verdict, Verdict::Dropped(_)) && out == Collected::default(), "bit {bit}");
    }
    bench.assert_dropped(CLIENT, &good[..23], DropReason::Malformed);
    bench.assert_dropped(CLIENT, &pair[1].wrap(1453), DropReason::Oversized);
    bench.assert_forwarded(CLIENT, &pair[1].wrap(1452), HOST);
    bench.assert_forwarded("[::ffff:203.0.113.1]:2000", &good, HOST);
    bench.assert_dropped(CLIENT, &good, DropReason::Replay);
    let overtaken = pair[1].wrap(100);
    pair[1].counter += 64;
    bench.assert_plays(&mut pair, CLIENT);
    bench.assert_dropped(CLIENT, &overtaken, DropReason::Replay);
}

#[test]
fn each_end_has_its_own_quota_which_no_bind_refills() {
    let mut bench = Bench::new();
    let [mut host, mut client] = bench.pair(RelayTerms { route_bytes_per_s: 1500, ..terms(Fallback) });
    bench.pass(10);
    (0..3).for_each(|_| bench.assert_forwarded(HOST, &host.wrap(500), CLIENT));
    host.holder.request.purpose = Purpose::Rekey;
    bench.bind(&mut host, HOST);
    bench.assert_forwarded(CLIENT, &client.wrap(500), HOST);
    for _ in 0..200 {
        bench.assert_dropped(HOST, &host.wrap(300), DropReason::RouteQuota);
        bench.now.0 += 1;
    }
    bench.assert_forwarded(HOST, &host.wrap(300), CLIENT);
}

#[test]
fn a_tenant_s_routes_share_a_quota_that_is_split_between_workers() {
    let mut settings = settings(9);
    (settings.worker, settings.workers) = (1, 2);
    let mut bench = Bench::with(settings);
    let relay = RelayTerms { policy: Fallback, route_bytes_per_s: 1500, tenant_bytes_per_s: 4000 };
    let ([mut first, _], [mut second, _]) = (bench.pair(relay), bench.pair(relay));
    let mut presence = grants::presence(5, bench.now + limits::LEASE, limits::LEASE, &mut bench.rng);
    presence.tenant = TenantId::of("other/dev");
    bench.apply(Command::GrantPresence(presence.clone()));
    bench.prove(&mut Holder::of_presence(&presence), HOST);
    let grant = AttemptGrant { relay, ..grants::attempt(&presence, EPOCH, bench.now, &mut bench.rng) };
    let mut strangers = bench.pair_for(&grant);

    bench.assert_forwarded(HOST, &first.wrap(1400), CLIENT);
    bench.assert_dropped(HOST, &first.wrap(600), DropReason::RouteQuota);
    bench.assert_dropped(HOST, &second.wrap(1400), DropReason::TenantQuota);
    bench.assert_forwarded(HOST, &second.wrap(600), CLIENT);
    bench.assert_dropped(HOST, &second.wrap(100), DropReason::TenantQuota);
    bench.assert_plays(&mut strangers, CLIENT);
    bench.now.0 += 50;
    bench.assert_forwarded(HOST, &second.wrap(100), CLIENT);

    second.route.as_mut().unwrap().id.0 ^= 1 << 24;
    assert_eq!(bench.receive(link(HOST), &second.wrap(100)).0, Verdict::HandOver(0));
}

#[test]
fn under_never_news_is_passed_on_and_nothing_is_forwarded() {
    let mut bench = Bench::new();
    let [mut host, mut client] = bench.pair(terms(Never));
    assert_eq!((&host.route, &client.route, bench.engine.counters().routes), (&None, &None, 0));
    assert_eq!(bench.bind_anew(&mut host, HOST).datagrams.len(), 1);
    assert!(matches!(notice(&bench.bind_anew(&mut client, CLIENT), &host.holder), NoticeBody::Peer(_)));
    assert_eq!((&host.route, &client.route), (&None, &None));
    for end in 0..4 {
        host.route = Some(Route { id: RouteId(5 << 24 | end), key: RouteKey::from_bytes([0; 16]) });
        bench.assert_dropped(HOST, &host.wrap(100), DropReason::UnknownRoute);
    }
}

#[test]
fn only_fresh_authentic_traffic_keeps_a_route() {
    let mut bench = Bench::new();
    let [mut host, mut client] = bench.pair(terms(Fallback));
    bench.pass(59);
    let bind = client.holder.seal();
    bench.send(CLIENT, &bind);
    bench.pass(59);
    let datagram = host.wrap(100);
    bench.assert_forwarded(HOST, &datagram, CLIENT);
    bench.pass(59);
    bench.send(CLIENT, &bind);
    bench.assert_dropped(HOST, &datagram, DropReason::Replay);
    bench.assert_dropped(ELSEWHERE, &host.wrap(100), DropReason::WrongSource);
    bench.assert_dropped(HOST, &host.wrap(100)[..99], DropReason::BadTag);
    bench.now.0 += 1000;
    bench.assert_dropped(HOST, &host.wrap(100), DropReason::UnknownRoute);
    bench.assert_challenged(&client.holder, CLIENT, &bind);
    bench.pass(1);
    assert_eq!((bench.engine.counters().routes, bench.engine.next_deadline()), (0, None));

    bench.bind_anew(&mut host, HOST);
    bench.bind_anew(&mut client, CLIENT);
    bench.assert_plays(&mut [host, client], CLIENT);
}

#[test]
fn a_full_table_still_introduces_and_a_freed_slot_forgets_its_pair() {
    let mut bench = Bench::with(settings(1));
    let ([mut former, _], mut late) = (bench.pair(terms(Fallback)), bench.pair(terms(Fallback)));
    assert_eq!((&late[0].route, &late[1].route), (&None, &None));
    bench.bind_anew(&mut late[0], HOST);
    assert_eq!((&late[0].route, bench.engine.counters().routes_refused), (&None, 2));
    bench.pass(61);
    bench.bind_anew(&mut late[0], HOST);
    bench.bind_anew(&mut late[1], CLIENT);
    bench.assert_dropped(HOST, &former.wrap(100), DropReason::BadTag);
    bench.assert_plays(&mut late, CLIENT);
}

#[test]
fn nothing_is_forwarded_to_an_end_that_has_left_until_it_binds_again() {
    let mut bench = Bench::new();
    let mut pair = bench.pair(terms(Always));
    pair[0].holder.request.purpose = Purpose::Leave;
    assert_eq!(bench.send(HOST, &pair[0].holder.seal()), Collected::default());
    bench.assert_dropped(CLIENT, &pair[1].wrap(100), DropReason::PeerUnbound);
    bench.assert_forwarded(HOST, &pair[0].wrap(100), CLIENT);
    bench.assert_dropped(CLIENT, &pair[1].wrap(100), DropReason::PeerUnbound);
    pair[0].holder.request.purpose = Purpose::Arrive;
    bench.bind(&mut pair[0], HOST);
    bench.assert_plays(&mut pair, CLIENT);
}

#[test]
fn one_end_s_traffic_does_not_keep_the_other_listening() {
    let mut bench = Bench::new();
    let [_, mut client] = bench.pair(terms(Always));
    bench.pass(59);
    bench.assert_forwarded(CLIENT, &client.wrap(100), HOST);
    bench.pass(2);
    bench.assert_dropped(CLIENT, &client.wrap(100), DropReason::PeerUnbound);
}

#[test]
fn an_end_may_bind_only_so_often() {
    let mut bench = Bench::new();
    let [_, mut client] = bench.pair(terms(Fallback));
    (0..32).for_each(|_| drop(bench.bind(&mut client, CLIENT)));
    bench.assert_dropped(CLIENT, &client.holder.seal(), DropReason::BindQuota);
    bench.pass(1);
    bench.bind(&mut client, CLIENT);
    assert_eq!(bench.engine.counters().binds, 33);
}
