//! Two of the SDK's nodes in a join, with a mediator and a peer that hold the keys and send anything.

use std::time::Duration;

use muster_sdk::{Event, node::Mode};
use muster_shared::{
    Secret,
    wire::{Envelope, Kind},
};

use crate::{
    service::{Attempt, MEDIATOR},
    steps::{Step, edited, resealed, steps},
    world::{Packet, World},
};

pub(crate) fn follow(script: &[u8]) {
    let mut world = World::new(Mode::Managed);
    let client = world.client(Mode::Managed);
    let attempt = world.attempt(client);
    world.begin(client, &attempt);
    for Step { action, whom, bytes } in steps(script) {
        let sent: Vec<_> = world.wire.iter().filter(|packet| packet.to != MEDIATOR).collect();
        let honest = Packet::clone(sent[sent.len() - 1 - whom % sent.len()]);
        let secret = secret_of(&honest.bytes, &world, &attempt);
        let bytes = match (action % 5, secret) {
            (0, _) => {
                assert_ignored(&mut world, &Packet { bytes: bytes.to_vec(), ..honest });
                continue;
            }
            (1, Some(secret)) => resealed(&honest.bytes, &secret, |_| bytes.to_vec()),
            (2, Some(secret)) => resealed(&honest.bytes, &secret, |plain| edited(plain, bytes)),
            (3, _) => {
                exchange_once(&mut world);
                continue;
            }
            (4, _) => {
                world.run_for(Duration::from_millis(20) * whom as u32);
                continue;
            }
            _ => edited(&honest.bytes, bytes),
        };
        world.deliver(&Packet { bytes, ..honest });
    }
    world.run_for(Duration::from_millis(200));
    // Nobody sent a game datagram, and the link secret alone must not make one.
    let mut events = world.peers.iter().flat_map(|peer| &peer.events);
    assert!(!events.any(|event| matches!(event, Event::Datagram { .. })));
    assert!(world.peers.iter().all(|peer| peer.tickets_accepted() <= 1), "a ticket worked twice");
}

/// Moves the join on by one flight, so that a script can strike between any two.
fn exchange_once(world: &mut World) {
    let mut packets: Vec<_> = (0..world.peers.len()).flat_map(|peer| world.drain(peer)).collect();
    packets.append(&mut world.service.outbox);
    packets.iter().for_each(|packet| world.deliver(packet));
    world.wire.extend(packets);
}

fn assert_ignored(world: &mut World, junk: &Packet) {
    exchange_once(world);
    let pending: Vec<_> = (0..world.peers.len()).flat_map(|peer| world.drain(peer)).collect();
    let events = |world: &World| world.peers.iter().map(|peer| peer.events.len()).sum::<usize>();
    let before = events(world);
    world.deliver(junk);
    assert!((0..world.peers.len()).all(|peer| world.drain(peer).is_empty()) && events(world) == before);
    world.service.outbox.extend(pending);
}

fn secret_of(datagram: &[u8], world: &World, attempt: &Attempt) -> Option<Secret> {
    let envelope = Envelope::parse(datagram).ok()?;
    if envelope.kind() == Kind::Signal {
        return Some(attempt.meeting.link_secret.clone());
    }
    let known = [
        &attempt.meeting.capability,
        &attempt.offer.meeting.capability,
        &world.service.registration.presence,
    ];
    known.into_iter().find(|known| known.id == envelope.capability()).map(|known| known.secret.clone())
}
