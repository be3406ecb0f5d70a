//! Peers whose UDP is blocked, while their gateways go.

use anyhow::ensure;
use muster_load::service::{Fleet, Store, until};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use super::{bridged::Bridged, guest, regional};
use crate::rig;

/// How many peers a node's gateway bridges.
fn bridged_at(fleet: &Fleet, node: usize) -> u64 {
    fleet.node(node).metric("muster_gateway_bridge_connections").unwrap_or(0)
}

#[test]
fn bridged_peers_play_on_when_their_gateway_drains_and_when_the_next_is_killed() {
    let Some(store) = Store::single() else { return };
    let fleet = regional(&store, 3);
    let clients = [rig::publisher(&fleet.node(0).api, fleet.node(0)), guest(fleet.node(1))];
    let mut pair = Bridged::pair(&clients[0], &clients[1]);
    pair.exchange(b"at home");
    let busiest = || (0..3).max_by_key(|&node| bridged_at(&fleet, node)).unwrap();
    let gateway = |node: usize| Pid::from_raw(fleet.node(node).pids.gateway.cast_signed());

    let first = busiest();
    kill(gateway(first), Signal::SIGTERM).unwrap();
    let have_moved = || {
        pair.exchange(b"moving");
        ensure!(bridged_at(&fleet, first) == 0);
        Ok(())
    };
    until("they have left the draining gateway", have_moved).unwrap();
    pair.exchange(b"after the drain");

    // With its supervisor stopped, the gateway stays dead.
    let second = busiest();
    let supervisor = Pid::from_raw(fleet.node(second).up.pid().cast_signed());
    kill(supervisor, Signal::SIGSTOP).unwrap();
    kill(gateway(second), Signal::SIGKILL).unwrap();
    pair.exchange(b"after the kill");
    kill(supervisor, Signal::SIGCONT).unwrap();
}
