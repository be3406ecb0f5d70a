//! Restarts and partitions are healed, and play and joins go on.

use muster_load::sim::{NatKind, Ordeal};
use muster_sdk::{Outcome, Path, RelayPolicy};
use muster_shared::wire::Kind;

use crate::duel::{Duel, SECOND};

#[test]
fn every_seeded_ordeal_ends_in_progress() {
    for ordeal in (0..40).map(Ordeal::draw) {
        assert_eq!(ordeal.run(&mut ordeal.world()), Ok(()), "{ordeal}");
    }
}

#[test]
fn an_ordeal_repeats_exactly() {
    let hash = |seed| {
        let ordeal = Ordeal::draw(seed);
        let mut world = ordeal.world();
        ordeal.run(&mut world).unwrap();
        world.trace_hash()
    };
    assert_eq!(hash(3), hash(3));
    assert_ne!(hash(3), hash(4));
}

fn relayed() -> Duel {
    let mut duel = Duel::new(RelayPolicy::Always, NatKind::PortRestricted, NatKind::Carrier).streaming();
    duel.connect(Path::Relay);
    duel.world.run(SECOND);
    duel
}

#[test]
fn binds_slow_down_while_the_mediator_is_away_and_play_resumes_without_the_api() {
    let mut duel = relayed();
    duel.world.stop_api();
    duel.world.stop_mediator();
    duel.world.restart_gateway(muster_load::sim::Bridges::Down);
    duel.world.run(4 * SECOND);
    duel.world.start_capture();
    duel.world.run(3 * SECOND);
    // At their first pace the two would send 30.
    let binds = duel.captured(Kind::Bind).count();
    assert!((8..24).contains(&binds), "{binds}");

    duel.world.restart_mediator();
    assert!(duel.longest_gap(5 * SECOND) < 3 * SECOND);
    assert_eq!(duel.outcomes(), [[Outcome::Connected]; 2]);
}
