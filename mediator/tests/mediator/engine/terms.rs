//! What changes under running routes: a tenant's terms, and the grant keys.

use muster_shared::{
    KeyRing,
    RelayPolicy::{Always, Fallback, Never},
    TenantId,
    control::RelayTerms,
    wire::PeerView,
};

use super::{pairs::terms, *};

impl Bench {
    fn set_terms(&mut self, terms: RelayTerms) {
        self.apply(Command::SetTerms { tenant: TenantId::of("demo/dev"), terms });
        self.settle();
    }
}

#[test]
fn new_quotas_reach_running_routes_and_their_grants() {
    let mut bench = Bench::new();
    let mut pair = bench.pair(terms(Fallback));
    let by_tenant = RelayTerms { tenant_bytes_per_s: 1500, ..terms(Fallback) };
    let by_route = RelayTerms { route_bytes_per_s: 1500, ..terms(Fallback) };
    for (limited, reason) in [(by_tenant, DropReason::TenantQuota), (by_route, DropReason::RouteQuota)] {
        bench.set_terms(terms(Fallback));
        (0..3).for_each(|_| bench.assert_forwarded(HOST, &pair[0].wrap(1400), CLIENT));
        bench.set_terms(limited);
        bench.pair(terms(Fallback));
        bench.assert_forwarded(HOST, &pair[0].wrap(1400), CLIENT);
        bench.assert_dropped(HOST, &pair[0].wrap(1400), reason);
    }
    bench.bind(&mut pair[0], HOST);
    bench.engine = Engine::new(settings(9), [4; 32]);
    bench.bind_anew(&mut pair[0], HOST);
    bench.bind_anew(&mut pair[1], CLIENT);
    bench.assert_forwarded(HOST, &pair[0].wrap(1400), CLIENT);
    bench.assert_dropped(HOST, &pair[0].wrap(1400), DropReason::RouteQuota);
}

#[test]
fn never_stops_forwarding_until_it_is_taken_back() {
    let mut bench = Bench::new();
    let mut pair = bench.pair(terms(Fallback));
    bench.apply(Command::SetTerms { tenant: TenantId::of("other/dev"), terms: terms(Never) });
    bench.settle();
    bench.assert_plays(&mut pair, CLIENT);
    bench.set_terms(terms(Never));
    bench.assert_dropped(HOST, &pair[0].wrap(100), DropReason::UnknownRoute);
    bench.bind(&mut pair[1], CLIENT);
    assert_eq!((&pair[1].route, &bench.pair(terms(Fallback))[0].route), (&None, &None));
    bench.set_terms(terms(Fallback));
    bench.bind(&mut pair[1], CLIENT);
    bench.assert_plays(&mut pair, CLIENT);
}

#[test]
fn a_pair_that_began_under_never_is_not_relayed_whatever_the_tenant_allows() {
    let mut bench = Bench::new();
    bench.set_terms(terms(Fallback));
    let mut pair = bench.pair(terms(Never));
    assert_eq!(pair[0].route, None);
    bench.bind_anew(&mut pair[1], CLIENT);
    for policy in [Fallback, Never, Fallback] {
        bench.set_terms(terms(policy));
        bench.bind(&mut pair[1], CLIENT);
        assert_eq!(pair[1].route, None);
    }
}

#[test]
fn addresses_stay_hidden_if_either_the_promise_or_the_present_policy_is_always() {
    for (promised, present) in [(Always, Fallback), (Always, Never), (Fallback, Always)] {
        let mut bench = Bench::new();
        let [_, mut player] = bench.pair(terms(promised));
        let grant = AttemptGrant { relay: terms(promised), ..bench.draft_attempt() };
        let [mut host, mut client] = bench.open(&grant);
        bench.set_terms(terms(present));
        // The second bind shows the grant that was renewed under the new terms.
        (0..2).for_each(|_| assert_eq!(bench.bind(&mut player, CLIENT).datagrams.len(), 1));
        bench.prove(&mut host, HOST);
        let told = notice(&bench.prove(&mut client, CLIENT), &client);
        assert!(matches!(told, NoticeBody::Introduction(told) if told.peer == PeerView::default()));
    }
}

#[test]
fn a_tenant_s_count_of_bytes_outlasts_its_routes() {
    let mut bench = Bench::new();
    for total in [200, 400] {
        let mut pair = bench.pair(terms(Fallback));
        bench.assert_plays(&mut pair, CLIENT);
        bench.pass(61);
        assert_eq!(bench.engine.counters().routes, 0);
        assert!(bench.engine.relayed_bytes().eq([(TenantId::of("demo/dev"), total)]));
    }
}

#[test]
fn a_grant_under_an_older_key_is_renewed_under_the_current_one() {
    let (mut bench, new) = (Bench::new(), Secret::from_bytes([1; 32]));
    let [mut host, mut client] = bench.pair(terms(Fallback));
    bench.engine.set_grant_keys(KeyRing::new(new.clone(), [GRANT_KEY]));
    bench.bind(&mut host, HOST);
    bench.engine.set_grant_keys(new.into());
    bench.bind(&mut host, HOST);
    bench.assert_dropped(CLIENT, &client.holder.seal(), DropReason::BadGrant);
}

#[test]
fn a_tenant_that_has_been_dormant_for_as_long_as_a_cut_is_kept_gives_its_place_to_a_new_one() {
    let mut bench = Bench::new();
    let (playing, new) = (TenantId::of("demo/dev"), TenantId::of("new/dev"));
    let mut pair = bench.pair(terms(Fallback));
    let announce = |bench: &mut Bench, tenant| {
        bench.apply(Command::SetTerms { tenant, terms: terms(Fallback) });
        [tenant, playing].map(|tenant| bench.engine.relayed_bytes().any(|(held, _)| held == tenant))
    };
    for number in 1..muster_mediator::engine::MAX_TENANTS {
        let tenant = TenantId::of(&format!("game/{number}"));
        bench.now.0 += u64::from(number == 1);
        bench.apply(Command::SetTerms { tenant, terms: terms(Fallback) });
    }
    for _ in 0..18 {
        assert_eq!(announce(&mut bench, new), [false, true]);
        bench.pass(50);
        bench.assert_plays(&mut pair, CLIENT);
    }
    assert_eq!(announce(&mut bench, new), [true, true]);
    bench.assert_plays(&mut pair, CLIENT);
}
