//! A cut at the mediator, or a host's ban, ends the link on both sides.

use muster_load::sim::{NatKind, Packet, World};
use muster_sdk::{Event, Outcome, Path, RelayPolicy};
use muster_shared::wire::Kind;

use crate::duel::{Duel, MODES, SECOND};

const PATHS: [(RelayPolicy, Path); 2] =
    [(RelayPolicy::Always, Path::Relay), (RelayPolicy::Fallback, Path::Direct)];

fn playing(policy: RelayPolicy, path: Path) -> Duel {
    let mut duel = Duel::new(policy, NatKind::PortRestricted, NatKind::PortRestricted).streaming();
    duel.connect(path);
    duel.world.run(2 * SECOND);
    duel
}

fn endings(duel: &Duel) -> [Vec<Outcome>; 2] {
    let ending = |(_, event): &(_, Event)| match event {
        Event::Disconnected { outcome, .. } => Some(*outcome),
        _ => None,
    };
    duel.players.map(|player| duel.world[player].game.events.iter().filter_map(ending).collect())
}

#[test]
fn a_cut_ends_both_sides_once_within_a_second_on_any_path() {
    for (mode, (policy, path)) in MODES.into_iter().flat_map(|mode| PATHS.map(|path| (mode, path))) {
        let mut duel =
            Duel::within(World::new(1, policy), mode, NatKind::None, NatKind::FullCone).streaming();
        duel.connect(path);
        duel.world.run(2 * SECOND);
        duel.world.cut(duel.players[0], Outcome::Revoked);
        for span in [SECOND, 20 * SECOND] {
            duel.world.run(span);
            assert_eq!(endings(&duel), [[Outcome::Revoked]; 2]);
        }
    }
}

#[test]
fn a_waiting_client_hears_of_a_cut_within_a_second() {
    let mut duel = Duel::new(RelayPolicy::Fallback, NatKind::None, NatKind::None);
    assert!(duel.world.host(duel.players[0]));
    duel.world.vanish(duel.players[0]);
    duel.world.join(duel.players[1], duel.players[0]);
    duel.world.run(SECOND);
    duel.world.cut(duel.players[0], Outcome::Banned);
    duel.world.run(SECOND);
    assert_eq!(duel.outcomes()[1], [Outcome::Banned]);
}

#[test]
fn a_direct_pair_whose_route_has_idled_out_hears_when_it_renews_its_grant() {
    let mut duel = playing(RelayPolicy::Fallback, Path::Direct);
    duel.players.iter().for_each(|player| duel.world[*player].game.interval = None);
    duel.world.run(70 * SECOND);
    duel.world.cut(duel.players[0], Outcome::Revoked);
    duel.world.run(240 * SECOND);
    assert_eq!(endings(&duel), [[Outcome::Revoked]; 2]);
}

#[test]
fn peers_that_miss_the_notice_are_told_when_they_bind() {
    let mut duel = playing(RelayPolicy::Always, Path::Relay);
    let mut to_lose = 2;
    duel.world.block(move |packet| {
        let is_lost = to_lose > 0 && Kind::of(&packet.bytes) == Some(Kind::Notice);
        to_lose -= i32::from(is_lost);
        is_lost
    });
    duel.world.cut(duel.players[0], Outcome::Banned);
    duel.world.run(3 * SECOND);
    assert_eq!(endings(&duel), [[Outcome::Banned]; 2]);
}

#[test]
fn an_altered_or_replayed_notice_ends_nothing() {
    let mut duel = playing(RelayPolicy::Fallback, Path::Direct);
    duel.world.start_capture();
    duel.world.block(|packet| Kind::of(&packet.bytes) == Some(Kind::Notice));
    duel.world.cut(duel.players[0], Outcome::Banned);
    duel.world.run(SECOND / 10);
    duel.world.block(|_| false);
    let notices: Vec<Packet> = duel.captured(Kind::Notice).cloned().collect();
    assert_eq!(notices.len(), 2);
    let mut deliver = |packets: &[Packet]| {
        packets.iter().for_each(|packet| duel.world.inject(packet.clone()));
        duel.world.run(SECOND);
        endings(&duel)
    };
    let altered = notices.iter().flat_map(|notice| {
        (4..notice.bytes.len()).map(|place| {
            let mut altered = notice.clone();
            altered.bytes[place] ^= 1;
            altered
        })
    });
    assert_eq!(deliver(&altered.collect::<Vec<_>>()), [[]; 2]);
    assert_eq!(deliver(&notices), [[Outcome::Banned]; 2]);

    duel.world.join(duel.players[1], duel.players[0]);
    duel.world.run(3 * SECOND);
    notices.into_iter().for_each(|packet| duel.world.inject(packet));
    duel.world.run(SECOND);
    assert_eq!(duel.outcomes(), [[Outcome::Connected; 2]; 2]);
    assert_eq!(endings(&duel), [[Outcome::Banned]; 2]);
}

#[test]
fn a_host_expels_one_player_by_subject() {
    for (policy, path) in PATHS {
        let mut duel = playing(policy, path);
        let (host, now) = (duel.players[0], duel.world.instant());
        let peer = duel.world[host].game.peers().next().unwrap();
        let subject = duel.world[host].node.subject(peer).unwrap();
        duel.world[host].node.expel(now, "00".repeat(16).parse().unwrap(), Outcome::Banned);
        assert!(duel.world[host].node.stats(peer).is_some());
        duel.world[host].node.expel(now, subject, Outcome::Banned);
        duel.world.run(SECOND);
        assert_eq!(endings(&duel), [[Outcome::Banned]; 2]);
    }
}
