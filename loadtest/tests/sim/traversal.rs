//! Networks that are harder than the lab's.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use muster_load::sim::{NatKind, Site, World, is_mediator};
use muster_sdk::{Outcome, Path, RelayPolicy, node::Mode};
use muster_shared::wire::Kind;

use crate::duel::{Duel, MODES, SECOND};

/// Two open masquerades, with these routers inside and outside them. The mediator is far away and the client
/// hears from it late, so only a right TTL keeps a router from remapping. Returns the TTLs tried.
fn ttls_tried(inner_hops: u8, outer_hops: [u8; 2]) -> BTreeSet<u8> {
    let [host, client] =
        outer_hops.map(|outer_hops| Site { inner_hops, outer_hops, ..NatKind::OpenMasquerade.into() });
    let mut duel = Duel::new(RelayPolicy::Fallback, host, client);
    duel.world.set_detour(Duration::from_millis(30));
    duel.start();
    let (host, mut notices) = (duel.world.capture()[0].1.from, BTreeMap::new());
    duel.world.block(move |packet| {
        let to_client = Kind::of(&packet.bytes) == Some(Kind::Notice) && packet.to != host;
        to_client && *notices.entry(packet.bytes.len()).and_modify(|count| *count += 1).or_insert(1) % 3 != 0
    });
    assert!(!duel.reaches(Path::Direct, 10 * SECOND), "the first guess was meant to be wrong");
    assert!(duel.reaches(Path::Direct, 300 * SECOND));
    // The capture is taken past the inner routers and the NAT.
    let openers = duel.captured(Kind::Signal).filter(|packet| packet.ttl < 10);
    openers.map(|packet| packet.ttl + inner_hops + 1).collect()
}

#[test]
fn a_ttl_that_reaches_the_other_nat_is_lowered() {
    assert!(ttls_tried(0, [0, 1]).contains(&2));
}

#[test]
fn a_ttl_that_dies_before_the_own_nat_is_raised() {
    assert!(ttls_tried(3, [2, 2]).contains(&6));
}

#[test]
fn a_join_survives_the_loss_of_each_messages_first_copy() {
    for (mode, policy) in
        MODES.into_iter().flat_map(|mode| RelayPolicy::ALL.iter().map(move |policy| (mode, *policy)))
    {
        let mut duel = Duel::within(World::new(1, policy), mode, NatKind::PortRestricted, NatKind::Double);
        // Messages are sealed, so they are told apart by their way, their kind and their size.
        let mut seen = BTreeSet::new();
        duel.world
            .block(move |packet| seen.insert((packet.from, packet.to, packet.bytes[3], packet.bytes.len())));
        duel.connect(if policy == RelayPolicy::Always { Path::Relay } else { Path::Direct });
        duel.world.run(30 * SECOND);
        assert_eq!(duel.outcomes(), [[Outcome::Connected]; 2], "{mode:?} under {policy}");
    }
}

#[test]
fn two_peers_behind_one_router_play_on_the_lan_and_the_relay_carries_nothing() {
    for (mode, hairpin) in MODES.into_iter().flat_map(|mode| [(mode, false), (mode, true)]) {
        let (mut world, mut site) =
            (World::new(1, RelayPolicy::Fallback), Site::from(NatKind::PortRestricted));
        site.nats[0].hairpin = hairpin;
        let home = world.add_site(site);
        let mut duel = Duel::at(world, mode, [home; 2]).streaming();
        duel.connect(Path::Lan);
        duel.world.run(SECOND);
        duel.world.start_capture();
        assert!(duel.longest_gap(20 * SECOND) < SECOND / 10);
        assert_eq!(duel.captured(Kind::Relay).count(), 0, "{mode:?}");
        assert!(duel.captured(Kind::Data).all(|packet| !is_mediator(packet.from)));
    }
}

#[test]
fn a_sequential_nat_that_is_recognised_late_is_predicted_in_the_next_round() {
    let world = World::new(1, RelayPolicy::Never);
    let mut duel = Duel::within(world, Mode::SharedSocket, NatKind::PortRestricted, NatKind::Sequential);
    duel.start();
    duel.world.block(|packet| packet.from.port() == 7702);
    duel.world.run(SECOND);
    duel.world.block(|_| false);
    assert!(duel.reaches(Path::Direct, 5 * SECOND));
}

#[test]
fn a_host_behind_a_sequential_nat_is_predicted_for_one_client_after_another() {
    let mut world = World::new(1, RelayPolicy::Fallback);
    let site = world.add_site(NatKind::Sequential);
    let host = world.add_player(site, Mode::SharedSocket);
    assert!(world.host(host));
    let kinds =
        [NatKind::PortRestricted, NatKind::Random, NatKind::Sequential, NatKind::FullCone, NatKind::Double];
    for kind in kinds.into_iter().cycle().take(15) {
        world.run(20 * SECOND);
        let site = world.add_site(kind);
        let client = world.add_player(site, Mode::SharedSocket);
        world.join(client, host);
        let is_direct = |world: &World| world[client].stats().is_some_and(|stats| stats.path == Path::Direct);
        assert_eq!(
            world.run_until(8 * SECOND, is_direct),
            kind != NatKind::Random,
            "{kind} at {:?}",
            world.now()
        );
    }
}
