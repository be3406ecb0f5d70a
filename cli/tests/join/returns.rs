//! A player comes back while the host still holds their old connection.

use muster_sdk::{Client, Decision, Event, HostOptions, JoinOptions, Outcome, SharedSocket};

use crate::rig::{self, Host};

fn host_with_seats(publisher: &Client, seats: u16) -> Host {
    let mut options = HostOptions::new("small");
    options.capacity = Some(seats);
    Host::new(publisher, options, |_| Decision::Admit)
}

/// Joins, and then hears and sends nothing more.
fn join_and_hang(client: &Client, host: &Host) -> SharedSocket {
    let socket = rig::own_socket();
    let mut game = client.join_shared(socket.local_addr().unwrap(), JoinOptions::code(&host.code));
    rig::eventually("the host has the player", || {
        rig::frame(&socket, &mut game, true);
        matches!(host.game.try_event(), Some(Event::Connected { .. }))
    });
    rig::eventually("the player is listed", || rig::listings(client)[0].players == 1);
    game
}

#[test]
fn a_player_replaces_their_own_dead_connection_even_in_a_full_match() {
    let service = rig::service();
    for seats in [1, 2] {
        let (host, (player, _)) =
            (host_with_seats(&rig::publisher(&service), seats), rig::player(&service, "ada"));
        let _dead = join_and_hang(&player, &host);
        if seats == 1 {
            assert_eq!(host.join(&rig::guest(&service)).err(), Some(Outcome::Full));
        }
        let back = host.join(&rig::player(&service, "ada").0).unwrap();
        assert_eq!(rig::disconnected(&host.game), Outcome::Replaced);
        back.exchange(&host, b"back again");
        rig::eventually("one seat is taken", || rig::listings(&player)[0].free == seats - 1);
    }
}

#[test]
fn a_live_connection_keeps_its_seat() {
    let service = rig::service();
    let (host, player) = (host_with_seats(&rig::publisher(&service), 1), rig::guest(&service));
    let first = host.join(&player).unwrap();
    rig::eventually("the player is listed", || rig::listings(&player)[0].players == 1);
    assert_eq!(host.join(&player).err(), Some(Outcome::Full));
    first.exchange(&host, b"still here");
}

#[test]
fn a_player_who_left_cannot_take_a_reserved_seat() {
    let service = rig::service();
    let (host, player) = (host_with_seats(&rig::publisher(&service), 2), rig::guest(&service));
    let first = host.join(&player).unwrap();
    rig::eventually("the player is listed", || rig::listings(&player)[0].players == 1);
    drop(first);
    rig::eventually("the seat is free", || rig::listings(&player)[0].free == 2);
    let mut party = JoinOptions::code(&host.code);
    party.seats = 2;
    let _leader = rig::Player::join(&rig::guest(&service), party).unwrap();
    rig::eventually("the leader is listed", || rig::listings(&player)[0].players == 1);
    assert_eq!(host.join(&player).err(), Some(Outcome::Full));
}
