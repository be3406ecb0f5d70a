//! The operator's timeline names why a join failed.

use std::net::UdpSocket;

use muster_load::service::Service;
use muster_sdk::{
    Decision, Event, HostOptions, JoinOptions, Mapping, Outcome, Path, SessionId, SharedSocket,
};
use muster_shared::http::operator::{Cause, Timeline, TimelinePage};

use crate::{
    raw,
    rig::{self, Host, Player},
};

fn service() -> Service {
    rig::options()
        .set("[api]", "attempt_seconds = 10")
        .set("[api]", "presence_seconds = 600")
        .start()
        .unwrap()
}

/// Waits until the timeline of the session's one attempt gives `cause`, and is `complete`.
#[track_caller]
fn timeline(
    service: &Service,
    session: SessionId,
    cause: Cause,
    complete: fn(&Timeline) -> bool,
) -> Timeline {
    let get = |path: String| raw::send(&service.operator, &format!("GET {path}"), &service.operator_key, "");
    let mut last = None;
    rig::until("the timeline names the cause", || {
        let page: TimelinePage =
            serde_json::from_str(&get(format!("/v1/ops/joins?session={session}"))).unwrap();
        let found: Timeline =
            serde_json::from_str(&get(format!("/v1/ops/joins/{}", page.joins.first()?.id))).unwrap();
        if last.replace(found.cause) != Some(found.cause) {
            eprintln!("so far: {}", found.explanation);
        }
        Some(found).filter(|found| found.cause == cause && complete(found))
    })
}

/// Plays until the first event, behind a firewall that passes only what is to or from the `open` ports.
fn behind_firewall(socket: &UdpSocket, mut game: SharedSocket, open: impl Fn(u16) -> bool) -> Outcome {
    let event = rig::until("the join ends", || {
        let mut buffer = [0; 1500];
        while let Ok((length, from)) = socket.recv_from(&mut buffer) {
            if open(from.port()) {
                game.receive(from, &buffer[..length]);
            }
        }
        for transmit in std::iter::from_fn(|| game.poll_transmit()).filter(|one| open(one.to.port())) {
            socket.send_to(&transmit.bytes, transmit.to).unwrap();
        }
        game.poll_event()
    });
    let Event::Failed(error) = event else { panic!("expected a failure, got {event:?}") };
    error.outcome()
}

fn join_behind_firewall(service: &Service, host: &Host, open: impl Fn(u16) -> bool) -> Outcome {
    let socket = rig::own_socket();
    let game = rig::guest(service).join_shared(socket.local_addr().unwrap(), JoinOptions::code(&host.code));
    behind_firewall(&socket, game, open)
}

fn both_reported(timeline: &Timeline) -> bool {
    timeline.host.reported.is_some() && timeline.client.reported.is_some()
}

fn silent_host(service: &Service) {
    let session = raw::Host::listed(service).registration.id;
    let join = Player::join(&rig::guest(service), JoinOptions::session(session));
    assert!(matches!(join.err(), Some(Outcome::HostUnreachable | Outcome::TimedOut)));
    assert_eq!(timeline(service, session, Cause::HostSilent, |_| true).host.network, None);
}

fn blocked_client(service: &Service, host: &Host) {
    assert_eq!(join_behind_firewall(service, host, |_| false), Outcome::MediatorUnreachable);
    assert_eq!(timeline(service, host.session, Cause::ClientUdpMissing, |_| true).client.network, None);
}

fn no_path(service: &Service, host: &Host) {
    let blocked = host.game.local_address().port();
    assert_eq!(join_behind_firewall(service, host, |port| port != blocked), Outcome::NoPath);
    let found = timeline(service, host.session, Cause::NoPath, both_reported);
    assert_eq!((found.host.nat, found.client.nat, found.path), (Mapping::None, Mapping::None, None));
}

fn rejection(service: &Service) {
    let host = Host::new(&rig::publisher(service), HostOptions::new("picky"), |_| Decision::Reject);
    assert_eq!(host.join(&rig::guest(service)).err(), Some(Outcome::HostRejected));
    let found = timeline(service, host.session, Cause::HostRejected, both_reported);
    assert_eq!(found.outcome, Some(Outcome::HostRejected));
}

fn success(service: &Service) {
    let host = Host::open(&rig::publisher(service));
    let _player = host.join(&rig::guest(service)).unwrap();
    let found = timeline(service, host.session, Cause::Connected, both_reported);
    assert_eq!((found.host.nat, found.client.nat), (Mapping::None, Mapping::None));
    assert!(matches!(found.path, Some(Path::Lan | Path::Direct)));
}

#[test]
fn each_way_that_a_join_ends_is_named() {
    let open = |service: &Service| Host::open(&rig::publisher(service));
    std::thread::scope(|scope| {
        // The raw host counts presences to know its own, so it has a service to itself.
        scope.spawn(|| silent_host(&service()));
        let service = service();
        std::thread::scope(|scope| {
            scope.spawn(|| blocked_client(&service, &open(&service)));
            scope.spawn(|| no_path(&service, &open(&service)));
            rejection(&service);
            success(&service);
        });
    });
}
