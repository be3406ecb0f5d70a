//! What a restart keeps, and what it never brings back.

use std::fs;

use muster_load::service::{Player, Service};
use muster_sdk::{Outcome, rooms::RoomEvent};
use muster_shared::room::AuthResult;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::{
    bridged::Bridged,
    rig::{self, Member},
};

fn is_refused(service: &Service, credential: &str) -> bool {
    Player::connect(&service.realtime).unwrap().authenticate(credential).unwrap() == AuthResult::Failed
}

#[test]
fn no_restart_makes_a_spent_ticket_or_reconnect_token_work_again() {
    let service = rig::service();
    let lobby = rig::guest(&service);
    let ticket = lobby.ticket(&rig::named("arena")).unwrap();
    let enter = |credential: &str| {
        let mut player = Player::connect(&service.realtime).unwrap();
        assert_eq!(player.authenticate(credential).unwrap(), AuthResult::Guest);
        (player.take_seat().unwrap(), player)
    };
    let (spent, _) = enter(ticket.ticket.expose());
    let (unspent, _player) = enter(spent.expose());

    rig::crash(&service, "api", service.pids.api);
    rig::eventually("the new API knows the room", || {
        lobby
            .list(&Default::default())
            .is_ok_and(|page| page.rooms.iter().any(|room| room.info.id == ticket.room.id))
    });
    assert!([&ticket.ticket, &spent].iter().all(|token| is_refused(&service, token.expose())));

    rig::crash(&service, "gateway", service.pids.gateway);
    rig::until("the same player has a room of that name again", || lobby.ticket(&rig::named("arena")).ok());
    assert!([&ticket.ticket, &spent, &unspent].iter().all(|token| is_refused(&service, token.expose())));
}

#[test]
fn a_gateway_that_restarts_while_the_api_is_down_still_bridges() {
    let service = rig::service();
    let clients = [rig::as_studio(&service), rig::as_guest(&service)].map(|who| rig::client(&service, who));
    let mut pair = Bridged::pair(&clients[0], &clients[1]);
    // Stopped, it cannot come back by itself.
    let api = Pid::from_raw(service.pids.api.cast_signed());
    kill(api, Signal::SIGSTOP).unwrap();
    rig::crash(&service, "gateway", service.pids.gateway);
    pair.exchange(b"with no API");
    kill(api, Signal::SIGCONT).unwrap();
}

#[test]
fn sigterm_lets_a_room_play_until_the_deadline_or_a_second_signal() {
    let service = rig::options().set("[gateway]", "drain_seconds = 3600").start().unwrap();
    let join = || rig::guest(&service).join(&rig::named("arena"));
    let (ann, bob) = Member::pair(join(), join());
    let terminate = |pid: u32| kill(Pid::from_raw(pid.cast_signed()), Signal::SIGTERM).unwrap();
    terminate(service.pids.gateway);
    rig::eventually("it drains", || service.up.log().contains("draining for up to 3600 s"));
    assert_eq!(Member::of(join()).err(), Some(Outcome::Unavailable));
    ann.reaches(&bob);

    let file = service.dir().join("muster.toml");
    fs::write(&file, fs::read_to_string(&file).unwrap().replace("drain_seconds = 3600", "drain_seconds = 0"))
        .unwrap();
    terminate(service.pids.gateway);
    let successor = service.up.event("restarted").unwrap()["pid"].as_u64().unwrap();
    let cy = rig::until("the next gateway seats a player", || Member::of(join()).ok());
    terminate(successor as u32);
    let event = cy.next();
    assert!(
        matches!(&event, RoomEvent::Reconnecting(cause) if cause.outcome() == Outcome::Unavailable),
        "{event:?}"
    );
}
