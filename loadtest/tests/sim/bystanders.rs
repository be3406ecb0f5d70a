//! Those who are no party to a connection are not troubled by it.

use std::net::SocketAddr;

use muster_load::sim::{NatKind, Packet};
use muster_sdk::{Event, Outcome, Path, RelayPolicy};

use crate::duel::{Duel, FRAME, SECOND};

#[test]
fn no_unproven_address_gets_more_bytes_than_it_sent() {
    let mut duel = Duel::new(RelayPolicy::Fallback, NatKind::None, NatKind::None);
    duel.connect(Path::Direct);
    duel.world.restart_mediator();
    let recorded: Vec<_> = duel.world.capture().iter().map(|(_, packet)| packet.clone()).collect();
    let claimed = |index: usize| SocketAddr::from(([203, 0, 113, 66], 1024 + index as u16));
    duel.world.start_capture();
    for (index, packet) in recorded.iter().enumerate() {
        duel.world.inject(Packet { from: claimed(index), ..packet.clone() });
    }
    duel.world.run(30 * SECOND);
    let answered = |index| -> usize {
        let answers = duel.world.capture().iter().filter(|(_, packet)| packet.to == claimed(index));
        answers.map(|(_, packet)| packet.bytes.len()).sum()
    };
    assert!(recorded.iter().enumerate().all(|(index, packet)| answered(index) <= packet.bytes.len()));
    assert!((0..recorded.len()).any(|index| answered(index) > 0));
}

#[test]
fn a_peer_that_vanishes_disturbs_no_one_else() {
    for (policy, path) in [(RelayPolicy::Fallback, Path::Direct), (RelayPolicy::Always, Path::Relay)] {
        let mut duel = Duel::new(policy, NatKind::PortRestricted, NatKind::Double).streaming();
        duel.connect(path);
        let site = duel.world.add_site(NatKind::Random);
        let other = duel.world.add_player(site, muster_sdk::node::Mode::Managed);
        duel.world.join(other, duel.players[0]);
        duel.world.run(5 * SECOND);
        assert_eq!(duel.world[other].game.outcomes(), [Outcome::Connected]);
        duel.world.vanish(other);
        assert!(duel.longest_gap(15 * SECOND) <= FRAME);
        let host = &duel.world[duel.players[0]].game;
        assert!(matches!(
            host.events.last(),
            Some((_, Event::Disconnected { outcome: Outcome::TimedOut, .. }))
        ));
        assert_eq!(host.peers().count(), 1);
    }
}
