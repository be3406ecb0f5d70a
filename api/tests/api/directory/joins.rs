//! Who gets an attempt, what each party is told, and how it ends.

use muster_shared::{
    Outcome, Token,
    control::{Command, Event},
    http::{HostEvent, HostEvents, JoinGrant},
    ticket::Audience,
};
use serde_json::{Value, json};

use crate::service::{CLIENT_KEY, HOST_KEY, Http, Service, send, until};

async fn report(s: &Service, grant: &JoinGrant, by: &Token, body: Value) {
    s.http.call(&format!("POST /v1/joins/{}/outcome", grant.meeting.attempt), by, body).await.expect(204);
}

async fn status(s: &Service, grant: &JoinGrant) -> Value {
    s.http.bare(&format!("GET /v1/joins/{}", grant.meeting.attempt), &grant.report_token).await.expect(200)
}

#[tokio::test]
pub(crate) async fn each_party_gets_its_own_half_and_the_ticket_verifies() {
    let mut s = Service::start().await;
    let host = s.listed(json!({})).await;
    let typed = format!(" {}-{} ", host.code[..4].to_lowercase(), &host.code[4..]);
    let (grant, opened) = s.join(&s.key.clone(), json!({"code": typed, "user_id": "ada"})).await;
    let poll = s.http.bare(&format!("GET /v1/sessions/{}/events?after=1", host.id), &host.lease).await;
    let HostEvents { events, .. } = serde_json::from_value(poll.expect(200)).unwrap();
    let [HostEvent::Attempt(offer)] = &events[..] else { panic!("{events:?}") };

    assert_eq!((&grant.meeting.capability, grant.meeting.peer_key), (&opened.client, HOST_KEY));
    assert_eq!((&offer.meeting.capability, offer.meeting.peer_key), (&opened.host, CLIENT_KEY));
    assert_eq!(offer.meeting.link_secret, grant.meeting.link_secret);
    assert_eq!(
        [opened.attempt.shard(), opened.host.id.shard(), opened.client.id.shard()],
        [host.presence.id.shard(); 3]
    );
    assert_eq!((opened.epoch, opened.presence), (s.mediator.epoch, host.presence.id));

    assert_eq!(send(s.http.request("GET /v1/keys")).await.expect(200)["keys"], json!(host.renewal.keys));
    let keys = host.renewal.keys.iter().map(|key| key.public_key).collect();
    let audience = Audience {
        tenant: host.tenant_id,
        session: host.id,
        epoch: host.epoch,
        host_key: HOST_KEY.digest(),
        keys,
    };
    let claims = audience.verify(&opened.ticket, grant.meeting.issued_at_ms).unwrap();
    assert_eq!(
        (claims.attempt, claims.client_key, claims.subject),
        (opened.attempt, CLIENT_KEY.digest(), offer.subject)
    );
    let token = s.http.call("POST /v1/tokens", &s.key, json!({"user_id": "ada"})).await.expect(200);
    assert_eq!(token["subject"], json!(offer.subject));
}

#[tokio::test]
pub(crate) async fn a_join_that_cannot_work_is_refused_with_its_outcome() {
    let mut s = Service::with(|config| config.pending_joins_per_session = 1).await;
    let host = s.listed(json!({"version": "2", "capacity": 1})).await;
    let target = json!({"session": host.id, "version": "2"});
    s.http.ask_to_join(&s.key, json!({"session": host.id})).await.refused(409, "incompatible", "\"2\"");
    for (outcome, status) in [(Outcome::HostUnreachable, 409), (Outcome::Overloaded, 503)] {
        let (answer, ()) = tokio::join!(s.http.ask_to_join(&s.key, target.clone()), async {
            let Command::OpenAttempt(opened) = s.mediator.command().await else { panic!("no attempt") };
            s.mediator.tell(Event::AttemptRefused { attempt: opened.attempt, outcome }).await;
        });
        answer.refused(status, outcome.as_str(), "mediator");
    }
    s.http
        .call(&format!("PATCH /v1/sessions/{}", host.id), &host.lease, json!({"players": 1}))
        .await
        .expect(200);
    s.http.ask_to_join(&s.key, target).await.refused(409, "full", "seats");
}

