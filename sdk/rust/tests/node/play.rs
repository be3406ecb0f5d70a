//! Game datagrams between connected peers.

use muster_sdk::{Outcome, node::Mode};
use muster_shared::limits::{DATAGRAM_BYTES, GAME_DATAGRAM_BYTES, PROBED_DATAGRAM_BYTES};

use crate::world::{HOST, LONG, Packet, World};

fn payload(length: usize, salt: usize) -> Vec<u8> {
    (0..length).map(|index| ((index + salt) % 251) as u8).collect()
}

#[test]
fn every_size_arrives_whole_both_ways() {
    let (mut world, client) = World::connected();
    for (from, to) in [(client, HOST), (HOST, client)] {
        let usable = world.peers[from].node.stats(world.peers[from].partner()).unwrap().usable_bytes;
        assert!(usable > DATAGRAM_BYTES - 64);
        for length in 0..=GAME_DATAGRAM_BYTES {
            let bytes = payload(length, length);
            let packets = world.intercept(from, &bytes);
            assert_eq!(packets.len(), if length <= usable { 1 } else { 2 });
            assert!(packets.iter().all(|packet| packet.bytes.len() <= PROBED_DATAGRAM_BYTES));
            packets.iter().for_each(|packet| world.deliver(packet));
            world.settle();
            assert_eq!(world.peers[to].take_datagrams(), [bytes]);
        }
    }
}

#[test]
fn a_datagram_over_the_limit_is_refused() {
    let (mut world, client) = World::connected();
    let host = world.peers[client].partner();
    let error = world.peers[client].node.send(world.now, host, &[0; GAME_DATAGRAM_BYTES + 1]).unwrap_err();
    assert_eq!(error.outcome(), Outcome::TooLarge);
    assert_eq!(world.drain(client), []);
}

#[test]
fn halves_find_each_other_in_any_order_and_a_lone_one_is_not_delivered() {
    let (mut world, client) = World::connected();
    let [a, b, lost] = [0, 1, 2].map(|salt| world.intercept(client, &payload(2000, salt)));
    [&lost[0], &b[1], &a[1], &a[0], &b[0]].into_iter().for_each(|packet| world.deliver(packet));
    world.settle();
    assert_eq!(world.peers[HOST].take_datagrams(), [payload(2000, 0), payload(2000, 1)]);
}

#[test]
fn a_replay_is_not_delivered_however_old() {
    let (mut world, client) = World::connected();
    let sent: Vec<_> = (0..5000).flat_map(|salt| world.intercept(client, &payload(4, salt))).collect();
    for expected in [sent.len(), 0] {
        sent.iter().for_each(|packet| world.deliver(packet));
        world.settle();
        assert_eq!(world.peers[HOST].take_datagrams().len(), expected);
    }
}

#[test]
fn an_altered_or_reflected_datagram_is_not_delivered_and_does_not_block_the_real_one() {
    let (mut world, client) = World::connected();
    let real = world.intercept(client, b"fire").remove(0);
    for bit in 0..real.bytes.len() * 8 {
        let mut altered = real.clone();
        altered.bytes[bit / 8] ^= 1 << (bit % 8);
        world.deliver(&altered);
    }
    world.deliver(&Packet { from: real.to, to: real.from, ..real.clone() });
    world.settle();
    assert!(world.peers.iter_mut().all(|peer| peer.take_datagrams().is_empty()));
    world.deliver(&real);
    world.settle();
    assert_eq!(world.peers[HOST].take_datagrams(), [b"fire"]);
}

#[test]
fn the_wire_shows_neither_the_games_bytes_nor_the_ticket() {
    let mut world = World::new(Mode::Managed);
    let client = world.client(Mode::Managed);
    let attempt = world.attempt(client);
    assert_eq!(world.join_with(client, &attempt), Outcome::Connected);
    let words = b"meet at the flag";
    for (from, to) in [(client, HOST), (HOST, client)] {
        let partner = world.peers[from].partner();
        for copies in [1, 128] {
            world.peers[from].node.send(world.now, partner, &words.repeat(copies)).unwrap();
        }
        world.settle();
        assert_eq!(world.peers[to].take_datagrams().len(), 2);
    }
    let (signature, meeting) = (&attempt.ticket[attempt.ticket.len() - 16..], &attempt.meeting);
    for secret in [words, signature, meeting.link_secret.as_bytes(), meeting.capability.secret.as_bytes()] {
        assert!(world.wire.iter().all(|packet| packet.bytes.windows(8).all(|run| run != &secret[..8])));
    }
}

#[test]
fn an_idle_connection_stays_up() {
    let (mut world, client) = World::connected();
    world.run_for(LONG * 4);
    world.intercept(client, b"still here").iter().for_each(|packet| world.deliver(packet));
    world.settle();
    assert_eq!(world.peers[HOST].take_datagrams(), [b"still here"]);
    assert!(!world.peers[HOST].presence_lost);
}
