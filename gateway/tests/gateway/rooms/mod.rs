//! What only real sockets and threads can show of rooms. The hub's own tests hold the rest.

use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use muster_shared::{
    TenantId, Timestamp,
    gateway::{Command, Event, RequestId},
    room::{AuthResult, FromClient, FromGateway, Label, RoomId},
};
use ring::digest::{SHA256, digest};

use crate::fixture::{Rig, TENANT, person};

#[tokio::test(flavor = "multi_thread")]
async fn one_of_many_connections_racing_with_a_ticket_is_admitted() {
    let mut rig = Rig::start().await;
    for round in 1..=10 {
        let ticket = format!("mj1.{round}");
        rig.api.send(Command::Hold {
            request: RequestId(round),
            tenant: TenantId::of(TENANT),
            room: RoomId(1),
            open: Some((String::new(), Label::default())),
            person: person("ada"),
            ticket: digest(&SHA256, ticket.as_bytes()).as_ref().try_into().unwrap(),
            expires_at: Timestamp::from(SystemTime::now()) + Duration::from_secs(60),
        });
        rig.api
            .event(|event| if let Event::Held(_, held) = event { Some(held) } else { None })
            .await
            .unwrap();
        let mut racers = join_all((0..6).map(|_| rig.connect())).await;
        let mut results = join_all(racers.iter_mut().map(|racer| racer.authenticate(&ticket))).await;
        results.retain(|result| *result != AuthResult::Failed);
        assert_eq!(results, [AuthResult::User("ada".into())]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flood_cuts_the_stalled_reader_and_reaches_the_healthy_one_in_order() {
    let rig = Rig::start().await;
    let (mut sender, _) = rig.member("sender", "flood").await;
    let (_stalled, _) = rig.member("stalled", "flood").await;
    let (mut healthy, _) = rig.member("healthy", "flood").await;
    // Each wave fits an outbox, so that a busy machine cannot make the healthy reader look stalled.
    for _ in 0..10 {
        for kind in 1024..1064 {
            sender.send(FromClient::Game { kind, body: vec![0; 60_000].into() }).await;
        }
        for expected in 1024..1064 {
            let kind = |heard| if let FromGateway::Message { kind, .. } = heard { Some(kind) } else { None };
            assert_eq!(healthy.until(kind).await, expected);
        }
    }
    sender.until(|heard| matches!(heard, FromGateway::PeerAway(_)).then_some(())).await;
}
