//! A match moves to one new host, and the old one is fenced.

use muster_shared::{Outcome, Token, control::Command, http::Registration};
use serde_json::json;

use super::steps::{NEXT_KEY, at, claim, expect_cut, outcome, patch, seats, user};
use crate::service::{Service, send};

#[tokio::test]
pub(crate) async fn the_match_stays_and_all_that_was_the_old_hosts_ends() {
    let mut s = Service::start().await;
    let (old, (ada, banned)) = (s.listed(json!({"capacity": 4})).await, user(&s, "ada").await);
    s.http.bare(&at("PUT", &old, &format!("/bans/{banned}")), &old.lease).await.expect(204);
    expect_cut(&mut s, &old, Some(banned), Outcome::Banned).await;
    patch(&s, &old, json!({"players": 2})).await;
    let (grant, _) = s.join(&s.guest().await, json!({"code": old.code})).await;
    let stream = s.http.request(&at("GET", &old, "/events")).bearer_auth(old.lease.expose());
    let stream = stream.header("accept", "text/event-stream").send().await.unwrap();

    claim(&s, &old, &s.other_key).await.expect(404);
    let new: Registration = serde_json::from_value(claim(&s, &old, &s.key).await.expect(201)).unwrap();
    assert_eq!((new.id, &new.code), (old.id, &old.code));
    assert!(new.epoch != old.epoch && new.presence != old.presence);
    assert_eq!(s.mediator.command().await, Command::RevokePresence(old.presence.id));
    expect_cut(&mut s, &old, None, Outcome::Replaced).await;
    assert!(
        matches!(s.mediator.command().await, Command::GrantPresence(grant) if grant.capability == new.presence)
    );
    assert_eq!((outcome(&s, &grant).await, seats(&s, &new).await), (json!("replaced"), (0, 4)));
    stream.text().await.unwrap();

    let (ban, attempt) = (format!("/bans/{banned}"), grant.meeting.attempt);
    let routes = [
        ("POST", "/renew"),
        ("PATCH", ""),
        ("DELETE", ""),
        ("GET", "/events"),
        ("DELETE", "/host"),
        ("GET", "/bans"),
        ("PUT", &ban),
        ("DELETE", &ban),
    ];
    let joins = [format!("GET /v1/joins/{attempt}"), format!("POST /v1/joins/{attempt}/outcome")];
    for route in routes.map(|(method, rest)| at(method, &old, rest)).iter().chain(&joins) {
        s.http.bare(route, &old.lease).await.refused(409, "replaced", "another host");
    }

    s.http.ask_to_join(&s.key, json!({"code": old.code})).await.refused(409, "host_unreachable", "host");
    s.report_presence(&new, 600).await;
    let first = s.http.bare(&at("GET", &new, "/events"), &new.lease).await.expect(200);
    assert_eq!(first, json!({"events": [{"type": "listed"}], "next": 1}));
    s.http.ask_to_join(&ada, json!({"code": old.code})).await.refused(403, "banned", "banned");
    let (grant, opened) = s.join(&s.guest().await, json!({"code": old.code})).await;
    assert_eq!((grant.meeting.peer_key, opened.presence), (NEXT_KEY, new.presence.id));
}

#[tokio::test]
pub(crate) async fn only_a_successor_who_is_not_banned_claims_and_only_from_a_host_that_has_gone() {
    let mut s = Service::start().await;
    let (host, ada, eve) = (s.listed(json!({})).await, user(&s, "ada").await, user(&s, "eve").await);
    let many =
        s.http.call(&at("PATCH", &host, ""), &host.lease, json!({"successors": vec![ada.1; 17]})).await;
    many.refused(400, "invalid_request", "limit is 16");
    assert_eq!(patch(&s, &host, json!({"successors": [ada.1, eve.1]})).await.get("successors"), None);
    claim(&s, &host, &ada.0).await.refused(409, "conflict", "still present");
    s.http.bare(&at("PUT", &host, &format!("/bans/{}", eve.1)), &host.lease).await.expect(204);
    s.http.bare(&at("DELETE", &host, "/host"), &host.lease).await.expect(204);
    s.http.ask_to_join(&s.key, json!({"code": host.code})).await.refused(
        409,
        "host_unreachable",
        "stepped down",
    );
    claim(&s, &host, &s.guest().await).await.refused(403, "forbidden", "successors");
    claim(&s, &host, &eve.0).await.refused(403, "banned", "banned");

    let adas: Registration = serde_json::from_value(claim(&s, &host, &ada.0).await.expect(201)).unwrap();
    let bob = user(&s, "bob").await;
    patch(&s, &adas, json!({"successors": [bob.1]})).await;
    claim(&s, &host, &bob.0).await.refused(409, "conflict", "still present");
    s.report_presence(&adas, 2).await;
    s.http.bare(&at("GET", &adas, "/events"), &adas.lease).await.expect(200);
    s.await_visibility(&adas, 404).await;
    claim(&s, &host, &bob.0).await.expect(201);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
pub(crate) async fn of_two_racing_claims_exactly_one_wins() {
    let mut s = Service::with_tenant(|tenant| tenant.sessions_per_player = 100).await;
    let (ada, bob, mut hosts) = (user(&s, "ada").await, user(&s, "bob").await, Vec::new());
    for _ in 0..12 {
        hosts.push(s.listed(json!({})).await);
    }
    let pairs = [[&ada.0, &bob.0], [&s.key, &s.key], [&ada.0, &s.key]];
    for (host, [one, other]) in hosts.iter().zip(pairs.iter().cycle()) {
        patch(&s, host, json!({"successors": [ada.1, bob.1]})).await;
        s.http.bare(&at("DELETE", host, "/host"), &host.lease).await.expect(204);
        let answers = tokio::join!(claim(&s, host, one), claim(&s, host, other));
        let (won, lost) = if answers.0.status == 201 { answers } else { (answers.1, answers.0) };
        lost.refused(409, "conflict", "just claimed");
        s.http
            .bare(&at("POST", host, "/renew"), &Token::new(won.expect(201)["lease"].as_str().unwrap()))
            .await
            .expect(200);
    }
}

#[tokio::test]
pub(crate) async fn a_backend_replaces_a_host_that_has_just_come_by_naming_the_revision() {
    let mut s = Service::start().await;
    let host = s.listed(json!({})).await;
    let tag = claim(&s, &host, &s.key).await.headers["etag"].clone();
    let again = || {
        let request = s.http.request(&at("POST", &host, "/host")).bearer_auth(s.key.expose());
        send(request.header("if-match", &tag).json(&json!({"host_key": NEXT_KEY})))
    };
    again().await.expect(201);
    again().await.refused(412, "conflict", "revision 3");
}
