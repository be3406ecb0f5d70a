//! A request with an `Idempotency-Key` is carried out once.

use muster_shared::{
    AttemptId, Token,
    control::{Command, Event},
};
use serde_json::{Value, json};

use super::socket::open;
use crate::service::{Answer, CLIENT_KEY, HOST_KEY, Http, Service, send, until};

const REPLAYED: &str = "idempotent-replayed";

async fn keyed(http: &Http, route: &str, credential: &Token, key: &str, body: &Value) -> Answer {
    send(http.request(route).bearer_auth(credential.expose()).header("idempotency-key", key).json(body)).await
}

fn registration(name: &str) -> Value {
    json!({"name": name, "host_key": HOST_KEY})
}

async fn asked_attempt(s: &mut Service) -> AttemptId {
    let Command::OpenAttempt(opened) = s.mediator.command().await else { panic!("no attempt") };
    opened.attempt
}

#[tokio::test]
pub(crate) async fn a_key_belongs_to_one_credential_and_one_request() {
    let s = Service::start().await;
    let (route, body) = ("POST /v1/sessions", registration("Dust"));
    let first = keyed(&s.http, route, &s.key, "k", &body).await;
    let again = keyed(&s.http, route, &s.key, "k", &body).await;
    assert_eq!(first.expect(201), again.expect(201));
    assert_eq!([&first, &again].map(|answer| answer.headers.contains_key(REPLAYED)), [false, true]);
    for (credential, key) in [(&s.key, "other"), (&s.other_key, "k")] {
        assert_ne!(
            keyed(&s.http, route, credential, key, &body).await.expect(201)["id"],
            first.expect(201)["id"]
        );
    }
    keyed(&s.http, route, &s.guest().await, "k", &body).await.refused(403, "forbidden", "");
    keyed(&s.http, route, &s.key, "k", &registration("Rust")).await.refused(
        409,
        "conflict",
        "another request",
    );
    keyed(&s.http, "POST /v1/joins", &s.key, "k", &body).await.refused(409, "conflict", "another request");
    for key in ["", "two words", &"k".repeat(256)] {
        keyed(&s.http, route, &s.key, key, &body).await.refused(400, "invalid_request", "Idempotency-Key");
    }
}

#[tokio::test]
pub(crate) async fn another_condition_makes_another_request() {
    let mut s = Service::start().await;
    let route = format!("POST /v1/sessions/{}/host", s.register(json!({})).await.id);
    let claim = |tag| {
        let request = s.http.request(&route).bearer_auth(s.key.expose()).header("idempotency-key", "k");
        send(request.header("if-match", tag).json(&json!({"host_key": HOST_KEY})))
    };
    claim("\"7\"").await.refused(412, "conflict", "revision 1");
    claim("\"1\"").await.refused(409, "conflict", "another request");
}

#[tokio::test]
pub(crate) async fn duplicates_get_the_answer_that_the_first_caller_did_not_wait_for() {
    let mut s = Service::start().await;
    let body = json!({"session": s.listed(json!({})).await.id, "client_key": CLIENT_KEY});
    let request = format!(
        "POST /v1/joins HTTP/1.1\r\nAuthorization: Bearer {}\r\nIdempotency-Key: k\r\nContent-Length: {}\r\n\r\n{body}",
        s.key.expose(),
        body.to_string().len(),
    );
    let first = open(s.api.public_address(), 1, &request).await;
    let attempt = asked_attempt(&mut s).await;
    drop(first);
    let duplicates = futures_util::future::join_all(
        [(); 4].map(|()| keyed(&s.http, "POST /v1/joins", &s.key, "k", &body)),
    );
    let acknowledge = async {
        // A round trip lets the API notice the hang-up, and the duplicates reach it.
        s.http.await_readiness(200).await;
        s.mediator.tell(Event::AttemptOpened(attempt)).await;
    };
    for answer in tokio::join!(duplicates, acknowledge).0 {
        assert_eq!(answer.expect(201)["attempt"], json!(attempt));
    }
}

#[tokio::test]
async fn a_server_error_is_not_remembered_nor_anything_for_ever() {
    let mut s = Service::with(|config| (config.max_sessions, config.idempotency.seconds) = (1, 3600)).await;
    let host = s.register(json!({})).await;
    let body = registration("Dust");
    keyed(&s.http, "POST /v1/sessions", &s.key, "k", &body).await.expect(503);
    s.http.bare(&format!("DELETE /v1/sessions/{}", host.id), &host.lease).await.expect(204);
    keyed(&s.http, "POST /v1/sessions", &s.key, "k", &body).await.expect(201);

    s.setup.config.idempotency.seconds = 1;
    s.api.reload(&s.setup).unwrap();
    until(async || keyed(&s.http, "POST /v1/sessions", &s.key, "k", &body).await.status == 503).await;
}

#[tokio::test]
async fn a_removed_publisher_key_gets_no_replay() {
    let mut s = Service::start().await;
    let body = registration("Dust");
    keyed(&s.http, "POST /v1/sessions", &s.key, "k", &body).await.expect(201);
    s.setup.tenants[0].publisher_keys.clear();
    s.api.reload(&s.setup).unwrap();
    keyed(&s.http, "POST /v1/sessions", &s.key, "k", &body).await.refused(401, "unauthorized", "");
}
