//! What webhooks are sent, and what happens when they do not take it.

use muster_api::{WebhookConfig, new_webhook_secret};
use muster_shared::Token;
use serde_json::{Value, json};

use super::{add_secret, studio::Studio, table, token_in};
use crate::service::{HOST_KEY, Service};

fn webhook(name: &str, studio: &Studio, extra: Value) -> WebhookConfig {
    table(json!({"name": name, "url": studio.url, "secret": "hook"}), extra)
}

async fn telling(webhooks: Vec<WebhookConfig>) -> (Service, Token) {
    let secret = new_webhook_secret();
    let launch = Service::launch(|setup| {
        add_secret(setup, "hook", secret.expose());
        setup.tenants[0].webhooks = webhooks;
    });
    (launch.await, secret)
}

async fn open_session(s: &Service, key: &Token) -> Value {
    s.http.call("POST /v1/sessions", key, json!({"name": "Dust", "host_key": HOST_KEY})).await.expect(201)
}

#[tokio::test]
async fn a_sessions_life_arrives_signed_and_filtered() {
    let (all, some) = (Studio::answering(204, "").await, Studio::answering(200, "thanks").await);
    let filter = json!({"events": ["session.ended"]});
    let (mut s, secret) =
        telling(vec![webhook("all", &all, json!({})), webhook("some", &some, filter)]).await;
    let expect = async |studio: &Studio, index, kind: &str, data: Value| {
        let request = studio.request(index).await;
        let event = request.json();
        assert!(request.is_signed_with(&secret) && request.headers["content-type"] == "application/json");
        assert_eq!(event, json!({"type": kind, "timestamp": event["timestamp"], "data": data}));
        event["timestamp"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    };
    let (host, ada) = (s.listed(json!({})).await, s.vouch_for("ada").await);
    let (tenant, session, subject) = ("demo/dev", host.id, &ada.expect(200)["subject"]);
    expect(&all, 0, "session.created", json!({"tenant": tenant, "session": session})).await;

    let attempt = s.join(&token_in(&ada), json!({"session": session})).await.0.meeting.attempt;
    let granted =
        json!({"tenant": tenant, "session": session, "attempt": attempt, "subject": subject, "guest": false});
    expect(&all, 1, "join.granted", granted).await;

    let report = json!({"outcome": "connected", "path": "relay"});
    s.http.call(&format!("POST /v1/joins/{attempt}/outcome"), &host.lease, report).await.expect(204);
    let ended = json!({
        "tenant": tenant, "session": session, "attempt": attempt, "subject": subject,
        "outcome": "connected", "path": "relay", "late": false,
    });
    expect(&all, 2, "join.ended", ended).await;

    open_session(&s, &s.other_key).await;
    let moved = s
        .http
        .call(&format!("POST /v1/sessions/{session}/host"), &s.key, json!({"host_key": HOST_KEY}))
        .await;
    assert!((200..300).contains(&moved.status), "{}", moved.text);
    expect(&all, 3, "session.host_changed", json!({"tenant": tenant, "session": session})).await;

    let lease = Token::new(moved.expect(moved.status)["lease"].as_str().unwrap());
    s.http.bare(&format!("DELETE /v1/sessions/{session}"), &lease).await.expect(204);
    let removed = json!({"tenant": tenant, "session": session, "reason": "removed"});
    expect(&all, 4, "session.ended", removed.clone()).await;
    expect(&some, 0, "session.ended", removed).await;
}

#[tokio::test]
async fn a_failed_event_is_sent_again_under_its_id_and_follows_a_reload() {
    let (broken, mended) = (Studio::silent().await, Studio::answering(200, "").await);
    let (mut s, old) = telling(vec![webhook("stats", &broken, json!({}))]).await;
    open_session(&s, &s.key).await;
    let (first, new) = (broken.request(0).await, new_webhook_secret());
    s.change_setup(|setup| {
        add_secret(
            setup,
            "hook",
            &format!("\u{feff}# rotating\r\n{}\r\n{} # old\r\n", new.expose(), old.expose()),
        );
        setup.tenants[0].webhooks[0].url.clone_from(&mended.url);
    });
    broken.answer(500, "");
    let second = mended.request(0).await;
    assert_eq!((&second.headers["webhook-id"], &second.body), (&first.headers["webhook-id"], &first.body));
    assert!(second.is_signed_with(&old) && second.is_signed_with(&new) && !first.is_signed_with(&new));
    let s = s.without_mediator().await;
    s.await_series("webhook_delivered_total", "stats", 1).await;
    assert_eq!(s.series_sum("webhook_retried_total", "stats").await, 1);
}

#[tokio::test]
async fn tries_are_bounded_and_a_redirect_is_a_failure() {
    let (moved, gone) = (Studio::answering(307, "").await, Studio::answering(410, "").await);
    let webhooks = vec![webhook("moved", &moved, json!({"max_tries": 2})), webhook("gone", &gone, json!({}))];
    let (s, _) = telling(webhooks).await;
    open_session(&s, &s.key).await;
    let s = s.without_mediator().await;
    s.await_series("webhook_dropped_total", "undeliverable", 2).await;
    assert_eq!((moved.count(), gone.count(), s.series_sum("webhook_pending", "demo/dev").await), (2, 1, 0));
}

#[tokio::test]
async fn a_dead_endpoint_fills_only_its_own_queue_and_can_be_removed() {
    let (dead, live) = (Studio::silent().await, Studio::answering(200, "").await);
    let (mut s, _) = telling(vec![webhook("dead", &dead, json!({"max_pending": 2}))]).await;
    s.change_setup(|setup| setup.tenants[0].webhooks.push(webhook("live", &live, json!({}))));
    for _ in 0..5 {
        open_session(&s, &s.key).await;
    }
    let mut s = s.without_mediator().await;
    s.await_series("webhook_delivered_total", "live", 5).await;
    assert_eq!(s.series_sum("webhook_dropped_total", "queue_full").await, 3);
    assert_eq!(s.series_sum("webhook_pending", "dead").await, 2);
    s.change_setup(|setup| drop(setup.tenants[0].webhooks.remove(0)));
    s.await_series("webhook_pending", "dead", 0).await;
}
