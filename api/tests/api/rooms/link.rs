//! What the gateway is told, and how its questions are answered.

use muster_shared::{
    Outcome, RelayPolicy, TenantId, Token,
    gateway::{Addresses, Command, Event, RequestId},
    room::Person,
};
use serde_json::json;

use crate::{
    fake_gateway::{FakeGateway, WEBSOCKET},
    service::{Service, until},
};

async fn verdict(
    gateway: &mut FakeGateway,
    tenant: Option<&str>,
    token: &Token,
    source: [u8; 4],
) -> Option<(TenantId, Person)> {
    let (request, tenant) = (RequestId(rand::random()), tenant.map(TenantId::of));
    gateway.tell(&Event::Authenticate { request, tenant, token: token.clone(), source: source.into() });
    let pick = |command| match command {
        Command::Verdict { request: answered, admitted } if answered == request => Some(admitted),
        _ => None,
    };
    gateway.next(pick).await
}

fn serve(tenants: &[&str], draining: bool) -> Command {
    let tenants = tenants.iter().map(|&name| name.into()).collect();
    let mediators = vec![muster_shared::gateway::BridgeTarget::remote("127.0.0.1:9".parse().unwrap())];
    Command::Serve { tenants, mediators, draining }
}

fn whole_cut(tenant: &str) -> Command {
    Command::Cut { tenant: TenantId::of(tenant), subject: None, outcome: Outcome::Closed }
}

#[tokio::test]
async fn a_verdict_follows_the_rules_and_limits_of_http() {
    let (s, mut gateway) = Service::with_gateway(|setup| setup.config.rates.tokens_per_minute = 1).await;
    let (ada, mal, guest, source) =
        (s.token_of("ada").await, s.token_of("mal").await, Token::new(""), [192, 0, 2, 1]);
    s.revoke_user("mal").await;
    for named in [None, Some("demo/dev")] {
        let (tenant, person) = verdict(&mut gateway, named, &ada, source).await.unwrap();
        assert_eq!((tenant, person.user_id.as_deref()), (TenantId::of("demo/dev"), Some("ada")));
    }
    let refused = [
        (Some("other/dev"), &ada),
        (None, &mal),
        (None, &s.key),
        (Some("other/dev"), &guest),
        (None, &guest),
    ];
    for ((named, token), host) in refused.into_iter().zip(10..) {
        assert_eq!(verdict(&mut gateway, named, token, [192, 0, 2, host]).await, None, "{named:?}");
    }
    assert_eq!(verdict(&mut gateway, Some("demo/dev"), &guest, source).await.unwrap().1.user_id, None);
    assert_eq!(verdict(&mut gateway, Some("demo/dev"), &guest, source).await, None);
}

#[tokio::test]
async fn the_gateway_hears_of_reloads_and_drains() {
    let (mut s, mut gateway) = Service::with_gateway(|_| ()).await;
    assert_eq!(gateway.next(Some).await, serve(&["demo/dev", "other/dev"], false));
    s.setup.tenants.pop();
    s.api.reload(&s.setup).unwrap();
    gateway.expect(&serve(&["demo/dev"], false)).await;
    gateway.expect(&whole_cut("other/dev")).await;

    s.lose_mediator().await;
    let room = s.seat("ada", json!({"match": {}})).await.room.id;
    let status = s.operate("PUT /v1/ops/drain", json!({"seconds": 600})).await.expect(200);
    assert_eq!(status["rooms"], 1);
    gateway.expect(&serve(&["demo/dev"], true)).await;
    s.ask_for_seat("bob", json!({"match": {}})).await.refused(503, "unavailable", "draining");
    s.operate("PUT /v1/ops/drain", json!({"seconds": 0})).await.expect(200);
    gateway.expect(&whole_cut("demo/dev")).await;
    let done = async || s.operate("GET /v1/ops/drain", json!({})).await.expect(200)["done"] == true;
    assert!(!done().await);
    gateway.tell(&Event::RoomGone(TenantId::of("demo/dev"), room));
    until(done).await;
    s.operate("DELETE /v1/ops/drain", json!({})).await.expect(200);
    gateway.expect(&serve(&["demo/dev"], false)).await;
}

#[tokio::test]
async fn a_cut_is_repeated_only_until_the_gateway_has_read_it() {
    let (mut s, gateway) = Service::with_gateway(|_| ()).await;
    s.lose_mediator().await;
    let metrics = async || s.operate("GET /metrics", json!({})).await.text;
    let subject = s.seat("mal", json!({"match": {}})).await.subject;
    s.revoke_user("eve").await;
    let text = metrics().await;
    assert!(
        text.contains("muster_api_gateway_up 1\n") && text.contains("muster_gateway_rooms 1\n"),
        "{text}"
    );
    // The first answer may have been to a question from before the cut.
    metrics().await;
    drop(gateway);
    s.await_gateway(503).await;
    assert!(metrics().await.contains("muster_api_gateway_up 0\n"));
    s.ask_for_seat("ada", json!({"match": {}})).await.refused(503, "unavailable", "gateway");
    s.revoke_user("mal").await;

    let mut gateway = FakeGateway::start(&s).await;
    assert!(s.rooms("").await.is_empty());
    s.seat("ada", json!({"match": {}})).await;
    let next = |command| matches!(command, Command::Cut { .. } | Command::Hold { .. }).then_some(command);
    let cut =
        Command::Cut { tenant: TenantId::of("demo/dev"), subject: Some(subject), outcome: Outcome::Revoked };
    assert_eq!(gateway.next(next).await, cut);
    assert!(matches!(gateway.next(next).await, Command::Hold { .. }));
}

#[tokio::test]
async fn peers_learn_of_the_bridge_unless_the_relay_is_off() {
    let (mut s, gateway) =
        Service::with_gateway(|setup| setup.tenants[0].relay = RelayPolicy::Fallback).await;
    assert!(s.register(json!({"relay": "never"})).await.renewal.mediator.bridges.is_empty());
    let (host, guest) = (s.listed(json!({})).await, s.guest().await);
    let (grant, _) = s.join(&guest, json!({"session": host.id})).await;
    for mediator in [&host.renewal.mediator, &grant.meeting.mediator] {
        assert_eq!(mediator.bridges, [format!("{WEBSOCKET}/v1/bridge")]);
    }
    gateway.tell(&Event::Moved(Addresses {
        websocket: "wss://moved.example.com".into(),
        ..Addresses::default()
    }));
    let renew = format!("POST /v1/sessions/{}/renew", host.id);
    let bridge =
        async || s.http.bare(&renew, &host.lease).await.expect(200)["mediator"]["bridges"][0].clone();
    until(async || bridge().await == "wss://moved.example.com/v1/bridge").await;
}
