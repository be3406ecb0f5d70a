//! Routes move between the mediators of a fleet, and bridged peers between its gateways.

use std::{collections::BTreeSet, time::Duration};

use muster_load::sim::{NODES, NatKind, Weather, World, node_at};
use muster_sdk::{Event, Outcome, Path, RelayPolicy, node::Mode};
use muster_shared::{limits::GRANT, wire::Kind};

use crate::duel::{Duel, MODES, SECOND, is_between_peers};

const HOME: NatKind = NatKind::PortRestricted;
const BLOCKED: NatKind = NatKind::UdpBlocked;
const DRAIN_GAP: Duration = Duration::from_millis(250);

fn fleet(seed: u64, policy: RelayPolicy, mode: Mode, client: NatKind) -> Duel {
    let mut world = World::new(seed, policy);
    world.form_fleet();
    Duel::within(world, mode, HOME, client).streaming()
}

fn playing(mut duel: Duel, path: Path) -> Duel {
    duel.connect(path);
    duel.world.run(SECOND);
    duel
}

fn relayed(seed: u64) -> Duel {
    playing(fleet(seed, RelayPolicy::Always, MODES[seed as usize % 2], NatKind::Random), Path::Relay)
}

fn bridged(seed: u64) -> Duel {
    playing(fleet(seed, RelayPolicy::Fallback, MODES[seed as usize % 2], BLOCKED), Path::WebSocket)
}

impl Duel {
    /// The one node that carries the next second's play.
    #[track_caller]
    fn node(&mut self) -> usize {
        self.world.start_capture();
        assert!(self.longest_gap(SECOND) < SECOND / 2);
        let nodes: Vec<_> =
            BTreeSet::from_iter(self.captured(Kind::Relay).filter_map(|packet| node_at(packet.to)))
                .into_iter()
                .collect();
        assert_eq!(nodes.len(), 1, "{nodes:?}");
        nodes[0]
    }

    #[track_caller]
    fn assert_the_game_saw_nothing(&self, path: Path) {
        assert_eq!(self.paths(), [[path]; 2]);
        assert!(self.players.iter().all(|player| self.world[*player].game.peers().count() == 1));
    }
}

#[test]
fn an_evacuation_loses_nothing_and_empties_the_mediator_even_there_and_back() {
    for seed in 0..4 {
        let mut duel = relayed(seed);
        duel.world.set_weather(Weather { duplication: 0.1, ..Weather::default() });
        for (from, to) in [(0, 1), (1, 0), (0, 1)] {
            duel.world.evacuate(to, false);
            duel.world.evacuate(from, true);
            assert!(duel.longest_gap(4 * SECOND) < DRAIN_GAP);
            assert!(!duel.world.capture().iter().any(|(_, packet)| is_between_peers(packet)));
            assert_eq!((duel.world.routes(from), duel.world.routes(2), duel.node()), (0, 0, to));
        }
        duel.assert_streams_are_whole();
        duel.assert_the_game_saw_nothing(Path::Relay);
    }
}

#[test]
fn an_evacuation_ends_despite_loss() {
    for seed in 0..10 {
        let mut duel = relayed(seed);
        duel.world.set_weather(Weather { loss: 0.2, ..Weather::default() });
        duel.world.evacuate(0, true);
        assert!(duel.world.run_until(15 * SECOND, |world| world.routes(0) == 0), "seed {seed}");
        duel.world.set_weather(Weather::default());
        duel.world.run(5 * SECOND);
        assert_ne!(duel.node(), 0);
    }
}

#[test]
fn a_pair_that_arrives_during_an_evacuation_passes_over_a_standby_that_is_leaving_too() {
    let mut duel = fleet(1, RelayPolicy::Always, Mode::Managed, HOME);
    [0, 1].into_iter().for_each(|node| duel.world.evacuate(node, true));
    let mut duel = playing(duel, Path::Relay);
    duel.world.run(5 * SECOND);
    assert_eq!((duel.world.routes(0), duel.world.routes(1), duel.node()), (0, 0, 2));
    duel.assert_streams_are_whole();
}

