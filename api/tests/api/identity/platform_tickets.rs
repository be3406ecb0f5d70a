//! Platform tickets, against a studio's verifier.

use muster_api::new_webhook_secret;
use muster_shared::Token;
use serde_json::{Value, json};

use super::{add_secret, studio::Studio, table};
use crate::{
    rooms::client::Client,
    service::{Service, merged},
};

async fn asking(studio: &Studio, extra: Value) -> (Service, Token) {
    let secret = new_webhook_secret();
    let launch = Service::launch(|setup| {
        add_secret(setup, "verifier", secret.expose());
        let base =
            json!({"url": studio.url, "secret": "verifier", "platforms": ["steam"], "timeout_seconds": 30});
        setup.tenants[0].verifier = Some(table(base, extra));
    });
    (launch.await.without_mediator().await, secret)
}

fn ticket() -> Value {
    json!({"platform": " Steam", "ticket": "14000000ab"})
}

#[tokio::test]
async fn the_lobby_takes_a_ticket_and_hides_a_suspension() {
    let studio = Studio::answering(200, json!({"user_id": "ada"})).await;
    let (s, _) = asking(&studio, json!({})).await;
    let auth = merged(json!({"tenant": "demo/dev"}), ticket());
    assert_eq!(Client::login(&s, auth.clone()).await.1["user_id"], "ada");
    s.http.call("POST /v1/revocations", &s.key, json!({"user_id": "ada", "seconds": 600})).await.expect(200);
    assert_eq!(Client::login(&s, auth).await.1, Client::login(&s, json!({"token": "nobody"})).await.1);
}

#[tokio::test]
async fn the_verifier_is_sent_a_signed_ticket_and_names_the_user() {
    let studio = Studio::answering(200, json!({"user_id": "ada", "level": 3})).await;
    let (s, secret) = asking(&studio, json!({})).await;
    let issued = s.exchange(ticket()).await.expect(200);
    assert_eq!(issued["subject"], s.vouch_for("ada").await.expect(200)["subject"]);
    let request = studio.request(0).await;
    assert!(request.is_signed_with(&secret));
    assert_eq!(request.json()["type"], "ticket.verify");
    assert_eq!(
        request.json()["data"],
        json!({"tenant": "demo/dev", "platform": "steam", "ticket": "14000000ab"})
    );

    s.http.call("POST /v1/revocations", &s.key, json!({"user_id": "ada", "seconds": 600})).await.expect(200);
    s.exchange(ticket()).await.refused(403, "revoked", "suspended");
}

#[tokio::test]
async fn a_bad_ticket_is_401_and_a_broken_verifier_503() {
    let ada = json!({"user_id": "ada"});
    let studio = Studio::answering(403, &ada).await;
    let (s, _) = asking(&studio, json!({})).await;
    s.assert_denied(vec![
        ("ticket_rejected", ticket()),
        ("ticket_platform", merged(ticket(), json!({"platform": "epic"}))),
        ("ticket_platform", merged(ticket(), json!({"tenant": "other/dev"}))),
    ])
    .await;
    s.exchange(json!({"platform": "steam"})).await.refused(400, "invalid_request", "`ticket`");
    assert_eq!(studio.count(), 1);

    let huge = json!({"user_id": "ada", "padding": "x".repeat(16 * 1024)});
    let bodies = [json!({}), json!({"user_id": " "}), json!({"user_id": 7}), json!(["ada"]), huge];
    let statuses = [307, 401, 404, 500].map(|status| (status, ada.clone()));
    for (status, body) in bodies.map(|body| (200, body)).into_iter().chain(statuses) {
        studio.answer(status, body);
        s.exchange(ticket()).await.refused(503, "unavailable", "try again");
    }
    assert_eq!((studio.count(), s.series_sum("credentials_refused_total", "verifier_down").await), (10, 9));
}

#[tokio::test]
async fn a_silent_verifier_is_given_up_on() {
    let studio = Studio::silent().await;
    let (s, _) = asking(&studio, json!({"timeout_seconds": 1})).await;
    s.exchange(ticket()).await.refused(503, "unavailable", "try again");
}

#[tokio::test]
async fn only_so_many_tickets_are_verified_at_once() {
    let studio = Studio::silent().await;
    let (s, _) = asking(&studio, json!({"max_pending": 1})).await;
    let second = async {
        studio.request(0).await;
        s.exchange(ticket()).await.refused(503, "overloaded", "too many");
        studio.answer(200, json!({"user_id": "ada"}));
    };
    tokio::join!(s.exchange(ticket()), second).0.expect(200);
    s.exchange(ticket()).await.expect(200);
}
