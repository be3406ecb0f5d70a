//! A connection's first envelope, and its one answer.

use std::time::Duration;

use muster_shared::{Outcome, TenantId, Token, room::*};
use tokio::time::{Instant, sleep};

use super::{client::*, rig::*};
use crate::hub::wire::{Hangup, Transport};

fn refusal(result: AuthResult, why: Outcome) -> (Vec<FromGateway>, Outcome) {
    (vec![FromGateway::AuthResult(result)], why)
}

#[tokio::test(start_paused = true)]
async fn silence_ends_five_seconds_after_the_connection_began() {
    let (rig, began) = (Rig::new(), Instant::now());
    sleep(Duration::from_secs(3)).await;
    let mut client = Client::arrive(&rig.hub, Transport::Quic, None, began);
    client.send_as(&position(), Delivery::BestEffort);
    sleep(Duration::from_millis(1990)).await;
    assert_eq!(client.heard().await, []);
    sleep(Duration::from_millis(10)).await;
    assert_eq!(client.farewell().await, refusal(AuthResult::Protocol, Outcome::TimedOut));
}

#[tokio::test(start_paused = true)]
async fn anything_else_first_is_a_protocol_error() {
    let rig = Rig::new();
    let [early, large] = [(); 2].map(|()| rig.connect(Transport::WebSocket));
    early.send(open("a", 2));
    large.hang_up(Hangup::TooLarge);
    assert_eq!(early.farewell().await, refusal(AuthResult::Protocol, Outcome::InvalidRequest));
    assert_eq!(large.farewell().await, refusal(AuthResult::Protocol, Outcome::TooLarge));
}

#[tokio::test(start_paused = true)]
async fn every_bad_credential_gets_the_same_refusal() {
    let mut rig = Rig::new();
    for verdict in [None, Some((TenantId::of("other/dev"), person(1)))] {
        let client = rig.show(&Token::new("mp1.bad"));
        rig.judge(verdict).await;
        assert_eq!(client.farewell().await, failed());
    }
    let expired = rig.ticket(1, RoomId(1)).await.unwrap();
    sleep(TICKET_LIFE).await;
    let superseded = rig.ticket(1, RoomId(1)).await.unwrap();
    let revoked = rig.ticket(1, RoomId(1)).await.unwrap();
    let spent = rig.ticket(2, RoomId(1)).await.unwrap();
    let _seated = rig.show(&spent);
    rig.cut(1);
    let unknown = ["mj1.unknown", "mc1.unknown", &"x".repeat(9000)].map(Token::new);
    for token in [expired, superseded, revoked, spent].into_iter().chain(unknown) {
        assert_eq!(rig.show(&token).farewell().await, failed());
    }
}

#[tokio::test(start_paused = true)]
async fn guests_come_in_only_where_the_api_lets_them() {
    let mut rig = Rig::new();
    let mut welcome = rig.show(&Token::new(""));
    rig.judge(Some((tenant(), Person { user_id: None, ..person(1) }))).await;
    assert_eq!(welcome.heard().await, [FromGateway::AuthResult(AuthResult::Guest)]);
    assert_eq!(welcome.refused(FromClient::Auth(Token::new(""))).await, Outcome::InvalidRequest);
    let barred = rig.show(&Token::new(""));
    rig.judge(None).await;
    assert_eq!(barred.farewell().await, refusal(AuthResult::Required, Outcome::Unauthorized));
}

#[tokio::test(start_paused = true)]
async fn nothing_is_routed_before_acceptance() {
    let mut rig = Rig::new();
    for verdict in [None, Some((tenant(), person(1)))] {
        let mut client = rig.show(&Token::new("mp1.some"));
        assert_eq!(client.ask(open("a", 2)).await, []);
        assert_eq!(rig.metric("rooms"), 0);
        let accepted = verdict.is_some();
        rig.judge(verdict).await;
        assert_eq!(kinds(&client.heard().await).contains(&kind::ROOM_JOINED), accepted);
    }
}

#[tokio::test(start_paused = true)]
async fn a_cut_right_behind_the_verdict_ends_the_connection() {
    let mut rig = Rig::new();
    let client = rig.show(&Token::new("mp1.good"));
    client.send(open("a", 2));
    rig.judge(Some((tenant(), person(1)))).await;
    rig.cut(1);
    assert_eq!(client.farewell().await, failed());
    assert_eq!((rig.metric("rooms"), rig.metric("participants")), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn without_the_api_only_tickets_work() {
    let mut rig = Rig::new();
    let ticket = rig.ticket(1, RoomId(1)).await.unwrap();
    let unjudged = refusal(AuthResult::Failed, Outcome::Unavailable);
    let ignored = rig.show(&Token::new("mp1.good"));
    sleep(Duration::from_secs(5)).await;
    assert_eq!(ignored.farewell().await, unjudged);
    let pending = rig.show(&Token::new("mp1.good"));
    settle().await;
    rig.hub.link_down();
    assert_eq!(pending.farewell().await, unjudged);
    assert_eq!(rig.show(&Token::new("mp1.good")).farewell().await, unjudged);
    let mut seated = rig.show(&ticket);
    assert_eq!(
        kinds(&seated.heard().await),
        [kind::AUTH_RESULT, kind::ROOM_JOINED, kind::SEAT, kind::ROOM_LABEL]
    );
    rig.hub.link_up();
    assert_eq!(rig.seats().await, [(1, 1)]);
}

#[tokio::test(start_paused = true)]
async fn two_transports_racing_with_one_ticket_get_one_seat() {
    let mut rig = Rig::new();
    let ticket = rig.ticket(1, RoomId(1)).await.unwrap();
    let (mut first, mut second) = (rig.show(&ticket), rig.show_on_enet(&ticket));
    let heard = [first.heard().await, second.heard().await].concat();
    assert_eq!(kinds(&heard).iter().filter(|kind| **kind == kind::ROOM_JOINED).count(), 1);
    assert_eq!(rig.seats().await, [(1, 1)]);
}

#[tokio::test(start_paused = true)]
async fn a_ticket_is_good_only_for_its_tenant_and_its_room() {
    let mut rig = Rig::new();
    let [elsewhere] = rig.party(4).await;
    let ticket = rig.ticket(2, RoomId(1)).await.unwrap();
    let astray = Client::arrive(&rig.hub, Transport::Quic, Some(TenantId::of("other/dev")), Instant::now());
    astray.send(FromClient::Auth(ticket.clone()));
    assert_eq!(astray.farewell().await, failed());
    let mut client = rig.show(&ticket);
    client.heard().await;
    assert_eq!(client.room(), RoomId(1));
    assert_eq!(client.refused(FromClient::RoomJoin(elsewhere.room())).await, Outcome::Forbidden);
    assert_eq!(client.refused(open("party", 4)).await, Outcome::Forbidden);
}

#[tokio::test(start_paused = true)]
async fn enet_admits_by_ticket_alone_and_gets_no_token() {
    let mut rig = Rig::new();
    let [member] = rig.party(4).await;
    for token in [member.reconnect_token().unwrap(), Token::new("mp1.good")] {
        assert_eq!(rig.show_on_enet(&token).farewell().await.0, [FromGateway::RudpJoinRefused]);
    }
    let ticket = rig.ticket(2, member.room()).await.unwrap();
    let mut client = rig.show_on_enet(&ticket);
    assert_eq!(
        kinds(&client.heard().await),
        [kind::RUDP_JOIN_OK, kind::ROOM_JOINED, kind::SEAT, kind::ROOM_LABEL]
    );
    assert_eq!(client.reconnect_token(), None);
}
