//! Datagrams that no peer sent.

use muster_sdk::{Outcome, node::Mode};
use muster_shared::wire::MAGIC;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{
    service::MEDIATOR,
    world::{HOST, Packet, World},
};

/// Keeps some of a real datagram's start, so that the junk gets past the first checks.
fn spoil(real: &[u8], rng: &mut StdRng) -> Vec<u8> {
    let mut bytes = real.to_vec();
    let place = rng.random_range(0..bytes.len());
    match rng.random_range(0..4) {
        0 => bytes[place] ^= rng.random_range(1..=u8::MAX),
        1 => bytes.truncate(place),
        2 => bytes.resize(bytes.len() + rng.random_range(1..2000), 0),
        _ => {
            bytes.truncate(place / 2);
            bytes.extend((0..rng.random_range(16..200)).map(|_| rng.random::<u8>()));
        }
    }
    bytes
}

#[test]
fn junk_draws_no_reply_and_no_event() {
    let ((mut world, client), mut rng) = (World::connected(), StdRng::seed_from_u64(2));
    let mut real = world.intercept(client, &[1; 2000]);
    real.extend(world.wire.clone());
    let events: Vec<_> = world.peers.iter().map(|peer| peer.events.clone()).collect();
    for _ in 0..20_000 {
        let packet = &real[rng.random_range(0..real.len())];
        let junk = spoil(&packet.bytes, &mut rng);
        for peer in [HOST, client] {
            let is_ours = world.peers[peer].node.receive(world.now, packet.from, &junk);
            assert_eq!(is_ours, junk.starts_with(&MAGIC));
            assert_eq!(world.drain(peer), []);
            assert_eq!(world.peers[peer].events, events[peer]);
        }
    }
}

#[test]
fn junk_during_a_join_does_not_spoil_it() {
    let (mut world, mut rng) = (World::new(Mode::Managed), StdRng::seed_from_u64(3));
    world.network = Box::new(move |packet| {
        let copies = if packet.to == MEDIATOR { 0 } else { 20 };
        let junk = (0..copies).map(|_| Packet { bytes: spoil(&packet.bytes, &mut rng), ..packet.clone() });
        junk.chain([packet.clone()]).collect()
    });
    let client = world.client(Mode::Managed);
    assert_eq!(world.join(client), Outcome::Connected);
}

#[test]
fn real_datagrams_copied_from_a_stranger_draw_no_reply() {
    let (mut world, client) = World::connected();
    for packet in world.wire.clone() {
        for peer in [HOST, client] {
            world.peers[peer].node.receive(world.now, ([192, 0, 2, 66], 666).into(), &packet.bytes);
            assert_eq!(world.drain(peer), []);
        }
    }
}
