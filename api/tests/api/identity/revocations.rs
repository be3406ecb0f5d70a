//! What revoking a player ends, and that it lasts.

use std::{fs, path::Path};

use muster_api::Api;
use muster_shared::{
    Outcome, TenantId, Token,
    control::{Command, Event},
    http::Registration,
};
use serde_json::{Value, json};

use super::{
    add_secret,
    signer::{HMAC_SECRET, claims, hs256, jwt_config, seconds_now},
    token_in,
};
use crate::service::{Answer, HOST_KEY, Http, Service, send, until};

const FILE: &str = "revocations.jsonl";

async fn revoke(s: &Service, body: Value) -> Answer {
    s.http.call("POST /v1/revocations", &s.key, body).await
}

async fn keeping_state_in(folder: &Path) -> Service {
    Service::launch(|setup| setup.state_dir = folder.into()).await
}

#[tokio::test]
async fn only_that_players_earlier_tokens_are_void() {
    let s = Service::start().await;
    let namesake = token_in(&s.http.call("POST /v1/tokens", &s.other_key, json!({"user_id": "ada"})).await);
    let (bob, mut ada) = (token_in(&s.vouch_for("bob").await), token_in(&s.vouch_for("ada").await));
    let unknown = s.http.bare("GET /v1/sessions", &Token::new("nobody")).await;
    for _ in 0..3 {
        revoke(&s, json!({"user_id": "ada"})).await.expect(200);
        assert_eq!(s.http.bare("GET /v1/sessions", &ada).await.text, unknown.text);
        ada = token_in(&s.vouch_for("ada").await);
        assert_eq!(s.browsing_status(&ada).await, 200);
    }
    assert_eq!((s.browsing_status(&bob).await, s.browsing_status(&namesake).await), (200, 200));

    let guest = s.exchange(json!({})).await;
    let subject = json!({"subject": guest.expect(200)["subject"]});
    s.http.call("POST /v1/revocations", &s.other_key, subject.clone()).await.expect(200);
    assert_eq!(s.browsing_status(&token_in(&guest)).await, 200);
    revoke(&s, subject).await.expect(200);
    assert_eq!(s.browsing_status(&token_in(&guest)).await, 401);
}

#[tokio::test]
async fn a_suspension_refuses_tokens_and_joins_until_it_is_lifted_or_over() {
    let mut s = Service::start().await;
    let (host, old) = (s.listed(json!({})).await, token_in(&s.vouch_for("ada").await));
    let first = revoke(&s, json!({"user_id": "ada", "seconds": 600.0})).await.expect(200);
    let again = revoke(&s, json!({"user_id": "ada"})).await.expect(200);
    assert_eq!(again["suspended_until_ms"], first["revoked_at_ms"].as_u64().unwrap() + 600_000);
    s.vouch_for("ada").await.refused(403, "revoked", "suspended");
    let join = json!({"session": host.id, "user_id": "ada"});
    s.http.ask_to_join(&s.key, join).await.refused(403, "revoked", "suspended");

    let subject = first["subject"].as_str().unwrap();
    s.http.bare(&format!("DELETE /v1/revocations/{subject}"), &s.other_key).await.expect(204);
    s.vouch_for("ada").await.expect(403);
    s.http.bare(&format!("DELETE /v1/revocations/{subject}"), &s.key).await.expect(204);
    s.vouch_for("ada").await.expect(200);
    assert_eq!(s.browsing_status(&old).await, 401);

    revoke(&s, json!({"user_id": "ada", "seconds": 1})).await.expect(200);
    until(async || s.vouch_for("ada").await.status == 200).await;
    let audited = || fs::read_to_string(s.setup.state_dir.join("audit.jsonl")).unwrap_or_default();
    let wanted = |line: &&str| line.contains(subject) && line.contains("publisher:backend");
    until(async || audited().lines().filter(wanted).count() == 5).await;
}

#[tokio::test]
async fn a_jwt_from_before_the_revocation_cannot_be_exchanged_again() {
    let s = Service::launch(|setup| {
        add_secret(setup, "login", HMAC_SECRET);
        setup.tenants[0].jwt = jwt_config(json!({"secret": "login", "algorithms": ["HS256"]}));
    })
    .await;
    let jwt = |changes| hs256(HMAC_SECRET, &claims(changes));
    let old = jwt(json!({}));
    let token = token_in(&s.exchange(old.clone()).await);
    revoke(&s, json!({"user_id": "ada"})).await.expect(200);
    assert_eq!(s.browsing_status(&token).await, 401);
    for void in [old, jwt(json!({"iat": null}))] {
        s.exchange(void).await.refused(401, "unauthorized", "unknown");
    }
    let second = seconds_now();
    until(async || seconds_now() > second).await;
    assert_eq!(s.browsing_status(&token_in(&s.exchange(jwt(json!({}))).await)).await, 200);
}

