//! `muster keys rotate`: its overlap, and what it does when it is disturbed.

use std::{fs, path::Path, time::Duration};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::{
    calls::{browses, http, initialised, manage, read},
    rig::{self, assert_says, text},
};

/// The `rotated` events.
fn rotate(dir: &Path, args: &str) -> Vec<Value> {
    let events = manage(dir, format!("keys rotate {args}").trim()).unwrap();
    events.into_iter().filter(|event| event["event"] == "rotated").collect()
}

#[test]
fn a_stopped_service_rotates_at_once_and_a_later_run_prunes_what_has_expired() {
    let dir = initialised();
    let [first, expired, foreign] = ["1a", "2b", "3c"].map(|byte| byte.repeat(32));
    let ring = format!(
        "\u{feff}# ours\r\n{first}, {foreign}\r\n{expired} # muster/1: until 2020-01-01T00:00:00Z\r\n"
    );
    fs::write(dir.path().join("secrets/token-key"), ring).unwrap();
    let seed = read(dir.path(), "secrets/ticket-seed");

    let once = rotate(dir.path(), "token");
    let ring = read(dir.path(), "secrets/token-key");
    assert_says(
        &ring,
        &["\u{feff}# ours\r\n", &format!("{first} # muster/1: until 2"), &format!("{foreign}\r\n")],
    );
    assert!(!ring.contains(&expired));
    assert_eq!(read(dir.path(), "secrets/ticket-seed"), seed);

    let twice = rotate(dir.path(), "");
    assert_eq!(twice.len(), 3);
    assert_eq!(twice[1]["accepted"], json!([once[0]["id"], once[0]["accepted"][0], once[0]["accepted"][1]]));
}

#[test]
fn shared_keys_are_accepted_in_one_step_and_used_only_in_the_next() {
    let dir = initialised();
    let config = read(dir.path(), "muster.toml") + "\n[api.fleet]\nstore = \"redis://127.0.0.1:6379\"\n";
    fs::write(dir.path().join("muster.toml"), config).unwrap();
    let before = read(dir.path(), "secrets/token-key");
    assert_says(&manage(dir.path(), "keys rotate").unwrap_err(), &["fleet", "--step accept"]);
    assert_says(&manage(dir.path(), "keys rotate token --step use").unwrap_err(), &["no new token key"]);
    assert_eq!(read(dir.path(), "secrets/token-key"), before);

    let accept = || manage(dir.path(), "keys rotate token --step accept").unwrap().pop().unwrap();
    let accepted = accept();
    assert!(read(dir.path(), "secrets/token-key").starts_with(&before));
    assert_eq!(accept(), accepted);
    let used = &rotate(dir.path(), "token --step use")[0];
    assert_eq!([&used["id"], &used["accepted"]], [&accepted["accepted"][0], &json!([accepted["id"]])]);
}

#[test]
fn an_interrupted_rotation_is_finished_with_the_same_key_and_two_never_overlap() {
    let service = rig::options().set("[api]", "lease_seconds = 3600").start().unwrap();
    let published = || http(&service.api, "GET /v1/keys", "", "").1["keys"].clone();
    let old = published()[0]["id"].clone();
    let mut first =
        service.spawn(&["keys", "rotate", "ticket", "--dir", service.dir().to_str().unwrap()]).unwrap();
    first.event("waiting").unwrap();
    let announced = published();
    assert_eq!(announced[0]["id"], old);
    assert_says(&manage(service.dir(), "keys rotate").unwrap_err(), &["another rotation"]);
    first.signal(Signal::SIGKILL).unwrap();
    first.wait().unwrap();

    let mut service = service;
    service.up.stop().unwrap();
    let rotated = rotate(service.dir(), "ticket");
    assert_eq!([&rotated[0]["id"], &rotated[0]["accepted"]], [&announced[1]["id"], &json!([old])]);
}

#[test]
fn a_rotation_that_stopped_after_the_promotion_adds_no_further_key() {
    let dir = initialised();
    let [new, old] = ["1a", "2b"].map(|byte| byte.repeat(32));
    fs::write(dir.path().join("secrets/grant-key"), format!("{new}\n{old} # muster/1: replaced\n")).unwrap();
    rotate(dir.path(), "grant");
    let ring = read(dir.path(), "secrets/grant-key");
    assert!(
        ring.starts_with(&format!("{new}\n{old} # muster/1: until ")) && ring.lines().count() == 2,
        "{ring}"
    );
}

#[test]
fn old_tokens_and_a_relayed_match_outlive_rotations_and_a_mediator_restart() {
    let (service, server, client) = (rig::service(), rig::socket(), rig::socket());
    let token =
        || text(&http(&service.api, "POST /v1/tokens", &service.key, r#"{"user_id":"ann"}"#).1["token"]);
    let (_host, code) = rig::host(&service, server.local_addr().unwrap(), &["--relay", "always"]);
    let (_guest, tunnel) = rig::join(&service, &code);
    server.set_read_timeout(Some(Duration::from_millis(50))).unwrap();
    let cross = |word: &[u8]| {
        rig::eventually("a datagram crossed", || {
            client.send_to(word, tunnel).unwrap();
            let mut buffer = [0; 16];
            server.recv(&mut buffer).is_ok_and(|length| buffer[..length] == *word)
        });
    };
    cross(b"before");

    let mut tokens = vec![token()];
    for _ in 0..2 {
        rotate(service.dir(), "token grant");
        tokens.push(token());
    }
    rig::signal(service.pids.mediator, Signal::SIGKILL);
    service.up.event("restarted").unwrap();
    cross(b"after");
    assert!(tokens.iter().all(|token| browses(&service.api, token)));

    let current = read(service.dir(), "secrets/token-key").lines().next().unwrap().to_owned();
    fs::write(service.dir().join("secrets/token-key"), current).unwrap();
    manage(service.dir(), "reload").unwrap();
    assert_eq!(
        tokens.iter().map(|token| browses(&service.api, token)).collect::<Vec<_>>(),
        [false, false, true]
    );
}
