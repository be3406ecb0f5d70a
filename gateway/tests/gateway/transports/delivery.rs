//! What members get, how, and what happens to those who take nothing.

use bytes::Bytes;
use muster_shared::{
    Outcome, limits,
    room::{Delivery, FromClient, FromGateway, kind},
};

use super::{
    on_each_transport,
    player::{Heard, Player, Transport},
};
use crate::fixture::Rig;

on_each_transport!(
    positions_go_as_datagrams_unless_they_are_too_large,
    a_burst_arrives_whole_and_in_order_both_ways,
    a_stalled_reader_is_cut,
    a_proper_close_frees_the_seat,
    a_shutdown_is_announced,
);

fn game(body: Bytes) -> FromClient {
    FromClient::Game { kind: kind::FIRST_GAME, body }
}

fn message(envelope: FromGateway) -> Option<Bytes> {
    if let FromGateway::Message { body, .. } = envelope { Some(body) } else { None }
}

async fn positions_go_as_datagrams_unless_they_are_too_large(transport: Transport) {
    let mut rig = Rig::start().await;
    let (mut host, room) = rig.member("host", "arena").await;
    let (mut player, id) = Player::member(&mut rig, transport, room, "ann").await;

    player.send_bytes(FromClient::Position("here".into()).encode(), Delivery::BestEffort).await;
    let seen = host.until(|seen| matches!(seen, FromGateway::PeerPosition { .. }).then_some(seen)).await;
    assert_eq!(seen, FromGateway::PeerPosition { from: id, body: "here".into() });

    host.send(FromClient::Position(vec![1; 1000].into())).await;
    assert!(
        matches!(player.next().await, Heard::Datagram(FromGateway::PeerPosition { body, .. }) if body == vec![1; 1000])
    );
    host.send(FromClient::Position(vec![2; 3000].into())).await;
    assert!(
        matches!(player.next().await, Heard::Reliable(FromGateway::PeerPosition { body, .. }) if body == vec![2; 3000])
    );
}

async fn a_burst_arrives_whole_and_in_order_both_ways(transport: Transport) {
    let mut rig = Rig::start().await;
    let (mut host, room) = rig.member("host", "arena").await;
    let (mut player, _) = Player::member(&mut rig, transport, room, "ann").await;
    let length =
        |turn: usize| if turn.is_multiple_of(100) { limits::ROOM_PAYLOAD_BYTES } else { turn * 61 % 1500 };
    let burst: Vec<Bytes> =
        (0..700).map(|turn| (turn..turn + length(turn)).map(|at| at as u8).collect()).collect();

    for body in &burst {
        host.send(game(body.clone())).await;
    }
    for (turn, sent) in burst.iter().enumerate() {
        let heard = player.next().await;
        assert!(
            matches!(heard, Heard::Reliable(FromGateway::Message { body, .. }) if body == sent),
            "{turn}"
        );
    }

    for body in &burst {
        player.send(game(body.clone())).await;
    }
    let arrivals = async {
        for (turn, sent) in burst.iter().enumerate() {
            assert!(host.until(message).await == sent, "{turn}");
        }
    };
    player.during(arrivals).await;
}

async fn a_stalled_reader_is_cut(transport: Transport) {
    let mut rig = Rig::with(|setup| setup.config.rooms.outbox_bytes = 1 << 20).await;
    let (mut host, room) = rig.member("host", "arena").await;
    let (_stalled, id) = Player::member(&mut rig, transport, room, "ann").await;
    // More than the client's window, the transport's and the outbox together.
    for _ in 0..64 {
        host.send(game(vec![0; 60_000].into())).await;
    }
    let gone = |seen| match seen {
        FromGateway::PeerAway(participant) | FromGateway::PeerLeft { participant, .. } => Some(participant),
        _ => None,
    };
    assert_eq!(host.until(gone).await, id);
    crate::fixture::soon(async { while rig.api.metric("readers_cut_total", &[]).await == 0 {} }).await;
}

async fn a_proper_close_frees_the_seat(transport: Transport) {
    let mut rig = Rig::start().await;
    let (mut host, room) = rig.member("host", "arena").await;
    let (mut player, participant) = Player::member(&mut rig, transport, room, "ann").await;
    host.until(|seen| matches!(seen, FromGateway::PeerJoined { .. }).then_some(())).await;
    player.close();
    assert_eq!(host.next().await, Some(FromGateway::PeerLeft { participant, why: Outcome::Closed }));
}

async fn a_shutdown_is_announced(transport: Transport) {
    let mut rig = Rig::start().await;
    let (_host, room) = rig.member("host", "arena").await;
    let (mut player, _) = Player::member(&mut rig, transport, room, "ann").await;
    let announced = async {
        while !matches!(
            player.next().await,
            Heard::Reliable(FromGateway::Close { outcome: Outcome::Unavailable, .. })
        ) {}
    };
    tokio::join!(rig.gateway.shutdown(), announced);
}
