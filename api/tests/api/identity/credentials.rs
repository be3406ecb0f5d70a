//! What each kind of credential may do, and that none reaches across tenants.

use muster_shared::Token;
use serde_json::json;

use crate::service::{HOST_KEY, Service, send, until};

#[tokio::test]
async fn every_route_refuses_no_credential_the_wrong_kind_and_a_strangers() {
    let mut s = Service::start().await;
    let (host, rival, guest) = (s.listed(json!({})).await, s.listed(json!({})).await, s.guest().await);
    let (grant, _) = s.join(&guest, json!({"session": host.id})).await;
    let (rivals, _) = s.join(&guest, json!({"session": rival.id})).await;
    let (id, attempt) = (host.id, grant.meeting.attempt);
    let routes = [
        ("POST /v1/tokens".to_owned(), &guest, vec![]),
        ("POST /v1/sessions".to_owned(), &guest, vec![]),
        ("GET /v1/sessions".to_owned(), &host.lease, vec![]),
        ("POST /v1/joins".to_owned(), &grant.report_token, vec![]),
        (format!("GET /v1/sessions/{id}"), &grant.report_token, vec![&s.other_key]),
        (format!("PATCH /v1/sessions/{id}"), &s.key, vec![&rival.lease]),
        (format!("DELETE /v1/sessions/{id}"), &guest, vec![&rival.lease, &s.other_key]),
        (format!("POST /v1/sessions/{id}/renew"), &s.key, vec![&rival.lease]),
        (format!("GET /v1/sessions/{id}/events"), &s.key, vec![&rival.lease]),
        (format!("GET /v1/joins/{attempt}"), &guest, vec![&rival.lease, &rivals.report_token, &s.other_key]),
        (format!("POST /v1/joins/{attempt}/outcome"), &s.key, vec![&rival.lease, &rivals.report_token]),
    ];
    for (route, wrong_kind, strangers) in routes {
        send(s.http.request(&route)).await.refused(401, "unauthorized", "send");
        s.http.bare(&route, &Token::new("mk1.guess")).await.refused(401, "unauthorized", "unknown");
        s.http.bare(&route, wrong_kind).await.refused(403, "forbidden", "use");
        for stranger in strangers {
            s.http.bare(&route, stranger).await.refused(404, "not_found", "no such");
        }
    }
    for target in [json!({"session": id}), json!({"code": host.code})] {
        s.http.ask_to_join(&s.other_key, target).await.refused(404, "not_found", "no ");
    }
    s.http.ask_to_join(&guest, json!({"session": id, "user_id": "ada"})).await.refused(
        403,
        "forbidden",
        "user_id",
    );
}

#[tokio::test]
async fn unknown_expired_forged_and_revoked_credentials_look_alike() {
    let mut s = Service::with(|config| config.token_seconds = 1).await;
    let (host, expired) = (s.register(json!({})).await, s.guest().await);
    s.http.bare(&format!("DELETE /v1/sessions/{}", host.id), &host.lease).await.expect(204);
    until(async || s.http.bare("GET /v1/sessions", &expired).await.status == 401).await;
    let unknown = s.http.bare("GET /v1/sessions", &Token::new("nobody")).await;
    assert_eq!(unknown.headers["www-authenticate"], "Bearer");
    for credential in [Token::new(host.lease.expose().replace("ml1", "mp1")), expired, host.lease] {
        assert_eq!(s.http.bare("GET /v1/sessions", &credential).await.text, unknown.text);
    }
}

#[tokio::test]
async fn tokens_follow_their_tenants_rules() {
    let s = Service::start().await;
    let anonymous = async |body| send(s.http.request("POST /v1/tokens").json(&body)).await;
    let (one, two) =
        (anonymous(json!({"tenant": " Demo/DEV"})).await, anonymous(json!({"tenant": "demo/dev"})).await);
    assert_ne!(one.expect(200)["subject"], two.expect(200)["subject"]);
    let closed = anonymous(json!({"tenant": "other/dev"})).await;
    closed.refused(401, "unauthorized", "guests");
    assert_eq!(anonymous(json!({"tenant": "no/such"})).await.text, closed.text);
    anonymous(json!({"tenant": "demo/dev", "user_id": "ada"})).await.refused(401, "unauthorized", "user_id");

    let ada = async |key| s.http.call("POST /v1/tokens", key, json!({"user_id": "ada"})).await.expect(200);
    let (here, there) = (ada(&s.key).await, ada(&s.other_key).await);
    assert_ne!(here["subject"], there["subject"]);
    let player = Token::new(there["token"].as_str().unwrap());
    s.http
        .call("POST /v1/sessions", &player, json!({"name": "Mine", "host_key": HOST_KEY}))
        .await
        .expect(201);
}

#[tokio::test]
async fn turning_guests_off_voids_their_tokens_but_not_a_backends() {
    let before = Service::start().await;
    let walk_in = before.guest().await;
    let vouched = before.http.call("POST /v1/tokens", &before.key, json!({})).await.expect(200);
    let vouched = Token::new(vouched["token"].as_str().unwrap());
    before.http.bare("GET /v1/sessions", &walk_in).await.expect(200);

    let after = Service::with_tenant(|tenant| tenant.guests = false).await;
    after.http.bare("GET /v1/sessions", &walk_in).await.refused(401, "unauthorized", "unknown");
    after.http.bare("GET /v1/sessions", &vouched).await.expect(200);
}
