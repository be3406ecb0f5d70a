//! A part of the service dies, or the game stalls, and play goes on.

use std::{net::UdpSocket, thread::sleep, time::Duration};

use muster_sdk::{Decision, Event, HostOptions, JoinOptions, Outcome, SharedSocket};

use crate::rig::{self, Host, crash};

#[test]
fn a_host_relists_by_itself_after_the_api_crashes() {
    let service = rig::service();
    let (host, guest) = (Host::open(&rig::publisher(&service)), rig::guest(&service));
    let early = host.join(&guest).unwrap();
    crash(&service, "api", service.pids.api);

    rig::event(&host.game, |event| matches!(event, Event::Delisted(_)).then_some(()));
    let host = Host::once_listed(host.game);
    early.exchange(&host, b"never noticed");
    let late = host.join(&guest).unwrap();
    late.exchange(&host, b"found it again");
    rig::eventually("both players are listed", || rig::listings(&guest)[0].players == 2);
}

#[test]
fn joins_work_again_after_the_mediator_crashes() {
    let service = rig::options().set("[api]", "presence_seconds = 6").start().unwrap();
    let (host, guest) = (Host::open(&rig::publisher(&service)), rig::guest(&service));
    let early = host.join(&guest).unwrap();
    crash(&service, "mediator", service.pids.mediator);

    early.exchange(&host, b"never noticed");
    let late = rig::until("a join works", || match host.join(&guest) {
        Err(Outcome::Unavailable | Outcome::HostUnreachable) => None,
        other => Some(other.unwrap()),
    });
    late.exchange(&host, b"found it again");
}

#[test]
fn a_game_that_stalls_for_longer_than_its_lease_loses_nothing() {
    const SENT: u16 = 200;
    let options = rig::options().set("[api]", "lease_seconds = 3").set("[api]", "presence_seconds = 3");
    let service = options.start().unwrap();
    let (host, guest) = (Host::open(&rig::publisher(&service)), rig::guest(&service));

    // The host's game calls nothing from here until it has all to catch up on.
    let early = host.join(&guest).unwrap();
    for count in 0..SENT {
        early.game.send(early.host, &count.to_be_bytes()).unwrap();
        sleep(Duration::from_millis(17));
    }
    let _late = host.join(&guest).unwrap();

    let peer = rig::joined(&host.game).unwrap();
    for count in 0..SENT {
        assert_eq!(
            host.game.try_event(),
            Some(Event::Datagram { peer, bytes: count.to_be_bytes().to_vec() })
        );
    }
    assert!(rig::joined(&host.game).is_ok_and(|late| late != peer));
}

#[test]
fn a_game_on_its_own_socket_may_stall_before_its_first_frame() {
    let service = rig::service();
    let host = Host::open(&rig::publisher(&service));
    let (hosting, joining) = (rig::own_socket(), rig::own_socket());
    let options = HostOptions::new("late");
    let late_host =
        rig::publisher(&service).host_shared(hosting.local_addr().unwrap(), options, |_| Decision::Admit);
    let late_client =
        rig::guest(&service).join_shared(joining.local_addr().unwrap(), JoinOptions::code(&host.code));
    sleep(muster_shared::limits::HANDSHAKE + Duration::from_secs(1));

    let first_event = |socket: &UdpSocket, mut game: SharedSocket| {
        rig::until("there is an event", || rig::frame(socket, &mut game, true))
    };
    assert!(matches!(first_event(&hosting, late_host), Event::Listed { .. }));
    assert!(matches!(first_event(&joining, late_client), Event::Connected { .. }));
}
