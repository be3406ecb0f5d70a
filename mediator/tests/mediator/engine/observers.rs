//! What the mediator sees of a peer's address.

use muster_shared::{RelayPolicy, wire::Purpose};

use super::{pairs::terms, *};

#[test]
fn an_observer_answers_only_requests_to_be_observed() {
    let mut settings = settings(9);
    settings.observers = vec![at("0.0.0.0:7702"), at("192.0.2.2:7701")];
    let mut bench = Bench::with(settings);
    let [_, mut player] = bench.pair(terms(RelayPolicy::Fallback));
    let mut holders = [bench.grant_presence().1, bench.open_attempt().1[1].clone(), player.holder.clone()];
    let refusal = (Verdict::Dropped(DropReason::ObserverOnly), Collected::default());
    for local in ["192.0.2.1:7702", "192.0.2.2:7701"] {
        let observer = Link { local: at(local), ..link(CLIENT) };
        assert_eq!(bench.receive(observer, &player.wrap(100)), refusal);
        for holder in &mut holders {
            holder.request.purpose = Purpose::Observe;
            let request = holder.seal();
            let (_, out) = bench.receive(observer, &request);
            assert!(
                matches!(&out.datagrams[..], [(to, answer)] if *to == observer && answer.len() < request.len())
            );
            let answer = notice(&out, holder);
            assert!(matches!(answer, NoticeBody::Challenge { observed, .. } if observed == at(CLIENT)));
            holder.take_cookie(&answer);
            holder.request.purpose = Purpose::Arrive;
            assert_eq!(bench.receive(observer, &holder.seal()), refusal);
        }
    }
}

#[test]
fn a_private_source_at_a_public_address_is_counted_and_still_relayed() {
    let proxy = "172.17.0.1:4000";
    for (advertised, counted) in [("192.0.2.1", 1), ("10.0.0.1", 0), ("127.0.0.1", 0)] {
        let mut settings = settings(9);
        settings.advertised.push(advertised.parse().unwrap());
        let mut bench = Bench::with(settings);
        let mut pair = bench.pair(terms(RelayPolicy::Fallback));
        bench.bind_anew(&mut pair[1], proxy);
        bench.assert_plays(&mut pair, proxy);
        assert_eq!(bench.engine.counters().private_sources, counted);
    }
}
