//! What two peers are told of each other, and when.

use muster_shared::{
    RelayPolicy,
    wire::{Introduction, PeerView, Stage},
};

use super::*;

fn view(body: NoticeBody) -> PeerView {
    let NoticeBody::Introduction(introduction) = body else { panic!("no introduction: {body:?}") };
    introduction.peer
}

#[test]
fn a_lone_peer_waits_and_then_both_are_introduced_once() {
    let mut bench = Bench::new();
    let (grant, [mut host, mut client]) = bench.open_attempt();
    assert_eq!(bench.prove(&mut host, HOST), Collected::default());
    let out = bench.prove(&mut client, CLIENT);
    let of = |other| PeerView { endpoints: [at(other)].into_iter().collect(), ..PeerView::default() };
    for (peer, other) in [(&host, CLIENT), (&client, HOST)] {
        let NoticeBody::Introduction(Introduction { ticket, peer, .. }) = notice(&out, peer) else {
            panic!("{out:?}")
        };
        assert_eq!((&ticket, peer), (&grant.ticket, of(other)));
    }
    assert!(out.datagrams.iter().map(|(to, _)| to.peer).eq([at(HOST), at(CLIENT)]));
    assert_eq!(out.events, [Event::Introduced(grant.attempt)]);

    let again = client.seal();
    for _ in 0..2 {
        let out = bench.send(CLIENT, &again);
        assert_eq!((view(notice(&out, &client)), out.datagrams.len(), out.events), (of(HOST), 1, vec![]));
    }
    assert_eq!(bench.engine.counters().introductions, 1);
}

#[test]
fn a_pushed_notice_leaves_from_the_address_that_its_peer_reached() {
    let mut bench = Bench::new();
    let (_, [mut host, mut client]) = bench.open_attempt();
    let side_door = Link { local: at("192.0.2.2:7701"), ..link(HOST) };
    bench.fetch_cookie(&mut host, HOST);
    bench.receive(side_door, &host.seal());
    let links: Vec<_> = bench.prove(&mut client, CLIENT).datagrams.iter().map(|(link, _)| *link).collect();
    assert_eq!(links, [side_door, link(CLIENT)]);
}

#[test]
fn a_late_second_family_updates_the_other_peer() {
    let mut bench = Bench::new();
    let (_, [mut host, client]) = bench.introduce();
    let out = bench.prove(&mut host, HOST_V6);
    assert_eq!(view(notice(&out, &client)).endpoints[..], [at(HOST), at(HOST_V6)]);
    assert_eq!(view(notice(&out, &host)).endpoints[..], [at(CLIENT)]);
}

#[test]
fn the_go_signal_waits_until_both_have_opened() {
    let mut bench = Bench::new();
    let (_, [mut host, mut client]) = bench.introduce();
    let is_go = |body| matches!(body, NoticeBody::Peer(view) if view.report.stage == Stage::Opened);
    (host.request.report.stage, client.request.report.stage) = (Stage::Opened, Stage::Opened);
    assert_eq!(bench.send(HOST, &host.seal()), Collected::default());
    let out = bench.send(CLIENT, &client.seal());
    assert!(is_go(notice(&out, &host)) && is_go(notice(&out, &client)));
    let out = bench.send(HOST, &host.seal());
    assert!(is_go(notice(&out, &host)) && out.datagrams.len() == 1);
}

#[test]
fn an_overtaken_punch_does_not_replace_the_report() {
    let mut bench = Bench::new();
    let (_, [mut host, mut client]) = bench.introduce();
    bench.prove(&mut host, HOST_V6);
    let overtaken = host.seal();
    host.request.report.stage = Stage::Opened;
    bench.send(HOST, &host.seal());
    bench.send(HOST_V6, &overtaken);
    assert_eq!(view(notice(&bench.send(CLIENT, &client.seal()), &client)).report.stage, Stage::Opened);
}

#[test]
fn only_private_candidates_pass_and_only_within_one_site() {
    let lan = at("192.168.1.5:9");
    for (client_at, passed) in [("198.51.100.1:1001", &[lan][..]), (CLIENT, &[])] {
        let mut bench = Bench::new();
        let (_, [mut host, mut client]) = bench.open_attempt();
        host.request.report.candidates = [at(ELSEWHERE), lan, at("127.0.0.1:9"), at("10.0.0.1:0")].into();
        bench.prove(&mut host, HOST);
        let out = bench.prove(&mut client, client_at);
        assert_eq!(view(notice(&out, &client)).report.candidates[..], *passed);
        assert!(out.datagrams.iter().map(|(link, _)| link.peer).eq([at(HOST), at(client_at)]));
    }
}

#[test]
fn under_relay_always_neither_peer_learns_anything() {
    let mut bench = Bench::new();
    let mut grant = bench.draft_attempt();
    grant.relay.policy = RelayPolicy::Always;
    let [mut host, mut client] = bench.open(&grant);
    host.request.report.candidates.push(at("192.168.1.5:9"));
    bench.prove(&mut host, HOST);
    let out = bench.prove(&mut client, "198.51.100.1:1001");
    assert_eq!([&host, &client].map(|peer| view(notice(&out, peer))), <[PeerView; 2]>::default());
}
