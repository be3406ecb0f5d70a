use muster_load::sim::{Families, NatKind, Site, World};
use muster_sdk::{Path, RelayPolicy};

use crate::duel::{Duel, MODES, SECOND};

fn site(families: Families) -> Site {
    Site { families, ..NatKind::Random.into() }
}

#[test]
fn an_ipv6_only_client_plays_with_an_ipv4_only_host() {
    for mode in MODES {
        let world = World::new(1, RelayPolicy::Fallback);
        let mut duel = Duel::within(world, mode, site(Families::V4), site(Families::V6)).streaming();
        duel.connect(Path::Relay);
        assert!(duel.longest_gap(20 * SECOND) < SECOND / 10);
        duel.assert_streams_are_whole();
    }
}

#[test]
fn ipv6_gives_a_direct_path_where_the_nats_allow_none() {
    for families in [Families::Both, Families::V6] {
        let mut duel = Duel::new(RelayPolicy::Never, site(Families::Both), site(families));
        duel.connect(Path::Direct);
        assert!(duel.world[duel.players[1]].stats().unwrap().address.unwrap().is_ipv6());
    }
}

#[test]
fn relayed_play_follows_a_peer_into_another_address_family() {
    let mut duel = Duel::new(RelayPolicy::Fallback, site(Families::V4), site(Families::V4)).streaming();
    duel.connect(Path::Relay);
    let mobile = duel.world.add_site(site(Families::V6));
    duel.world.relocate(duel.players[1], mobile);
    assert!(duel.longest_gap(10 * SECOND) < 2 * SECOND);
}
