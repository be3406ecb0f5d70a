//! Visibility, revisions, quotas, and how a host is told that its session was taken away.

use muster_shared::{KeyRing, Outcome, Secret, Token, control::Command, http::Registration};
use serde_json::{Value, json};

use super::steps::{at, expect_cut, join, outcome, patch, report, user};
use crate::service::{Answer, HOST_KEY, Service, send};

async fn register(s: &Service, by: &Token) -> Answer {
    s.http.call("POST /v1/sessions", by, json!({"name": "Dust", "host_key": HOST_KEY})).await
}

#[tokio::test]
pub(crate) async fn visibility_decides_who_finds_a_match_and_who_joins_it() {
    let mut s = Service::start().await;
    let host = s.listed(json!({"visibility": "unlisted"})).await;
    for (visibility, shown, quick, named) in
        [("unlisted", 0, 404, 201), ("Public", 1, 201, 201), ("closed", 0, 404, 409)]
    {
        patch(&s, &host, json!({"visibility": visibility})).await;
        s.settle().await;
        let page = s.http.bare("GET /v1/sessions", &s.key).await.expect(200);
        assert_eq!(page["sessions"].as_array().unwrap().len(), shown);
        join(&mut s, json!({"match": {}})).await.expect(quick);
        join(&mut s, json!({"code": host.code})).await.expect(named);
    }
    join(&mut s, json!({"session": host.id})).await.refused(409, "closed", "closed");
}

#[tokio::test]
pub(crate) async fn a_conditional_change_needs_the_current_revision_which_joins_leave_alone() {
    let mut s = Service::start().await;
    let host = s.listed(json!({})).await;
    let joined = join(&mut s, json!({"session": host.id})).await.expect(201);
    report(&s, &joined["attempt"], &host.lease, "connected").await;
    assert_eq!(s.http.bare(&at("GET", &host, ""), &s.key).await.headers["etag"], "\"1\"");
    let change = |method, tag: &str, name: &str| {
        let request = s.http.request(&at(method, &host, "")).bearer_auth(host.lease.expose());
        send(request.header("if-match", tag).json(&json!({"name": name})))
    };
    for (tag, next) in [("\"1\"", "\"2\""), ("W/\"2\"", "\"3\""), ("3", "\"4\""), ("*", "\"5\"")] {
        assert_eq!(change("PATCH", tag, next).await.headers["etag"], next);
    }
    change("PATCH", "\"4\"", "stale").await.refused(412, "conflict", "revision 5");
    change("DELETE", "\"4\"", "").await.refused(412, "conflict", "revision 5");
    change("PATCH", "\"4\", \"5\"", "x").await.refused(400, "invalid_request", "one ETag");
    assert_eq!(patch(&s, &host, json!({})).await["name"], "\"5\"");
    change("DELETE", "\"5\"", "").await.expect(204);
}

#[tokio::test]
pub(crate) async fn a_moderators_removal_cuts_and_is_told_to_the_host_but_the_hosts_own_does_neither() {
    let mut s = Service::start().await;
    let own = s.listed(json!({})).await;
    let (spared, _) = s.join(&s.guest().await, json!({"session": own.id})).await;
    s.http.bare(&at("DELETE", &own, ""), &own.lease).await.expect(204);
    assert_eq!(s.mediator.command().await, Command::RevokePresence(own.presence.id));
    s.http.bare(&at("POST", &own, "/renew"), &own.lease).await.expect(401);

    let host = s.listed(json!({})).await;
    let (ended, _) = s.join(&s.guest().await, json!({"session": host.id})).await;
    s.http.bare(&at("DELETE", &host, ""), &s.key).await.expect(204);
    expect_cut(&mut s, &host, None, Outcome::Closed).await;
    assert_eq!([outcome(&s, &spared).await, outcome(&s, &ended).await], [Value::Null, json!("closed")]);
    s.http.bare(&at("POST", &host, "/renew"), &host.lease).await.refused(409, "closed", "closed");
}

#[tokio::test]
pub(crate) async fn a_revoked_players_sessions_close_and_no_others() {
    let s = Service::with_tenant(|tenant| tenant.players_host = true).await;
    let mut hosts = Vec::<Registration>::new();
    for name in ["eve", "ada"] {
        hosts.push(serde_json::from_value(register(&s, &user(&s, name).await.0).await.expect(201)).unwrap());
    }
    assert!(s.http.call("POST /v1/revocations", &s.key, json!({"user_id": "eve"})).await.status < 300);
    s.http.bare(&at("POST", &hosts[0], "/renew"), &hosts[0].lease).await.refused(403, "revoked", "revoked");
    s.http.bare(&at("POST", &hosts[1], "/renew"), &hosts[1].lease).await.expect(200);
}

async fn at_both_quotas() -> Service {
    let s = Service::with_tenant(|t| (t.players_host, t.max_sessions, t.sessions_per_player) = (true, 2, 1))
        .await;
    let (ada, _) = user(&s, "ada").await;
    let adas: Registration = serde_json::from_value(register(&s, &ada).await.expect(201)).unwrap();
    register(&s, &ada).await.refused(429, "rate_limited", "tenant.sessions_per_player");
    register(&s, &s.key).await.expect(201);
    register(&s, &s.key).await.refused(429, "rate_limited", "tenant.max_sessions");
    register(&s, &s.other_key).await.expect(201);
    s.http.bare(&at("DELETE", &adas, ""), &adas.lease).await.expect(204);
    register(&s, &ada).await.expect(201);
    s
}

#[tokio::test]
pub(crate) async fn quotas_count_what_is_held() {
    let s = at_both_quotas().await;
    for _ in 0..3 {
        register(&s, &s.key).await.refused(429, "rate_limited", "tenant.max_sessions");
    }
}

#[tokio::test]
async fn quotas_follow_a_reload() {
    let s = at_both_quotas().await;
    let mut setup = s.setup.clone();
    (setup.tenants[0].max_sessions, setup.config.max_sessions) = (0, 4);
    s.api.reload(&setup).unwrap();
    register(&s, &s.key).await.expect(201);
    register(&s, &s.key).await.refused(503, "overloaded", "api.max_sessions");
}

#[tokio::test]
async fn a_renewed_lease_outlives_the_key_of_the_first() {
    let mut s = Service::start().await;
    let (host, mut setup) = (s.register(json!({})).await, s.setup.clone());
    let (new, old) = (Secret::from_bytes([7; 32]), setup.secrets.token_keys.current().clone());
    setup.secrets.token_keys = KeyRing::new(new.clone(), [old]);
    s.api.reload(&setup).unwrap();
    let renew = at("POST", &host, "/renew");
    let renewed = Token::new(s.http.bare(&renew, &host.lease).await.expect(200)["lease"].as_str().unwrap());
    setup.secrets.token_keys = new.into();
    s.api.reload(&setup).unwrap();
    s.http.bare(&renew, &host.lease).await.expect(401);
    s.http.bare(&renew, &renewed).await.expect(200);
}
