//! Any node serves any session, and a drain moves them all.

use std::collections::BTreeSet;

use anyhow::ensure;
use muster_load::service::{Fleet, Service, Store, until};
use muster_sdk::{HostOptions, Identity, Placement};
use serde_json::{Value, json};

use crate::{
    matches::{Match, ask, await_nodes, backend, homed_at, in_region, joining},
    rig,
};

const GUESSES: usize = 4;

/// Node 2 has a region to itself. No pause of a loaded machine makes a node lapse.
fn fleet(store: &Store) -> Fleet {
    let options = |node| {
        let options = rig::options().set("[api.fleet]", "node_timeout_ms = 20000");
        let options =
            options.set("[api]", &format!("code_guesses_per_minute = {GUESSES}\nreservation_seconds = 300"));
        in_region(options, if node == 2 { "far" } else { "near" }.into())
    };
    let fleet = Fleet::start(store, 3, options).unwrap();
    await_nodes(&fleet, 3);
    fleet
}

#[test]
fn any_node_serves_any_session_and_a_drain_moves_it() {
    let Some(store) = Store::single() else { return };
    let fleet = fleet(&store);
    let [first, second, far] = fleet.nodes() else { unreachable!() };
    let mut options = HostOptions::new("far away");
    (options.placement, options.capacity) = (Placement::Region("far".into()), Some(16));
    let game = Match::host(&rig::publisher(&first.api, first), options);
    assert_eq!(homed_at(far).unwrap(), 1);
    let player = game.join(second);
    game.ban(second, "cheat");
    game.assert_banned(first, "cheat");

    a_repeated_request_is_carried_out_once(&fleet, &game);
    corrupt_records_are_written_again(&store, &fleet, &game);
    a_code_has_one_holder(&fleet);

    let party = backend(first, "POST /v1/joins", joining(json!({"session": game.id, "seats": 2})));
    decline(first, &party);
    drain(far);
    game.play(&player);
    game.await_listing(first, |listing| listing["region"] == "near" && listing["players"] == 1);
    game.assert_banned(far, "cheat");
    game.join(far);
    let member = || joining(json!({"reservation": party["reservation"]}));
    let seated = [second, far].map(|node| ask(&node.api, "POST /v1/joins", &node.key, "", &member()).0);
    assert_eq!(seated, [201, 409]);
    backend(far, "POST /v1/sessions", registration(None));
    assert_eq!(homed_at(far).unwrap(), 0);

    wrong_codes_count_at_every_node(&fleet, &game);
}

fn registration(previous: Option<&Value>) -> Value {
    let host_key = Identity::generate().public_key();
    let mut request = json!({"name": "bare", "host_key": host_key});
    if let Some(previous) = previous {
        (request["host_key"], request["previous_lease"]) =
            (previous["host_key"].clone(), previous["lease"].clone());
    }
    request
}

/// The registration, with its host's key.
fn register(node: &Service, previous: Option<&Value>) -> Value {
    let request = registration(previous);
    let mut session = backend(node, "POST /v1/sessions", request.clone());
    session["host_key"] = request["host_key"].clone();
    session
}

/// Ends an attempt as its client would, so that no drain waits for it.
fn decline(node: &Service, attempt: &Value) {
    let grant = muster_shared::http::JoinGrant::decode(attempt["grant"].as_str().unwrap()).unwrap();
    let path = format!("/v1/joins/{}", grant.meeting.attempt);
    let (token, report) = (grant.report_token.expose(), json!({"outcome": "closed"}));
    assert_eq!(ask(&node.api, &format!("POST {path}/outcome"), token, "", &report).0, 204);
    assert!(backend(node, &format!("GET {path}"), json!({}))["outcome"].is_string());
}

fn a_repeated_request_is_carried_out_once(fleet: &Fleet, game: &Match) {
    for (key, request, body) in [
        ("a", "POST /v1/sessions", registration(None)),
        ("b", "POST /v1/joins", joining(json!({"code": game.code}))),
        ("c", "POST /v1/joins", joining(json!({"match": {}}))),
    ] {
        let header = format!("Idempotency-Key: {key}\r\n");
        let answers: Vec<_> =
            fleet.nodes().iter().map(|node| ask(&node.api, request, &node.key, &header, &body)).collect();
        assert!(answers.iter().all(|answer| answer.0 == 201 && *answer == answers[0]), "{answers:?}");
        if key != "a" {
            decline(fleet.node(1), &answers[0].1);
        }
    }
}

