//! A node or the store is lost, and the matches carry on.

use anyhow::{Context, ensure};
use muster_load::service::{DEADLINE, Fleet, Service, Store, until};
use muster_sdk::{Event, HostOptions, Identity, Placement};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::json;

use crate::{
    matches::{Match, ask, await_nodes, backend, homed_at, in_region, joining, send},
    rig,
};

/// Each node is a region, so that a host can choose its home. The tests wait out the timeout, so it only just
/// outlasts the pauses of a loaded machine.
fn fleet(store: &Store, lease_seconds: u64) -> Fleet {
    let options = |node| {
        let options = rig::options().set("[api.fleet]", "node_timeout_ms = 4000");
        let options = options.set("[api]", &format!("lease_seconds = {lease_seconds}"));
        in_region(options, Fleet::name(node))
    };
    let fleet = Fleet::start(store, 3, options).unwrap();
    await_nodes(&fleet, 3);
    fleet
}

fn host(url: &str, keys: &Service, home: usize) -> Match {
    let mut options = HostOptions::new("match");
    options.placement = Placement::Region(Fleet::name(home));
    Match::host(&rig::publisher(url, keys), options)
}

fn signal(pid: u32, signal: Signal) {
    kill(Pid::from_raw(pid.cast_signed()), signal).unwrap();
}

#[test]
fn a_match_outlives_a_frozen_home_and_a_killed_one_with_its_id_its_code_and_its_bans() {
    let Some(store) = Store::single() else { return };
    let mut fleet = fleet(&store, 30);
    let [entry, doomed, frozen] = fleet.nodes() else { unreachable!() };
    let (stalled, orphaned) = (host(&entry.api, entry, 2), host(&entry.api, entry, 1));
    let players = (stalled.join(entry), orphaned.join(frozen));

    // The ban is one that the old home never hears of.
    signal(frozen.pids.api, Signal::SIGSTOP);
    stalled.ban(doomed, "latecomer");
    signal(frozen.pids.api, Signal::SIGCONT);
    stalled.assert_banned(frozen, "latecomer");
    until("the old home drops it", || {
        ensure!(fleet.metric("muster_api_sessions")? == 2);
        Ok(())
    })
    .unwrap();
    stalled.play(&players.0);

    orphaned.ban(entry, "cheat");
    fleet.kill(1).unwrap();
    let [entry, _, thawed] = fleet.nodes() else { unreachable!() };
    for (game, player, banned) in [(&orphaned, &players.1, "cheat"), (&stalled, &players.0, "latecomer")] {
        game.play(player);
        game.assert_banned(thawed, banned);
        let _newcomer = game.join(thawed);
        game.await_listing(entry, |listing| listing["players"].as_u64() >= Some(2));
    }
}

#[test]
fn a_match_outlives_its_homes_mediator_and_an_orderly_stop_of_the_next_homes_api() {
    let Some(store) = Store::single() else { return };
    let fleet = fleet(&store, 30);
    let [entry, home, other] = fleet.nodes() else { unreachable!() };
    let game = host(&entry.api, entry, 1);
    game.ban(entry, "cheat");

    // A supervisor that is stopped starts no other mediator.
    signal(home.up.pid(), Signal::SIGSTOP);
    signal(home.pids.mediator, Signal::SIGKILL);
    let heir = until("another node has it", || {
        [entry, other]
            .into_iter()
            .find(|node| homed_at(node).is_ok_and(|count| count == 1))
            .context("none has")
    });
    let player = game.join(home);

    let heir = heir.unwrap();
    signal(heir.pids.api, Signal::SIGTERM);
    until("the API runs again", || {
        ensure!(heir.pid_of("api")? != heir.pids.api);
        Ok(())
    })
    .unwrap();
    game.assert_banned(home, "cheat");
    game.join(home);
    game.play(&player);
}

#[test]
fn play_goes_on_without_the_store_and_the_listings_are_back_once_it_is_even_empty() {
    let Some(store) = Store::single() else { return };
    // Half of it is all that a lease has left while its home prolongs it.
    let fleet = fleet(&store, 8);
    let [entry, home, other] = fleet.nodes() else { unreachable!() };
    let game = host(&entry.api, entry, 1);
    let player = game.join(other);
    game.ban(other, "cheat");
    let request = json!({"name": "silent", "host_key": Identity::generate().public_key()});
    let silent = backend(home, "POST /v1/sessions", request.clone());
    let (path, lease) =
        (format!("/v1/sessions/{}", silent["id"].as_str().unwrap()), silent["lease"].as_str().unwrap());

    store.stop();
    for node in fleet.nodes() {
        let status = |route, body| send(&node.api, route, &node.key, "", body).map(|(status, _)| status);
        until("it is not ready", || {
            ensure!(status("GET /readyz", &request)? == 503);
            Ok(())
        })
        .unwrap();
        let join = joining(json!({"session": game.id}));
        let (joined, listed) =
            (send(&node.api, "POST /v1/joins", &node.key, "", &join), status("POST /v1/sessions", &request));
        assert_eq!((joined.unwrap().0, listed.unwrap()), (503, 503));
    }
    // This host talks through another node, so its lease runs out as far as it can tell.
    let lapse = |event| matches!(event, Event::Delisted(_));
    assert!(std::iter::from_fn(|| game.game.wait_event(DEADLINE)).any(lapse));
    game.play(&player);
    assert_eq!(ask(&home.api, &format!("POST {path}/renew"), lease, "", &json!({})).0, 200);

    store.start_empty().unwrap();
    game.await_listing(other, |listing| listing["players"] == 1);
    game.assert_banned(entry, "cheat");
    game.join(other);
    game.play(&player);
}
