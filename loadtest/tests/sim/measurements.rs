use std::time::Duration;

use muster_load::sim::{NatKind, Site, Weather};
use muster_sdk::{Path, RelayPolicy};

use crate::duel::{Duel, SECOND};

/// The data header, the frame's type and the tag; and the relay's header.
const OVERHEADS: [(RelayPolicy, Path, usize); 2] =
    [(RelayPolicy::Never, Path::Direct, 29), (RelayPolicy::Always, Path::Relay, 49)];

#[test]
fn the_largest_datagram_is_found_and_found_again_when_it_shrinks() {
    for (policy, path, overhead) in OVERHEADS {
        let mut duel = Duel::new(policy, NatKind::PortRestricted, NatKind::Double);
        let client = duel.players[1];
        duel.world[client].node.enable_mtu_probing();
        duel.connect(path);
        let usable = |duel: &Duel| duel.world[client].stats().unwrap().usable_bytes + overhead;
        assert_eq!(usable(&duel), 1200);
        for (carried, found) in [(1472, 1472), (1400, 1392), (1210, 1200)] {
            duel.world.set_datagram_bytes(duel.sites[1], carried);
            duel.world.run(15 * SECOND);
            assert_eq!(usable(&duel), found, "on {path}");
        }
        duel.world.set_datagram_bytes(duel.sites[1], 1452);
        duel.world.run(150 * SECOND);
        assert_eq!(usable(&duel), 1452, "on {path}");
    }
}

#[test]
fn round_trip_time_and_loss_read_about_right() {
    let far = Site { delay: Duration::from_millis(40), ..NatKind::Double.into() };
    let mut duel = Duel::new(RelayPolicy::Never, NatKind::PortRestricted, far).streaming();
    duel.connect(Path::Direct);
    for (loss, expected) in [(0.0, 0.0..0.001), (0.1, 0.05..0.15), (0.0, 0.0..0.001)] {
        duel.world.set_weather(Weather { loss, duplication: 0.1, jitter: Duration::from_millis(10) });
        duel.world.run(30 * SECOND);
        for stats in duel.players.map(|player| duel.world[player].stats().unwrap()) {
            assert!((100..120).contains(&stats.round_trip.as_millis()), "{stats:?}");
            assert!(expected.contains(&stats.loss), "{stats:?}");
        }
    }
}
