//! What a room's WebSocket refuses, and that a refusal harms nobody else.

use std::{
    fs,
    io::{Read, Write},
    thread,
    time::{Duration, Instant},
};

use muster_load::service::{Player, Service};
use muster_shared::{
    Outcome, Token,
    limits::HANDSHAKE,
    room::{AuthResult, FromClient, FromGateway},
};
use serde_json::json;
use tokio_tungstenite::tungstenite::Message;

use crate::{
    calls::{browses, edit, http, manage},
    rig::{self, eventually, text},
};

fn token(service: &Service, user: &str) -> String {
    text(
        &http(&service.api, "POST /v1/tokens", &service.key, &json!({"user_id": user}).to_string()).1["token"],
    )
}

/// Every byte that the gateway sends after `envelope`, to the end of the connection.
fn answer_to(url: &str, envelope: FromClient) -> Vec<u8> {
    let (mut player, mut bytes) = (Player::connect(url).unwrap(), Vec::new());
    player.send(envelope).unwrap();
    player.socket.get_mut().read_to_end(&mut bytes).unwrap();
    bytes
}

/// The frames of `AUTH_RESULT 2` with this reason, and of the close that follows.
fn refusal(reason: u8, code: u16, word: &str) -> Vec<u8> {
    let close = [&[0x88, 2 + word.len() as u8][..], &code.to_be_bytes(), word.as_bytes()].concat();
    [&[0x82, 8, 0, 0, 0, 4, 0, 6, 2, reason][..], &close].concat()
}

fn closed_as(player: &mut Player) -> Outcome {
    let outcome =
        player.until(
            |envelope| if let FromGateway::Close { outcome, .. } = envelope { Some(outcome) } else { None },
        );
    assert_eq!(player.receive().unwrap(), None);
    outcome.unwrap()
}

fn peak_bytes(service: &Service) -> usize {
    let status = fs::read_to_string(format!("/proc/{}/status", service.pids.gateway)).unwrap();
    status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<usize>().unwrap() << 10
}