#[tokio::test]
async fn the_players_routes_are_cut_and_their_sessions_closed() {
    let mut s = Service::with_tenant(|tenant| tenant.players_host = true).await;
    let ada = token_in(&s.vouch_for("ada").await);
    let hosted = s.http.call("POST /v1/sessions", &ada, json!({"name": "Mine", "host_key": HOST_KEY})).await;
    let host: Registration = serde_json::from_value(hosted.expect(201)).unwrap();
    let revocation = revoke(&s, json!({"user_id": "ada"})).await.expect(200);
    let cut = loop {
        if let Command::Cut(cut) = s.mediator.command().await {
            break cut;
        }
    };
    assert_eq!((cut.tenant, cut.session, cut.outcome), (TenantId::of("demo/dev"), None, Outcome::Revoked));
    assert_eq!(json!(cut.subject), revocation["subject"]);
    let renewal = s.http.bare(&format!("POST /v1/sessions/{}/renew", host.id), &host.lease).await;
    renewal.refused(403, "revoked", "");
}

#[tokio::test]
async fn a_join_that_is_under_way_is_not_granted() {
    let mut s = Service::start().await;
    let (host, ada) = (s.listed(json!({})).await, token_in(&s.vouch_for("ada").await));
    let revoke_then_open = async {
        let Command::OpenAttempt(opened) = s.mediator.command().await else { panic!("no attempt") };
        let revoking = s.http.call("POST /v1/revocations", &s.key, json!({"user_id": "ada"}));
        let open = async {
            assert!(matches!(s.mediator.command().await, Command::Cut(_)));
            s.mediator.tell(Event::AttemptOpened(opened.attempt)).await;
        };
        tokio::join!(revoking, open).0.expect(200);
    };
    let (answer, ()) = tokio::join!(s.http.ask_to_join(&ada, json!({"session": host.id})), revoke_then_open);
    answer.refused(403, "revoked", "revoked");
}

#[tokio::test]
async fn bad_requests_and_other_credentials_are_refused() {
    let s = Service::start().await;
    let (subject, guest) = ("0".repeat(32), s.guest().await);
    let bodies = [
        (json!({}), "exactly one"),
        (json!({"user_id": "ada", "subject": subject}), "exactly one"),
        (json!({"user_id": " "}), "blank"),
        (json!({"user_id": "ada", "seconds": 0}), "seconds"),
        (json!({"user_id": "ada", "seconds": -1}), "whole number"),
    ];
    for (body, cause) in bodies {
        revoke(&s, body).await.refused(400, "invalid_request", cause);
    }
    for route in ["POST /v1/revocations".to_owned(), format!("DELETE /v1/revocations/{subject}")] {
        send(s.http.request(&route)).await.refused(401, "unauthorized", "send");
        s.http.bare(&route, &guest).await.refused(403, "forbidden", "publisher key");
    }
}

#[tokio::test]
async fn revocations_outlast_restarts_compaction_and_a_torn_line() {
    let folder = tempfile::tempdir().unwrap();
    let (file, s) = (folder.path().join(FILE), keeping_state_in(folder.path()).await);
    let (ada, eve) = (token_in(&s.vouch_for("ada").await), token_in(&s.vouch_for("eve").await));
    revoke(&s, json!({"user_id": "ada"})).await.expect(200);
    revoke(&s, json!({"user_id": "bob", "seconds": 600})).await.expect(200);
    s.api.shutdown().await;
    let text = fs::read_to_string(&file).unwrap();
    fs::write(&file, format!("{text}{{\"tenant\":\"0a")).unwrap();

    let s = keeping_state_in(folder.path()).await;
    revoke(&s, json!({"user_id": "eve"})).await.expect(200);
    s.api.shutdown().await;
    let text = fs::read_to_string(&file).unwrap();
    fs::write(&file, text.clone() + &format!("{}\r\n", text.lines().last().unwrap()).repeat(100)).unwrap();

    let s = keeping_state_in(folder.path()).await;
    assert_eq!((s.browsing_status(&ada).await, s.browsing_status(&eve).await), (401, 401));
    s.vouch_for("bob").await.refused(403, "revoked", "suspended");
    revoke(&s, json!({"user_id": "ada"})).await.expect(200);
    assert_eq!(fs::read_to_string(&file).unwrap().lines().count(), 4);
}

#[tokio::test]
async fn a_damaged_or_newer_file_stops_the_start() {
    let mut setup = Service::start().await.setup;
    let folder = tempfile::tempdir().unwrap();
    setup.state_dir = folder.path().into();
    for (text, cause) in [("{\"version\":1}\n{\"tenant\n", "line 2"), ("{\"version\":2}\n", "version 1")] {
        fs::write(folder.path().join(FILE), text).unwrap();
        let error = Api::start(setup.clone()).await.err().unwrap().to_string();
        assert!(error.contains(FILE) && error.contains(cause), "{error}");
    }
    fs::write(folder.path().join(FILE), "").unwrap();
    let api = Api::start(setup).await.unwrap();
    send(Http::new(api.public_address(), [127, 0, 0, 1]).request("GET /v1/keys")).await.expect(200);
}

#[tokio::test]
async fn a_revocation_that_cannot_be_saved_holds_and_says_so() {
    let s = Service::start().await;
    let (ada, file) = (token_in(&s.vouch_for("ada").await), s.setup.state_dir.join(FILE));
    fs::remove_file(&file).unwrap();
    fs::create_dir(&file).unwrap();
    revoke(&s, json!({"user_id": "ada"})).await.refused(503, "unavailable", "not on disk");
    assert_eq!(s.browsing_status(&ada).await, 401);
    fs::remove_dir(&file).unwrap();
    revoke(&s, json!({"user_id": "bob"})).await.expect(200);
    assert_eq!(fs::read_to_string(&file).unwrap().lines().count(), 3);
}
