//! What is particular to ENet.

use muster_shared::{
    Outcome, Token,
    room::{AuthResult, Delivery, FromClient, FromGateway},
};

use super::{
    enet_client::EnetClient,
    player::{Heard, Player, Transport::Enet, enet_address, ticket},
};
use crate::fixture::{Rig, soon};

#[tokio::test]
async fn only_a_join_ticket_in_rudp_join_is_accepted() {
    let mut rig = Rig::start().await;
    let mut host = rig.connect().await;
    assert_eq!(host.authenticate("mp1.host").await, AuthResult::User("host".into()));
    host.send(FromClient::RoomCreate("arena".into())).await;
    let room = host
        .until(|seen| if let FromGateway::RoomJoined { room, .. } = seen { Some(room) } else { None })
        .await;
    let Some(FromGateway::Seat { reconnect: Some(reconnect), .. }) = host.next().await else {
        panic!("no seat")
    };
    let ticket = ticket(&mut rig, room, "ann").await;

    let in_join = ["mp1.host", "", reconnect.expose()].map(|token| Enet.greeting(token));
    let in_auth = ["mp1.host", &ticket].map(|token| FromClient::Auth(Token::new(token)));
    for greeting in in_join.into_iter().chain(in_auth) {
        let mut player = Player::connect(&rig, Enet).await;
        player.send(greeting).await;
        assert_eq!(player.next().await, Heard::Reliable(FromGateway::RudpJoinRefused));
        assert!(matches!(player.next().await, Heard::End(_)));
    }

    let mut player = Player::connect(&rig, Enet).await;
    player.send(Enet.greeting(&ticket)).await;
    assert!(
        matches!(player.next().await, Heard::Reliable(FromGateway::RudpJoinOk { room: got, .. }) if got == room)
    );
    assert!(matches!(player.next().await, Heard::Reliable(FromGateway::RoomJoined { .. })));
    assert!(matches!(player.next().await, Heard::Reliable(FromGateway::Seat { reconnect: None, .. })));
}

#[tokio::test]
async fn the_best_effort_channel_has_a_limit_of_its_own() {
    let mut rig = Rig::start().await;
    let (mut host, room) = rig.member("host", "arena").await;
    let (mut player, _) = Player::member(&mut rig, Enet, room, "ann").await;
    let position = |packet_bytes: usize| FromClient::Position(vec![0; packet_bytes - 2].into()).encode();
    player.send_bytes(position(1152), Delivery::BestEffort).await;
    host.until(|seen| matches!(seen, FromGateway::PeerPosition { .. }).then_some(())).await;
    player.send_bytes(position(1153), Delivery::BestEffort).await;
    player.is_closed_as(Outcome::TooLarge).await;
}

#[tokio::test]
async fn a_player_who_restarts_on_the_same_port_gets_their_seat_back() {
    let mut rig = Rig::start().await;
    let (mut host, room) = rig.member("host", "arena").await;
    let (Player::Enet(crashed), id) = Player::member(&mut rig, Enet, room, "ann").await else {
        unreachable!()
    };
    let mut player =
        Player::Enet(soon(EnetClient::connect_from(crashed.abandon(), enet_address(&rig))).await);
    assert_eq!(
        host.until(|seen| if let FromGateway::PeerAway(who) = seen { Some(who) } else { None }).await,
        id
    );
    assert_eq!(player.enter(&mut rig, room, "ann").await, id);
}

#[tokio::test]
async fn silent_connects_take_no_place_and_get_one_shorter_answer_each() {
    let mut rig = Rig::with(|setup| setup.config.connections.max = 2).await;
    let (_host, room) = rig.member("host", "arena").await;
    let silent = tokio::net::UdpSocket::bind("127.0.0.1:0").await.unwrap();
    silent.connect(enet_address(&rig)).await.unwrap();
    let mut answer = [0; 100];
    for attempt in 0..50 {
        let fields = [1392, 65536, 2, 0, 0, 5000, 2, 2, attempt, 0].map(u32::to_be_bytes).concat();
        let connect = [&[0x8f, 0xff, 0, 0, 0x82, 0xff, 0, 1, 0, 0, 0xff, 0xff], &fields[..]].concat();
        silent.send(&connect).await.unwrap();
        assert!(soon(silent.recv(&mut answer)).await.unwrap() < connect.len());
        assert_eq!(answer[44..48], attempt.to_be_bytes());
    }
    Player::member(&mut rig, Enet, room, "ann").await;
    assert!(silent.try_recv(&mut answer).is_err());
}

/// Forwards between one player and `gateway`, but loses the proof of address and each twelfth datagram.
async fn lossy_path(front: tokio::net::UdpSocket, gateway: std::net::SocketAddr) {
    let (mut buffer, mut player, mut proof_lost) = ([0; 1500], gateway, false);
    for turn in 1.. {
        let (length, from) = front.recv_from(&mut buffer).await.unwrap();
        let to = if from == gateway { player } else { gateway };
        player = if from == gateway { player } else { from };
        let is_proof = from != gateway && !proof_lost && buffer[..2] != [0x8f, 0xff];
        proof_lost |= is_proof;
        if !is_proof && turn % 12 != 0 {
            front.send_to(&buffer[..length], to).await.unwrap();
        }
    }
}

#[tokio::test]
async fn the_handshake_and_fragments_survive_loss() {
    let mut rig = Rig::start().await;
    let (mut host, room) = rig.member("host", "arena").await;
    let front = tokio::net::UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let address = front.local_addr().unwrap();
    tokio::spawn(lossy_path(front, enet_address(&rig)));
    let mut player = Player::Enet(soon(EnetClient::connect(address)).await);
    player.enter(&mut rig, room, "ann").await;

    let bodies = (0..20).map(|turn| bytes::Bytes::from_iter((turn..turn * 500).map(|at| at as u8)));
    for body in bodies.clone() {
        player.send(FromClient::Game { kind: 1024, body }).await;
    }
    for sent in bodies {
        let arrival =
            host.until(|seen| if let FromGateway::Message { body, .. } = seen { Some(body) } else { None });
        assert!(player.during(arrival).await == sent);
    }
}
