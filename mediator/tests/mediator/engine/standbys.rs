//! Telling pairs of other mediators, and sending them there.

use muster_shared::{
    RelayPolicy::Fallback,
    Standbys,
    wire::{Advice, Purpose},
};

use super::{pairs::terms, *};
use crate::grants::Player;

fn advice(leave: bool) -> Advice {
    Advice { standbys: Standbys::new([[at("192.0.2.11:7701")]]), leave }
}

impl Bench {
    fn advise(&mut self, Advice { standbys, leave }: Advice) {
        self.apply(Command::SetStandbys(standbys));
        self.apply(Command::Evacuate(leave));
    }

    /// What is sent over a span.
    fn watch(&mut self, span_ms: u64) -> Collected {
        let mut all = Collected::default();
        for _ in 0..span_ms / 10 {
            self.now.0 += 10;
            all.datagrams.extend(self.settle().datagrams);
        }
        all
    }

    fn advice_in_binding(&mut self, player: &mut Player) -> Advice {
        match notice(&self.bind(player, HOST), &player.holder) {
            NoticeBody::Bound(binding) => binding.advice,
            other => panic!("{other:?}"),
        }
    }
}

fn leave(player: &mut Player) -> Vec<u8> {
    player.holder.request.purpose = Purpose::Leave;
    let datagram = player.holder.seal();
    player.holder.request.purpose = Purpose::Arrive;
    datagram
}

#[test]
fn a_new_list_reaches_every_running_pair_paced_and_three_times() {
    let mut bench = Bench::new();
    let mut pairs: Vec<_> = (0..60).map(|_| bench.pair(terms(Fallback))).collect();
    bench.advise(advice(false));
    let mut out = bench.settle();
    assert_eq!(out.datagrams.len(), SENDS_PER_EXPIRY);
    out.datagrams.extend(bench.watch(5000).datagrams);
    for (player, place) in
        [&pairs[0], &pairs[59]].into_iter().flat_map(|pair| pair.iter().zip([HOST, CLIENT]))
    {
        assert_eq!(notices(&out, &player.holder), vec![(at(place), NoticeBody::Advice(advice(false))); 3]);
    }
    assert_eq!(bench.advice_in_binding(&mut pairs[0][0]), advice(false));
    bench.advise(advice(false));
    assert_eq!(bench.watch(2000), Collected::default());
}

#[test]
fn an_evacuation_goes_on_until_both_have_left_and_drops_nothing() {
    let mut bench = Bench::new();
    bench.advise(advice(true));
    bench.watch(5000);
    let mut pair = bench.pair(terms(Fallback));
    let recorded = pair[0].holder.seal();
    assert!(notices(&bench.watch(5000), &pair[1].holder).len() > 5);
    bench.assert_plays(&mut pair, CLIENT);

    bench.send(HOST, &leave(&mut pair[0]));
    assert_eq!((notices(&bench.watch(1000), &pair[0].holder), bench.engine.counters().routes), (vec![], 1));
    bench.send(CLIENT, &leave(&mut pair[1]));
    assert_eq!((bench.watch(1000), bench.engine.counters().routes), (Collected::default(), 0));
    bench.assert_dropped(HOST, &recorded, DropReason::Replay);

    assert_eq!((bench.advice_in_binding(&mut pair[0]), bench.engine.counters().routes), (advice(true), 1));
    bench.send(HOST, &leave(&mut pair[0]));
    bench.watch(1000);
    bench.pass(61);
    bench.pair(terms(Fallback));
    assert_eq!(bench.engine.counters().routes, 1);
}

#[test]
fn without_a_standby_nobody_is_sent_away() {
    let mut bench = Bench::new();
    let mut pair = bench.pair(terms(Fallback));
    bench.apply(Command::Evacuate(true));
    assert_eq!(bench.watch(2000), Collected::default());
    assert_eq!(bench.advice_in_binding(&mut pair[0]), Advice::default());
    bench.assert_plays(&mut pair, CLIENT);
}

#[test]
fn standbys_and_an_evacuation_outlast_an_upgrade() {
    let mut bench = Bench::new();
    let pair = bench.pair(terms(Fallback));
    for leave in [false, true] {
        bench.advise(advice(leave));
        bench.upgrade(settings(100));
        assert_eq!(notice(&bench.settle(), &pair[0].holder), NoticeBody::Advice(advice(leave)));
    }
}

#[test]
fn what_was_sent_to_one_mediator_does_nothing_at_another() {
    let (mut home, mut standby) = (Bench::new(), Bench::new());
    standby.engine = Engine::new(settings(100), [4; 32]);
    let mut here = home.pair(terms(Fallback));
    let mut there = here.clone();
    standby.bind_anew(&mut there[0], HOST);
    standby.bind_anew(&mut there[1], CLIENT);

    here[0].holder.request.sequence = 100;
    standby.assert_challenged(&there[0].holder, HOST, &leave(&mut here[0]));
    home.assert_challenged(&here[1].holder, CLIENT, &leave(&mut there[1]));
    standby.assert_dropped(HOST, &here[0].wrap(100), DropReason::BadTag);
    standby.assert_plays(&mut there, CLIENT);
    home.assert_plays(&mut here, CLIENT);
}