fn corrupt_records_are_written_again(store: &Store, fleet: &Fleet, game: &Match) {
    let (mut connection, lost) = (store.connection().unwrap(), register(fleet.node(0), None));
    let mut keys: Vec<String> = redis::cmd("KEYS").arg("*:code:*").query(&mut connection).unwrap();
    let record = format!("*:session:{}", lost["id"].as_str().unwrap());
    let [record]: [String; 1] = redis::cmd("KEYS").arg(record).query(&mut connection).unwrap();
    assert!(keys.len() == 3 && keys.iter().all(|key| !key.contains(&game.code)), "{keys:?}");
    keys.push(record.clone());
    for key in &keys {
        redis::cmd("SET").arg(key).arg("junk").exec(&mut connection).unwrap();
    }
    let (node, renew) = (fleet.node(1), format!("POST /v1/sessions/{}/renew", lost["id"].as_str().unwrap()));
    assert_eq!(ask(&node.api, &renew, lost["lease"].as_str().unwrap(), "", &json!({})).0, 200);
    decline(node, &backend(node, "POST /v1/joins", joining(json!({"code": game.code}))));
    assert!(fleet.metric("muster_api_fleet_skipped_records_total").unwrap() >= 2);
    let is_mended = || {
        ensure!(redis::cmd("GET").arg(&record).query::<Vec<u8>>(&mut connection)? != b"junk");
        Ok(())
    };
    until("the record is written again", is_mended).unwrap();
}

fn a_code_has_one_holder(fleet: &Fleet) {
    let [first, second, far] = fleet.nodes() else { unreachable!() };
    let remove = |node: &Service, session: &Value, token: &str| {
        let request = format!("DELETE /v1/sessions/{}", session["id"].as_str().unwrap());
        ask(&node.api, &request, token, "", &json!({}))
    };
    let original = register(far, None);
    assert_ne!(register(first, Some(&original))["code"], original["code"]);

    assert_eq!(remove(second, &original, original["lease"].as_str().unwrap()).0, 204);
    let rivals = std::thread::scope(|scope| {
        let (request, key) = (registration(Some(&original)), &first.key);
        let rival = |url| {
            let request = request.clone();
            scope.spawn(move || ask(url, "POST /v1/sessions", key, "", &request).1)
        };
        [&first.api, &second.api, &far.api].map(|url| rival(url.as_str())).map(|rival| rival.join().unwrap())
    });
    let codes: BTreeSet<_> = rivals.iter().map(|session| session["code"].as_str().unwrap()).collect();
    assert_eq!(codes.len(), 3);
    let heir = rivals.iter().find(|session| session["code"] == original["code"]).expect("one has the code");

    assert_eq!(remove(first, heir, &first.key).0, 204);
    for node in fleet.nodes() {
        assert_eq!(remove(node, heir, heir["lease"].as_str().unwrap()).1["code"], "closed");
        assert_ne!(register(node, Some(&original))["code"], original["code"]);
    }
}

fn drain(node: &Service) {
    let call = |request, body| ask(&node.operator, request, &node.operator_key, "", &body).1;
    assert_eq!(call("PUT /v1/ops/drain", json!({"seconds": 600}))["draining"], true);
    let is_done = || {
        let status = call("GET /v1/ops/drain", json!({}));
        ensure!(status["done"] == true, "{status}");
        Ok(())
    };
    until("all has moved", is_done).unwrap();
}

fn wrong_codes_count_at_every_node(fleet: &Fleet, game: &Match) {
    let guess = |node: &Service, code: &str| {
        let request = joining(json!({"code": code, "user_id": "guesser", "version": "none"}));
        ask(&node.api, "POST /v1/joins", &node.key, "", &request).0
    };
    for node in fleet.nodes().iter().cycle().take(GUESSES) {
        assert_eq!(guess(node, "22222222"), 404);
    }
    for node in fleet.nodes() {
        until("the right code is refused too", || {
            ensure!(guess(node, &game.code) == 429);
            Ok(())
        })
        .unwrap();
    }
}