#[tokio::test]
pub(crate) async fn pending_attempts_are_capped_and_a_failure_report_ends_one() {
    let mut s = Service::with(|c| (c.pending_joins_per_player, c.pending_joins_per_session) = (1, 2)).await;
    let (host, ada, bob) = (s.listed(json!({})).await, s.guest().await, s.guest().await);
    let target = json!({"session": host.id});
    let (adas, _) = s.join(&ada, target.clone()).await;
    let again = s.http.ask_to_join(&ada, target.clone()).await;
    again.refused(429, "rate_limited", "per_player");
    assert_eq!(again.headers["retry-after"], "1");
    let (bobs, _) = s.join(&bob, target.clone()).await;
    s.http.ask_to_join(&s.key, target.clone()).await.refused(429, "rate_limited", "per_session");

    for (grant, by, outcome) in
        [(&adas, &host.lease, Outcome::HostRejected), (&bobs, &bobs.report_token, Outcome::Closed)]
    {
        report(&s, grant, by, json!({"outcome": outcome})).await;
        assert_eq!(
            s.mediator.command().await,
            Command::EndAttempt { attempt: grant.meeting.attempt, outcome }
        );
        assert_eq!(status(&s, grant).await["outcome"], json!(outcome));
    }
    s.join(&ada, target).await;
}

#[tokio::test]
pub(crate) async fn only_the_host_makes_an_attempt_connected_and_the_first_word_stands() {
    let mut s = Service::start().await;
    let host = s.listed(json!({})).await;
    let (grant, opened) = s.join(&s.guest().await, json!({"session": host.id})).await;
    s.mediator.tell(Event::Introduced(opened.attempt)).await;
    until(async || status(&s, &grant).await["introduced"] == true).await;
    report(&s, &grant, &grant.report_token, json!({"outcome": "connected", "path": "lan"})).await;
    assert_eq!(status(&s, &grant).await["outcome"], Value::Null);
    let route = format!("POST /v1/joins/{}/outcome", opened.attempt);
    s.http.call(&route, &host.lease, json!({"outcome": "conected"})).await.refused(
        400,
        "invalid_request",
        "connected",
    );
    report(&s, &grant, &host.lease, json!({"outcome": "connected"})).await;
    report(&s, &grant, &host.lease, json!({"outcome": "no_path"})).await;
    let settled = status(&s, &grant).await;
    assert_eq!((&settled["outcome"], &settled["path"]), (&json!("connected"), &json!("lan")));

    let (grant, opened) = s.join(&s.guest().await, json!({"session": host.id})).await;
    s.mediator
        .tell(Event::AttemptExpired { attempt: opened.attempt, host_arrived: true, client_arrived: false })
        .await;
    until(async || status(&s, &grant).await["outcome"] == "mediator_unreachable").await;
}

#[tokio::test]
async fn wrong_codes_limit_the_player_and_the_address_but_never_a_backends_address() {
    let mut s = Service::with(|config| config.code_guesses_per_minute = 2).await;
    let (host, guesser, key) = (s.listed(json!({})).await, s.guest().await, s.key.clone());
    for code in ["22222222", "nonsense"] {
        s.http.ask_to_join(&guesser, json!({"code": code})).await.refused(404, "not_found", "code");
        s.http.ask_to_join(&key, json!({"code": code, "user_id": "eve"})).await.refused(
            404,
            "not_found",
            "code",
        );
    }
    let (right, elsewhere) = (json!({"code": host.code}), Http::new(s.api.public_address(), [127, 0, 0, 2]));
    for limited in [
        s.http.ask_to_join(&s.guest().await, right.clone()).await,
        elsewhere.ask_to_join(&guesser, right.clone()).await,
        elsewhere.ask_to_join(&key, json!({"code": host.code, "user_id": "eve"})).await,
    ] {
        limited.refused(429, "rate_limited", "code_guesses_per_minute");
        assert!(limited.headers.contains_key("retry-after"));
    }
    s.join(&key, json!({"code": host.code, "user_id": "ada"})).await;
    s.http = elsewhere;
    s.join(&s.guest().await, right).await;
}
