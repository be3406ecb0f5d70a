//! Each happening is noted once, as webhooks and timelines show.

use axum::Router;
use muster_api::new_webhook_secret;
use muster_shared::{
    Token,
    control::{Command, Event},
};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::mpsc, time::timeout};

use super::steps::{at, claim, join, patch, report, user};
use crate::service::{CLIENT_KEY, DEADLINE, Http, OPERATOR_KEY, Service, send};

struct Told(mpsc::UnboundedReceiver<String>);

impl Told {
    async fn start(lease_seconds: u64) -> (Service, Self) {
        let (listener, (tell, told)) =
            (TcpListener::bind("127.0.0.1:0").await.unwrap(), mpsc::unbounded_channel());
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let routes = Router::new().fallback(move |body: String| async move { tell.send(body).unwrap() });
        tokio::spawn(async { axum::serve(listener, routes).await });
        let service = Service::launch(|setup| {
            setup.config.lease_seconds = lease_seconds;
            setup.secrets.named.insert("hook".into(), new_webhook_secret());
            setup.tenants[0].webhooks =
                serde_json::from_value(json!([{"name": "all", "url": url, "secret": "hook"}])).unwrap();
        });
        (service.await, Self(told))
    }

    /// The next events are these, in any order: each a type, then its outcome or reason.
    async fn expect(&mut self, expected: &[&str]) {
        let mut left = expected.to_vec();
        while !left.is_empty() {
            let event: Value =
                serde_json::from_str(&timeout(DEADLINE, self.0.recv()).await.unwrap().unwrap()).unwrap();
            let words = [&event["type"], &event["data"]["outcome"], &event["data"]["reason"]];
            let told = words.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ");
            left.remove(
                left.iter()
                    .position(|wanted| *wanted == told)
                    .unwrap_or_else(|| panic!("{told} is not in {left:?}")),
            );
        }
    }
}

#[tokio::test]
async fn each_granted_attempt_and_each_session_ends_once_however_it_ends() {
    let (mut s, mut told) = Told::start(600).await;
    let (host, (eve, subject)) = (s.listed(json!({})).await, user(&s, "eve").await);
    join(&mut s, json!({"session": host.id, "version": "other"})).await.expect(409);
    let first = join(&mut s, json!({"session": host.id})).await.expect(201);
    for outcome in ["connected", "no_path"] {
        report(&s, &first["attempt"], &host.lease, outcome).await;
    }
    told.expect(&["session.created", "join.granted", "join.ended connected"]).await;

    let (offered, _) = s.join(&eve, json!({"session": host.id})).await;
    let in_flight = s.http.request("POST /v1/joins").bearer_auth(eve.expose());
    let in_flight =
        tokio::spawn(send(in_flight.json(&json!({"session": host.id, "client_key": CLIENT_KEY}))));
    let Command::OpenAttempt(opened) = s.mediator.command().await else { panic!("no attempt") };
    s.http.bare(&at("PUT", &host, &format!("/bans/{subject}")), &host.lease).await.expect(204);
    s.mediator.tell(Event::AttemptOpened(opened.attempt)).await;
    in_flight.await.unwrap().expect(403);
    report(&s, &json!(offered.meeting.attempt), &host.lease, "host_rejected").await;
    told.expect(&["join.granted", "join.ended banned", "join.granted", "join.ended banned"]).await;

    join(&mut s, json!({"session": host.id})).await.expect(201);
    let next = serde_json::from_value(claim(&s, &host, &s.key).await.expect(201)).unwrap();
    told.expect(&["join.granted", "join.ended replaced", "session.host_changed"]).await;

    s.report_presence(&next, 600).await;
    s.await_visibility(&next, 200).await;
    patch(&s, &next, json!({"name": "Nuke"})).await;
    join(&mut s, json!({"match": {}})).await.expect(201);
    s.http.bare(&at("DELETE", &host, ""), &s.key).await.expect(204);
    told.expect(&["join.granted", "join.ended closed", "session.ended removed"]).await;
}

#[tokio::test]
async fn a_lapse_is_noted() {
    let (mut s, mut told) = Told::start(2).await;
    s.register(json!({})).await;
    told.expect(&["session.created", "session.ended lapsed"]).await;
}

#[tokio::test]
async fn a_refusal_a_read_offer_and_a_report_that_decides_nothing_reach_the_timelines() {
    let mut s = Service::start().await;
    let (host, (ada, subject)) = (s.listed(json!({})).await, user(&s, "ada").await);
    let (operator, key) = (Http::new(s.api.operator_address(), [127, 0, 0, 1]), Token::new(OPERATOR_KEY));
    s.http.ask_to_join(&ada, json!({"session": host.id, "version": "other"})).await.expect(409);
    s.http.ask_to_join(&Token::new("nobody"), json!({"session": host.id})).await.expect(401);
    let recent = operator.bare("GET /v1/ops/joins", &key).await.expect(200);
    let [refused] = &recent["joins"].as_array().unwrap()[..] else { panic!("{recent}") };
    assert_eq!(
        json!([refused["outcome"], refused["session"], refused["subject"]]),
        json!(["incompatible", host.id, subject])
    );

    let (grant, opened) = s.join(&ada, json!({"session": host.id})).await;
    let events = async || {
        let timeline =
            operator.bare(&format!("GET /v1/ops/joins/{}", opened.attempt), &key).await.expect(200);
        timeline["steps"].as_array().unwrap().iter().map(|step| step["event"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(events().await, ["granted"]);
    s.http.bare(&at("GET", &host, "/events"), &host.lease).await.expect(200);
    report(&s, &json!(opened.attempt), &grant.report_token, "connected").await;
    assert_eq!(events().await, ["granted", "offer_read", "reported"]);
}
