//! A host proves where it is, and keeps that fresh.

use muster_shared::{
    ticket::ServerId,
    wire::{Cookie, Purpose},
};

use super::*;

fn seen(grant: &PresenceGrant, at: Timestamp) -> Event {
    Event::PresenceSeen { tenant: grant.tenant, session: grant.session, fresh_until: at + grant.fresh_for }
}

#[test]
fn a_proven_host_is_present_and_needs_no_further_cookie() {
    let mut bench = Bench::new();
    let (grant, mut host) = bench.grant_presence();
    let out = bench.prove(&mut host, HOST);
    assert_eq!(notices(&out, &host), [(at(HOST), NoticeBody::Present { observed: at(HOST) })]);
    assert_eq!(out.events, [seen(&grant, bench.now)]);

    bench.pass(5);
    host.request.cookie = Cookie::default();
    let out = bench.send(HOST, &host.seal());
    assert_eq!(out.events, [seen(&grant, bench.now)]);
    let answer = host.open(&out.datagrams[0].1).unwrap();
    assert_eq!((answer.sequence, answer.now), (host.request.sequence, bench.now));
}

#[test]
fn a_dedicated_servers_endpoint_is_told_once_it_is_proven() {
    let mut bench = Bench::new();
    let grant = grants::presence(5, bench.now + limits::LEASE, limits::PRESENCE_FRESH, &mut bench.rng);
    assert_eq!(bench.apply(Command::GrantServerPresence(grant.clone())).events, []);
    let (mut holder, server) = (Holder::of_presence(&grant), ServerId::from_bytes(*grant.session.as_bytes()));
    let (tenant, fresh_until) = (grant.tenant, bench.now + grant.fresh_for);
    let seen = |source| [Event::ServerSeen { tenant, server, endpoint: at(source), fresh_until }];
    for source in [HOST, HOST_V6, ELSEWHERE] {
        assert_eq!(bench.prove(&mut holder, source).events, seen(source));
    }
    assert_eq!(bench.send(HOST, &holder.seal()).events, []);
    assert_eq!(bench.apply(Command::GrantServerPresence(grant)).events, seen(ELSEWHERE));
}

#[test]
fn a_repeat_gets_the_same_answer_and_refreshes_nothing() {
    let mut bench = Bench::new();
    let (grant, mut host) = bench.grant_presence();
    bench.prove(&mut host, HOST);
    let (older, latest) = (host.seal(), host.seal());
    let first = notices(&bench.send(HOST, &latest), &host);
    bench.pass(15);
    let out = bench.send(HOST, &latest);
    assert_eq!((notices(&out, &host), out.events), (first, vec![]));
    assert_eq!(bench.apply(Command::GrantPresence(grant)).events, []);
    bench.assert_dropped(HOST, &older, DropReason::Replay);
    bench.assert_dropped(ELSEWHERE, &latest, DropReason::Replay);
}

#[test]
fn a_presence_moves_only_by_a_challenge() {
    let mut bench = Bench::new();
    let (_, mut host) = bench.grant_presence();
    bench.prove(&mut host, HOST);
    let out = bench.prove(&mut host, ELSEWHERE);
    assert_eq!(notice(&out, &host), NoticeBody::Present { observed: at(ELSEWHERE) });
    bench.fetch_cookie(&mut host, HOST);
}

#[test]
fn each_family_has_its_own_endpoint_and_sequence() {
    let mut bench = Bench::new();
    let (_, mut host) = bench.grant_presence();
    bench.prove(&mut host, HOST);
    let overtaken = host.seal();
    bench.prove(&mut host, HOST_V6);
    let out = bench.send("[::ffff:198.51.100.1]:1000", &overtaken);
    assert_eq!(notices(&out, &host), [(at(HOST), NoticeBody::Present { observed: at(HOST) })]);
}

#[test]
fn observing_records_nothing() {
    let mut bench = Bench::new();
    let (_, mut host) = bench.grant_presence();
    host.request.purpose = Purpose::Observe;
    bench.fetch_cookie(&mut host, HOST);
    bench.fetch_cookie(&mut host, HOST);
    host.request = muster_shared::wire::Request { sequence: 0, purpose: Purpose::Arrive, ..host.request };
    assert_eq!(bench.send(HOST, &host.seal()).events.len(), 1);
}

#[test]
fn a_cookie_lasts_into_the_next_bucket_only() {
    for (seconds, accepted) in [(29, true), (30, false)] {
        let mut bench = Bench::new();
        let (grant, mut host) = bench.grant_presence();
        bench.apply(Command::GrantPresence(PresenceGrant { expires_at: Timestamp(u64::MAX), ..grant }));
        bench.fetch_cookie(&mut host, HOST);
        bench.pass(seconds);
        let answer = notice(&bench.send(HOST, &host.seal()), &host);
        assert_eq!(matches!(answer, NoticeBody::Present { .. }), accepted);
    }
}

#[test]
fn granting_again_only_moves_the_expiry() {
    let mut bench = Bench::new();
    let (grant, mut host) = bench.grant_presence();
    let old = host.seal();
    let reported = bench.prove(&mut host, HOST).events;
    bench.pass(10);
    let renewal = PresenceGrant { expires_at: bench.now + limits::LEASE, ..grant };
    assert_eq!(bench.apply(Command::GrantPresence(renewal)).events, reported);
    bench.assert_dropped(HOST, &old, DropReason::Replay);
    bench.pass(29);
    assert_eq!(bench.send(HOST, &host.seal()).events.len(), 1);
    bench.pass(2);
    bench.assert_dropped(HOST, &host.seal(), DropReason::UnknownCapability);
    assert_eq!((bench.engine.counters().presences, bench.engine.next_deadline()), (0, None));
}

#[test]
fn a_full_table_takes_no_presence_until_one_is_revoked() {
    let mut bench = Bench::with(Settings::new(EPOCH, GRANT_KEY, 1, 1, 9));
    let (first, mut first_host) = bench.grant_presence();
    let (second, mut second_host) = bench.grant_presence();
    bench.assert_dropped(HOST, &second_host.seal(), DropReason::UnknownCapability);
    assert_eq!(bench.engine.counters().presences_refused, 1);

    bench.apply(Command::RevokePresence(first.capability.id));
    bench.assert_dropped(HOST, &first_host.seal(), DropReason::UnknownCapability);
    bench.apply(Command::GrantPresence(second));
    assert_eq!(bench.prove(&mut second_host, HOST).events.len(), 1);
}