#[test]
fn while_no_standby_answers_an_evacuated_pair_stays() {
    let mut duel = relayed(1);
    [1, 2].into_iter().for_each(|node| duel.world.stop_node(node));
    duel.world.evacuate(0, true);
    duel.world.run(20 * SECOND);
    assert_eq!(duel.node(), 0);
    duel.world.restart_node(2);
    duel.world.run(15 * SECOND);
    assert_eq!((duel.node(), duel.world.bridges_dialled()), (2, &[][..]));
    duel.assert_streams_are_whole();
}

#[test]
fn play_outlasts_one_node_after_another_on_a_list_that_came_late() {
    for seed in 0..10 {
        let mut duel = playing(
            Duel::within(World::new(seed, RelayPolicy::Always), MODES[seed as usize % 2], HOME, HOME)
                .streaming(),
            Path::Relay,
        );
        duel.world.form_fleet();
        duel.world.run(SECOND);
        for _ in 1..NODES {
            let node = duel.node();
            duel.world.stop_node(node);
            assert!(duel.longest_gap(10 * SECOND) < 2 * SECOND, "seed {seed}");
        }
        duel.assert_the_game_saw_nothing(Path::Relay);
        assert!(duel.world.bridges_dialled().is_empty());
    }
}

#[test]
fn peers_whose_lists_differ_in_order_end_up_at_one_mediator() {
    for seed in 0..10 {
        let mut duel = relayed(seed);
        let site = duel.sites[seed as usize % 2];
        duel.world
            .block(move |packet| Kind::of(&packet.bytes) == Some(Kind::Notice) && site.owns(packet.to.ip()));
        duel.world.set_standbys(0, &[2, 1]);
        duel.world.run(3 * SECOND);
        duel.world.block(|_| false);
        duel.world.set_weather(Weather { jitter: Duration::from_millis(80), ..Weather::default() });
        duel.world.stop_node(0);
        assert!(duel.longest_gap(8 * SECOND) < 3 * SECOND);
        duel.node();
    }
}

#[test]
fn both_move_when_one_has_lost_the_home() {
    for side in [0, 1] {
        let mut duel = relayed(1);
        let site = duel.sites[side];
        duel.world.block(move |packet| node_at(packet.to) == Some(0) && site.owns(packet.from.ip()));
        assert!(duel.longest_gap(8 * SECOND) < 2 * SECOND);
        assert_ne!(duel.node(), 0);
        duel.assert_the_game_saw_nothing(Path::Relay);
    }
}

#[test]
fn a_direct_pair_notices_nothing_renews_its_grant_elsewhere_and_can_be_cut_there() {
    for (policy, is_killed) in
        [(RelayPolicy::Fallback, true), (RelayPolicy::Never, true), (RelayPolicy::Fallback, false)]
    {
        let mut duel = playing(fleet(1, policy, Mode::Managed, HOME), Path::Direct);
        let paths = duel.paths();
        duel.players.iter().for_each(|player| duel.world[*player].game.interval = Some(SECOND));
        duel.world.set_home(1);
        if is_killed {
            duel.world.stop_node(0)
        } else {
            duel.world.evacuate(0, true)
        }
        duel.world.run(4 * SECOND);
        assert_eq!(duel.world.routes(0), 0);
        duel.world.run(GRANT + 60 * SECOND);
        duel.assert_streams_are_whole();
        assert_eq!(duel.paths(), paths);

        duel.world.cut(duel.players[0], Outcome::Banned);
        duel.world.run(GRANT / 2);
        let last = &duel.world[duel.players[1]].game.events.last().unwrap().1;
        assert!(matches!(last, Event::Disconnected { outcome: Outcome::Banned, .. }), "{last:?}");
    }
}

