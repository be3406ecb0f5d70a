//! A match moves to another host, and keeps its code.

use muster_sdk::{Decision, HostOptions, Outcome, Update};

use crate::rig::{self, Host};

#[test]
fn a_successor_takes_over_and_players_rejoin_by_the_same_code() {
    let service = rig::options().set("[[tenant]]", "players_host = true").start().unwrap();
    let [(first, _), (heir, heir_subject), (other, _), (pest, pest_subject)] =
        ["first", "heir", "other", "pest"].map(|user| rig::player(&service, user));
    let mut options = HostOptions::new("long game");
    options.capacity = Some(2);
    let old = Host::new(&first, options, |_| Decision::Admit);
    let seat = old.join(&heir).unwrap();
    let take_over = |client: &muster_sdk::Client| {
        client.host(HostOptions::take_over(seat.game.session().unwrap()), |_| Decision::Admit).unwrap()
    };
    assert_eq!(rig::stopped(&take_over(&other)), Outcome::Forbidden);

    let (mut update, code) = (Update::default(), old.code.clone());
    update.successors = Some(vec![heir_subject]);
    old.game.ban(pest_subject);
    old.game.update(update);
    old.game.step_down();
    drop(old);

    let new = Host::once_listed(take_over(&heir));
    assert_eq!(new.code, code);
    let player = new.join(&other).unwrap();
    player.exchange(&new, b"carry on");
    assert_eq!(new.join(&pest).err(), Some(Outcome::Banned));
    let listed = || rig::listings(&other).into_iter().map(|one| (one.name, one.players, one.free));
    rig::eventually("the listing is the same", || listed().eq([("long game".to_owned(), 1, 1)]));
}

#[test]
fn a_replaced_host_stops_and_its_players_learn_why() {
    let service = rig::service();
    let (studio, guest) = (rig::publisher(&service), rig::guest(&service));
    let old = Host::open(&studio);
    let player = old.join(&guest).unwrap();
    let new = studio.host(HostOptions::take_over(old.session), |_| Decision::Admit).unwrap();
    let new = Host::once_listed(new);
    assert_eq!(rig::stopped(&old.game), Outcome::Replaced);
    assert_eq!(rig::disconnected(&player.game), Outcome::Replaced);

    let rejoined = old.join(&guest).unwrap();
    drop(old);
    rejoined.exchange(&new, b"same code");
    assert_eq!(rig::listings(&guest).iter().map(|listing| listing.id).collect::<Vec<_>>(), [new.session]);
}
