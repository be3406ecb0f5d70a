use std::net::IpAddr;

use muster_load::sim::{Game, NatKind, Player, World};
use muster_sdk::{Event, Outcome, Path, RelayPolicy, node::Mode};
use muster_shared::wire::{Envelope, Kind, Notice, NoticeBody, PeerView};

use crate::duel::{Duel, MODES, SECOND, is_between_peers};

pub(crate) fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

/// All that the mediator told `player` of the other peer, opened with the player's own secrets.
pub(crate) fn views(duel: &Duel, player: Player) -> Vec<PeerView> {
    let mut secrets = vec![duel.world[player].meetings[0].capability.secret.clone()];
    let mut views = Vec::new();
    for packet in duel.captured(Kind::Notice) {
        let envelope = Envelope::parse(&packet.bytes).unwrap();
        match secrets.iter().find_map(|secret| Notice::open(&envelope, secret).ok()).map(|notice| notice.body)
        {
            Some(NoticeBody::Introduction(introduction)) => {
                secrets.extend(introduction.binding.map(|binding| binding.grant.capability.secret));
                views.push(introduction.peer);
            }
            Some(NoticeBody::Peer(view)) => views.push(view),
            _ => {}
        }
    }
    views
}

#[test]
fn under_always_neither_peer_learns_the_others_address_and_the_relay_reads_nothing() {
    for mode in MODES {
        let mut duel =
            Duel::within(World::new(1, RelayPolicy::Always), mode, NatKind::None, NatKind::FullCone)
                .streaming();
        duel.connect(Path::Relay);
        duel.world.reset_nats(duel.sites[1]);
        assert!(duel.longest_gap(10 * SECOND) < 2 * SECOND);
        for (_, packet) in duel.world.capture() {
            assert!(!is_between_peers(packet) && !holds(&packet.bytes, Game::MARK), "{packet:?}");
        }
        for player in duel.players {
            let views = views(&duel, player);
            assert!(!views.is_empty() && views.iter().all(|view| *view == PeerView::default()), "{views:?}");
            assert_eq!(duel.world[player].stats().unwrap().address, None);
            let IpAddr::V4(own) = duel.world[player].addresses()[0] else { unreachable!() };
            assert!(duel.world.capture().iter().all(|(_, packet)| !holds(&packet.bytes, &own.octets())));
        }
    }
}

#[test]
fn under_never_an_impossible_pair_ends_as_no_path_within_ten_seconds() {
    for mode in MODES {
        let mut duel =
            Duel::within(World::new(1, RelayPolicy::Never), mode, NatKind::Random, NatKind::Carrier);
        duel.start();
        duel.world.run(10 * SECOND);
        assert_eq!(duel.outcomes(), [[Outcome::NoPath]; 2]);
        assert_eq!(duel.captured(Kind::Relay).count(), 0);
    }
}

#[test]
fn with_a_relay_a_shared_socket_plays_through_the_sdk_even_if_the_direct_path_came_first() {
    let world = World::new(1, RelayPolicy::Fallback);
    let mut duel = Duel::within(world, Mode::SharedSocket, NatKind::None, NatKind::None);
    duel.world.block(|packet| Kind::of(&packet.bytes) == Some(Kind::Relay));
    duel.connect(Path::Direct);
    assert!(matches!(duel.world[duel.players[1]].game.events[0].1, Event::ShowTicket { address: None, .. }));
}
