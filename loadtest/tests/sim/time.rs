//! Clocks, long matches and restarts.

use std::time::{Duration, SystemTime};

use muster_load::sim::{NatKind, World};
use muster_sdk::{Event, Origin, Path, RelayPolicy, TicketError, node::Mode};
use muster_shared::limits::ATTEMPT;

use crate::duel::{Duel, MODES, SECOND, is_between_peers};

const DAY: Duration = Duration::from_secs(86_400);
const HOUR: Duration = Duration::from_secs(3600);

fn a_day_off(mode: Mode) -> [Duel; 2] {
    [SystemTime::now() - DAY, SystemTime::now() + DAY].map(|service_time| {
        let world = World::beginning_at(service_time.into(), 1, RelayPolicy::Fallback);
        Duel::within(world, mode, NatKind::Random, NatKind::Random)
    })
}

#[test]
fn with_the_clock_a_day_off_fresh_tickets_work() {
    for mut duel in MODES.into_iter().flat_map(a_day_off) {
        duel.connect(Path::Relay);
    }
}

#[test]
fn with_the_clock_a_day_off_stale_tickets_fail() {
    for mut duel in a_day_off(Mode::SharedSocket) {
        let [host, client] = duel.players;
        duel.world[client].game.withholds_ticket = true;
        duel.start();
        duel.world.run(SECOND);
        let Event::ShowTicket { ticket, .. } = duel.world[client].game.events[0].1.clone() else { panic!() };
        let stranger = Origin::Address("203.0.113.66:4000".parse().unwrap());
        for (wait, error) in [(SECOND, TicketError::WrongClient), (ATTEMPT, TicketError::Expired)] {
            duel.world.run(wait);
            let now = duel.world.instant();
            assert_eq!(duel.world[host].node.redeem(now, stranger, &ticket), Err(error));
        }
    }
}

#[test]
fn after_an_hour_of_direct_play_the_renewed_grant_works_at_a_restarted_mediator() {
    let mut duel = Duel::new(RelayPolicy::Fallback, NatKind::PortRestricted, NatKind::Double);
    duel.connect(Path::Direct);
    duel.world.run(HOUR);
    let mut duel = duel.streaming();
    duel.world.restart_mediator();
    assert!(duel.longest_gap(5 * SECOND) < SECOND / 10);
    duel.world.block(is_between_peers);
    assert!(duel.longest_gap(5 * SECOND) < 2 * SECOND);
    assert!(duel.reaches(Path::Relay, SECOND));
}

#[test]
fn an_hour_of_relayed_play_loses_nothing_and_resumes_after_a_restart() {
    let mut duel = Duel::new(RelayPolicy::Always, NatKind::Random, NatKind::Carrier);
    duel.players.iter().for_each(|player| duel.world[*player].game.interval = Some(SECOND / 2));
    duel.connect(Path::Relay);
    duel.world.run(HOUR);
    duel.assert_streams_are_whole();
    let mut duel = duel.streaming();
    duel.world.restart_mediator();
    assert!(duel.longest_gap(10 * SECOND) < 2 * SECOND);
}

#[test]
fn a_host_can_be_joined_again_after_the_mediator_restarts() {
    let mut duel = Duel::new(RelayPolicy::Fallback, NatKind::PortRestricted, NatKind::Double);
    assert!(duel.world.host(duel.players[0]));
    duel.world.restart_mediator();
    duel.world.run(6 * SECOND);
    duel.world.join(duel.players[1], duel.players[0]);
    assert!(duel.reaches(Path::Direct, SECOND));
}
