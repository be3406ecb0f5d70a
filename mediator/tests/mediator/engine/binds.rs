//! Relay grants: moving, rekeying, renewing and resuming.

use muster_shared::{
    Blob,
    RelayPolicy::{Always, Fallback},
    Role, TenantId,
    wire::Purpose,
};

use super::{pairs::terms, *};

#[test]
fn the_key_changes_only_with_a_move_or_a_rekey() {
    let mut bench = Bench::new();
    let mut pair = bench.pair(terms(Fallback));
    let (route, seen, unsent) = (pair[1].route.clone(), pair[1].wrap(100), pair[1].wrap(100));
    bench.assert_forwarded(CLIENT, &seen, HOST);
    bench.bind(&mut pair[1], CLIENT);
    assert_eq!(pair[1].route, route);
    bench.assert_dropped(CLIENT, &seen, DropReason::Replay);

    pair[1].holder.request.purpose = Purpose::Rekey;
    let rekey = pair[1].holder.seal();
    for sent in [2, 1] {
        let out = bench.send(CLIENT, &rekey);
        assert_eq!(out.datagrams.len(), sent);
        pair[1].take_binding(notice(&out, &pair[1].holder));
        bench.assert_plays(&mut pair, CLIENT);
    }
    assert_eq!(pair[1].counter, 2, "the repeat brought another key");
    bench.assert_dropped(CLIENT, &unsent, DropReason::BadTag);

    pair[1].holder.request.purpose = Purpose::Arrive;
    let unsent = pair[1].wrap(100);
    bench.bind_anew(&mut pair[1], HOST_V6);
    bench.assert_dropped(CLIENT, &unsent, DropReason::WrongSource);
    bench.assert_dropped(HOST_V6, &unsent, DropReason::BadTag);
    bench.assert_plays(&mut pair, HOST_V6);
}

#[test]
fn a_copied_or_replayed_bind_moves_nothing() {
    let mut bench = Bench::new();
    let mut pair = bench.pair(terms(Fallback));
    bench.fetch_cookie(&mut pair[1].holder, ELSEWHERE);
    let moving = pair[1].holder.seal();
    bench.assert_challenged(&pair[1].holder, "203.0.113.66:1", &moving);
    bench.assert_plays(&mut pair, CLIENT);
    bench.send(ELSEWHERE, &moving);
    bench.assert_dropped("203.0.113.66:1", &moving, DropReason::Replay);
    bench.bind_anew(&mut pair[1], CLIENT);
    bench.assert_dropped(ELSEWHERE, &moving, DropReason::Replay);
    bench.assert_plays(&mut pair, CLIENT);
}

#[test]
fn a_grant_works_only_unaltered_and_within_its_scope() {
    type Change = fn(&mut Holder);
    let changes: [(Change, DropReason); 6] = [
        (|holder| holder.request.tenant = TenantId::of("other/dev"), DropReason::WrongTenant),
        (|holder| holder.request.role = Role::Host, DropReason::WrongRole),
        (|holder| holder.capability.secret = Secret::from_bytes([0; 32]), DropReason::BadTag),
        (|holder| holder.capability.id = "05".repeat(16).parse().unwrap(), DropReason::BadGrant),
        (|holder| holder.grant = Some(Blob::default()), DropReason::BadGrant),
        (
            |holder| holder.grant = holder.grant.as_ref().and_then(|grant| Blob::new(&grant[..99])),
            DropReason::BadGrant,
        ),
    ];
    let mut bench = Bench::new();
    let [_, mut client] = bench.pair(terms(Fallback));
    for (change, reason) in changes {
        let mut changed = client.holder.clone();
        change(&mut changed);
        bench.assert_dropped(CLIENT, &changed.seal(), reason);
    }
    let mut foreign = settings(9);
    foreign.grant_keys = Secret::from_bytes([0; 32]).into();
    Bench::with(foreign).assert_dropped(CLIENT, &client.holder.seal(), DropReason::BadGrant);
    bench.bind(&mut client, CLIENT);
}

#[test]
fn a_grant_expires_unless_a_bind_renews_it() {
    let mut bench = Bench::new();
    let [mut host, mut client] = bench.pair(terms(Fallback));
    bench.pass(599);
    bench.bind_anew(&mut host, HOST);
    bench.pass(1);
    bench.assert_dropped(CLIENT, &client.holder.seal(), DropReason::Expired);
    bench.pass(598);
    bench.bind_anew(&mut host, HOST);
}

#[test]
fn a_fresh_engine_resumes_a_route_with_new_keys_and_the_same_terms() {
    let mut bench = Bench::new();
    let mut relay = terms(Fallback);
    relay.route_bytes_per_s = 1500;
    let mut pair = bench.pair(relay);
    bench.bind_anew(&mut pair[1], ELSEWHERE);
    let (old_bind, old) = (pair[1].holder.seal(), pair[0].wrap(100));

    bench.engine = Engine::new(settings(9), [4; 32]);
    bench.assert_dropped(HOST, &old, DropReason::UnknownRoute);
    bench.assert_challenged(&pair[1].holder, ELSEWHERE, &old_bind);
    assert_eq!(bench.engine.counters().routes, 0);
    bench.bind_anew(&mut pair[0], HOST);
    bench.assert_dropped(HOST, &pair[0].wrap(100), DropReason::PeerUnbound);
    bench.assert_dropped(ELSEWHERE, &pair[1].wrap(100), DropReason::UnknownRoute);
    bench.bind_anew(&mut pair[1], CLIENT);
    bench.assert_dropped(HOST, &old, DropReason::BadTag);
    bench.assert_plays(&mut pair, CLIENT);
    bench.assert_dropped(HOST, &pair[0].wrap(1401), DropReason::RouteQuota);
}

#[test]
fn a_bind_shows_the_other_peer_only_what_it_may_know() {
    let (lan, neighbour) = (at("192.168.1.5:9"), "198.51.100.1:1001");
    for (from, passed) in [(neighbour, &[lan][..]), (ELSEWHERE, &[])] {
        for policy in [Fallback, Always] {
            let mut bench = Bench::new();
            let [host, mut client] = bench.pair(terms(policy));
            client.holder.request.report.round = 3;
            client.holder.request.report.candidates.extend([at(CLIENT), lan]);
            let out = bench.bind_anew(&mut client, from);
            if policy == Always {
                assert!(out.datagrams.iter().map(|(to, _)| *to).eq([link(from)]));
                continue;
            }
            let [(to, NoticeBody::Peer(view))] = &notices(&out, &host.holder)[..] else { panic!("{out:?}") };
            assert_eq!((*to, &view.endpoints[..]), (at(HOST), &[at(from)][..]));
            assert_eq!((view.report.round, &view.report.candidates[..]), (3, passed));
        }
    }
}
