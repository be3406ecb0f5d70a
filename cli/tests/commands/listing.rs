//! `muster host`, `sessions` and `join`: who is listed, who gets in, and how it ends.

use muster_load::service::{Process, Service};
use nix::sys::signal::Signal;

use crate::rig::{self, assert_says, complaint, muster, text};

fn names(service: &Service, args: &[&str]) -> Vec<String> {
    let mut sessions = service.spawn_guest(&[&["sessions"], args].concat()).unwrap();
    let lines = sessions.rest().unwrap();
    assert!(sessions.wait().unwrap().success(), "{}", sessions.log());
    let mut names: Vec<_> = lines.iter().map(|line| text(&line["name"])).collect();
    names.sort();
    names
}

/// The outcome with which a guest's join fails, and what it says.
fn refusal(service: &Service, args: &[&str]) -> (String, String) {
    let guest = service.spawn_guest(&[&["join", "--listen", "127.0.0.1:0"], args].concat()).unwrap();
    (text(&guest.event("failed").unwrap()["outcome"]), complaint(guest))
}

#[test]
fn sessions_follows_cursors_and_filters_by_version() {
    let (service, server) = (rig::service(), rig::socket());
    let list = |(name, version)| {
        rig::host(&service, server.local_addr().unwrap(), &["--name", name, "--game-version", version])
    };
    let _hosts = [("a", "1"), ("b", "2"), ("c", "1")].map(list);
    assert_eq!(names(&service, &["--page-size", "1"]), ["a", "b", "c"]);
    assert_eq!(names(&service, &["--game-version", "1"]), ["a", "c"]);
}

#[test]
fn a_host_that_stops_removes_its_listing_and_its_players_end_well() {
    let (service, server) = (rig::service(), rig::socket());
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let (mut host, code) = rig::host(&service, server.local_addr().unwrap(), &["--name", "brief"]);
        let (mut guest, _) = rig::join(&service, &code.to_lowercase());
        host.event("joined").unwrap();
        assert_eq!(names(&service, &[]), ["brief"]);

        host.signal(signal).unwrap();
        assert!(host.wait().unwrap().success());
        assert!(names(&service, &[]).is_empty());
        guest.event("closed").unwrap();
        assert!(guest.wait().unwrap().success());
        assert_eq!(refusal(&service, &[&code]).0, "not_found");
    }
}

#[test]
fn a_host_that_vanishes_fails_its_players() {
    let (service, server) = (rig::service(), rig::socket());
    let (host, code) = rig::host(&service, server.local_addr().unwrap(), &[]);
    let (guest, _) = rig::join(&service, &code);
    drop(host);
    assert_eq!(guest.event("failed").unwrap()["outcome"], "timed_out");
    assert_says(&complaint(guest), &["connection to the host was lost"]);
}

#[test]
fn a_full_match_refuses_until_a_player_leaves() {
    let (service, server) = (rig::service(), rig::socket());
    let (host, code) = rig::host(&service, server.local_addr().unwrap(), &["--capacity", "1"]);
    let (mut first, _) = rig::join(&service, &code);
    let joined = host.event("joined").unwrap();
    assert_eq!(refusal(&service, &[&code]).0, "full");

    assert!(first.stop().unwrap().success());
    let left = host.event("left").unwrap();
    assert_eq!((&left["peer"], text(&left["outcome"]).as_str()), (&joined["peer"], "closed"));
    rig::eventually("the seat was free again", || {
        let guest = service.spawn_guest(&["join", &code, "--listen", "127.0.0.1:0"]).unwrap();
        guest.line().unwrap().unwrap()["event"] == "connected"
    });
}

#[test]
fn another_version_is_refused_and_the_right_one_joins_by_session_id() {
    let (service, server) = (rig::service(), rig::socket());
    let (_host, code) = rig::host(&service, server.local_addr().unwrap(), &["--game-version", "2"]);
    let (outcome, said) = refusal(&service, &[&code, "--game-version", "1"]);
    assert_eq!(outcome, "incompatible");
    assert_says(&said, &["--game-version"]);

    let id = text(&service.spawn(&["sessions"]).unwrap().event("session").unwrap()["id"]);
    let guest = service.spawn(&["join", &id, "--game-version", "2", "--listen", "0"]).unwrap();
    guest.event("connected").unwrap();
}

#[test]
fn a_name_cannot_steer_the_terminal() {
    let (service, server) = (rig::service(), rig::socket());
    let _host = rig::host(&service, server.local_addr().unwrap(), &["--name", "Café \u{202e}evil"]);
    let output = muster(&["sessions", "--api", &service.api, "--tenant", &service.tenant]).output().unwrap();
    assert_says(&String::from_utf8(output.stdout).unwrap(), &["Café \\u{202e}evil"]);
}

#[test]
fn a_wrong_key_is_named_but_never_shown() {
    let service = rig::service();
    let sessions = Process::spawn(service.command(&["sessions"]).env("MUSTER_KEY", "mk1.hush")).unwrap();
    assert_eq!(sessions.event("failed").unwrap()["outcome"], "unauthorized");
    let said = complaint(sessions);
    let help = muster(&["join", "--help"]).env("MUSTER_KEY", "mk1.hush").output().unwrap().stdout;
    for text in [said, String::from_utf8(help).unwrap()] {
        assert!(text.contains("MUSTER_KEY") && !text.contains("hush"), "{text}");
    }
}

#[test]
fn missing_settings_and_a_busy_port_are_named() {
    let said = |args: &[&str]| complaint(Process::spawn(&mut muster(args)).unwrap());
    assert_says(&said(&["sessions"]), &["MUSTER_API", "credentials.env"]);
    let holder = rig::socket();
    let taken = holder.local_addr().unwrap().to_string();
    assert_says(&said(&["join", "CODE", "--listen", &taken]), &[&taken, "--listen"]);
}