#[test]
fn recordings_from_the_old_mediator_do_nothing_at_the_new_one_or_in_its_name() {
    let mut duel = relayed(1);
    duel.world.evacuate(0, true);
    duel.world.run(4 * SECOND);
    let recorded: Vec<_> = duel.world.capture().iter().map(|(_, packet)| packet.clone()).collect();
    let is_sent_on = |site: usize, packet: &&muster_load::sim::Packet| {
        node_at(packet.to) == Some(1) && duel.sites[site].owns(packet.from.ip())
    };
    let now = [0, 1].map(|site| recorded.iter().rfind(|packet| is_sent_on(site, packet)).unwrap().clone());
    for (site, now) in duel.sites.into_iter().zip(now) {
        for mut packet in recorded.iter().cloned() {
            if node_at(packet.to) == Some(0) && site.owns(packet.from.ip()) {
                (packet.from, packet.to) = (now.from, now.to);
            } else if node_at(packet.from) == Some(0) && site.owns(packet.to.ip()) {
                (packet.from, packet.to) = (now.to, now.from);
            } else {
                continue;
            }
            duel.world.inject(packet);
        }
    }
    duel.world.run(4 * SECOND);
    assert_eq!(duel.node(), 1);
    duel.assert_streams_are_whole();
}

#[test]
fn a_copy_of_old_advice_draws_no_answer() {
    let mut duel = relayed(1);
    duel.world.evacuate(0, true);
    duel.world.run(4 * SECOND);
    let recorded: Vec<_> =
        duel.captured(Kind::Notice).filter(|packet| node_at(packet.from) == Some(0)).cloned().collect();
    duel.world.start_capture();
    recorded.into_iter().for_each(|packet| duel.world.inject(packet));
    duel.world.run(SECOND);
    assert_eq!(duel.captured(Kind::Bind).count(), 0);
}

#[test]
fn a_host_reports_at_once_to_the_mediator_that_a_renewal_names() {
    let mut duel = fleet(1, RelayPolicy::Always, Mode::Managed, HOME);
    assert!(duel.world.host(duel.players[0]));
    duel.world.run(SECOND);
    duel.world.set_home(2);
    duel.world.run(SECOND / 2);
    duel.world.join(duel.players[1], duel.players[0]);
    assert!(duel.reaches(Path::Relay, 2 * SECOND));
    duel.world.run(SECOND);
    assert_eq!(duel.node(), 2);
}

#[test]
fn a_bridged_peer_moves_off_a_draining_node_and_stays_when_all_drain() {
    for seed in 0..4 {
        let mut duel = bridged(seed);
        duel.world.drain_gateway(0);
        duel.world.evacuate(0, true);
        assert!(duel.longest_gap(8 * SECOND) < DRAIN_GAP);
        duel.world.silence_gateway(0);
        duel.world.drain_gateway(1);
        assert!(duel.longest_gap(8 * SECOND) < DRAIN_GAP);
        assert_eq!((duel.world.bridges_dialled().len(), duel.world.bridges_open()), (2, 1));
        assert_eq!((duel.world.routes(0), duel.node()), (0, 1));
        duel.assert_the_game_saw_nothing(Path::WebSocket);
    }
}

#[test]
fn a_bridged_peer_outlasts_its_whole_node_falling_silent() {
    for seed in 0..10 {
        let mut duel = bridged(seed);
        duel.world.silence_gateway(0);
        duel.world.stop_node(0);
        let gap = duel.longest_gap(15 * SECOND);
        assert!(gap < 5 * SECOND, "seed {seed}: {gap:?}");
        duel.assert_the_game_saw_nothing(Path::WebSocket);
    }
}

#[test]
fn the_outage_of_a_lone_mediator_costs_a_peer_little_and_leaves_it_on_udp() {
    for seed in 0..10 {
        let mut duel = playing(
            Duel::within(World::new(seed, RelayPolicy::Always), Mode::Managed, HOME, HOME).streaming(),
            Path::Relay,
        );
        duel.players.iter().for_each(|player| duel.world[*player].game.interval = None);
        duel.world.stop_mediator();
        duel.world.run(2 * SECOND);
        duel.world.start_capture();
        duel.world.run(4 * SECOND);
        // At their first pace the two would send 80.
        assert!(duel.captured(Kind::Relay).count() <= 10);
        assert!(duel.world.bridges_dialled().len() <= 4);
        duel.players.iter().for_each(|player| duel.world[*player].game.interval = Some(crate::duel::FRAME));
        duel.world.restart_mediator();
        assert!(duel.longest_gap(5 * SECOND) < 2 * SECOND);
        duel.assert_the_game_saw_nothing(Path::Relay);
    }
}