#[test]
fn unknown_expired_and_revoked_tokens_get_the_same_bytes() {
    let service = rig::service();
    let [good, revoked] = ["ada", "bo"].map(|user| token(&service, user));
    let mut bo = Player::connect(&service.realtime).unwrap();
    assert_eq!(bo.authenticate(&revoked).unwrap(), AuthResult::User("bo".into()));
    let reconnect = bo.enter("arena").unwrap();
    assert_eq!(http(&service.api, "POST /v1/revocations", &service.key, r#"{"user_id":"bo"}"#).0 / 100, 2);
    assert_eq!(closed_as(&mut bo), Outcome::Revoked);

    edit(service.dir(), "\n[api]\n", "\n[api]\ntoken_seconds = 1\n");
    manage(service.dir(), "reload").unwrap();
    let expired = token(&service, "cy");
    eventually("the token expired", || !browses(&service.api, &expired));

    let expected = refusal(0, 1008, "unauthorized");
    let answer = |url: &str, token: &str| answer_to(url, FromClient::Auth(Token::new(token)));
    for token in
        ["what", "mp1.AAAA", "mj1.AAAA", "mc1.AAAA", &expired, &revoked, reconnect.expose(), &service.key]
    {
        assert_eq!(answer(&service.realtime, token), expected, "{token}");
    }
    assert_eq!(answer(&format!("{}/v1/rooms/no/such", service.websocket), &good), expected);
    assert_eq!(
        Player::connect(&service.realtime).unwrap().authenticate(&good).unwrap(),
        AuthResult::User("ada".into())
    );
}

#[test]
fn silence_and_a_message_out_of_order_are_refused() {
    let service = rig::service();
    let began = Instant::now();
    let (mut silent, mut bytes) = (Player::connect(&service.realtime).unwrap(), Vec::new());
    let mut admitted = Player::guest_in(&service.realtime, "arena").unwrap();
    assert_eq!(
        answer_to(&service.realtime, FromClient::RoomCreate("arena".into())),
        refusal(2, 1002, "invalid_request")
    );
    silent.socket.get_mut().read_to_end(&mut bytes).unwrap();
    assert_eq!(bytes, refusal(2, 1008, "timed_out"));
    assert!(began.elapsed() >= HANDSHAKE);

    admitted.send(FromClient::Auth(Token::new(""))).unwrap();
    let refused = admitted.until(|envelope| {
        if let FromGateway::RoomRefused { outcome, .. } = envelope { Some(outcome) } else { None }
    });
    assert_eq!(refused.unwrap(), Outcome::InvalidRequest);
}

#[test]
fn a_frame_over_the_limit_is_answered_without_being_held() {
    const MEBIBYTES: usize = 64;
    let service = rig::service();
    let mut player = Player::guest_in(&service.realtime, "arena").unwrap();
    let (before, stream) = (peak_bytes(&service), player.socket.get_mut());
    stream.write_all(&[&[0x82, 0xff][..], &(MEBIBYTES << 20).to_be_bytes(), &[0; 4]].concat()).unwrap();
    // The gateway stops reading when it likes.
    let _ = (0..MEBIBYTES).try_for_each(|_| stream.write_all(&vec![0; 1 << 20]));
    assert_eq!(closed_as(&mut player), Outcome::TooLarge);
    assert!(peak_bytes(&service) < before + (MEBIBYTES << 20) / 4);
}

#[test]
fn a_sixty_fifth_open_rpc_is_refused() {
    let script =
        "return { rpc = function(_, _, call) if call.method ~= 'wait' then call:answer('') end end }";
    let game = "[gateway.games.'demo/dev']\nscript = 'secrets/game.lua'\n";
    let service = rig::options().edit(|text| text + game).secret("game.lua", script).start().unwrap();
    let mut player = Player::guest_in(&service.realtime, "arena").unwrap();
    for id in 1..=65 {
        player
            .send(FromClient::RpcRequest { id, method: "wait".into(), payload: Vec::new().into() })
            .unwrap();
    }
    let answer = player.until(|envelope| {
        if let FromGateway::RpcResponse { id, result } = envelope { Some((id, result)) } else { None }
    });
    let (id, result) = answer.unwrap();
    assert_eq!(id, 65);
    assert!(result.unwrap_err().starts_with(b"rate_limited"));
}

#[test]
fn a_stalled_reader_is_cut_while_a_healthy_one_gets_every_message() {
    const BURST: u32 = 32;
    let service = rig::service();
    let [mut sender, mut healthy, mut stalled] =
        [(); 3].map(|()| Player::guest_in(&service.realtime, "arena").unwrap());
    let (mut sent, mut is_cut) = (0_u32, false);
    while !is_cut {
        assert!(sent < 20_000, "the stalled reader was never cut");
        let numbers = sent..sent + BURST;
        for number in numbers.clone() {
            let body = number.to_be_bytes().repeat(1024).into();
            sender.socket.write(Message::Binary(FromClient::Game { kind: 1024, body }.encode())).unwrap();
        }
        sender.socket.flush().unwrap();
        // Each burst must arrive whole before the next is sent, and so before the cut too.
        for number in numbers {
            let body = healthy.until(|envelope| match envelope {
                FromGateway::Message { body, .. } => Some(body),
                other => {
                    is_cut |= matches!(other, FromGateway::PeerAway(_) | FromGateway::PeerLeft { .. });
                    None
                }
            });
            assert_eq!(body.unwrap()[..4], number.to_be_bytes());
        }
        sent += BURST;
        thread::sleep(Duration::from_millis(100));
    }
    let heard = std::iter::from_fn(|| stalled.receive().ok()?).count();
    assert!(heard < sent as usize);
    sender.reach(&mut healthy).unwrap();
}

#[test]
fn a_player_replaces_their_own_dead_connection() {
    let service = rig::service();
    let token = token(&service, "ada");
    let enter = || {
        let mut player = Player::connect(&service.realtime).unwrap();
        player.authenticate(&token).unwrap();
        player.enter("arena").unwrap();
        player
    };
    let (mut ghost, mut other) = (enter(), Player::guest_in(&service.realtime, "arena").unwrap());
    other.reach(&mut enter()).unwrap();
    assert_eq!(closed_as(&mut ghost), Outcome::Replaced);
}
