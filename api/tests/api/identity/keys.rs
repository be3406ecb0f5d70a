//! Publisher keys' scopes, and the rotation of the API's own keys.

use muster_api::{PublisherKey, Scope, new_publisher_key};
use muster_shared::{KeyRing, Secret};
use serde_json::json;

use crate::service::{CLIENT_KEY, HOST_KEY, Service, send};

#[tokio::test]
async fn a_key_does_only_what_its_scopes_allow_and_only_while_it_is_listed() {
    let routes = [
        (Scope::Tokens, "POST /v1/tokens", json!({}), 200),
        (Scope::Browse, "GET /v1/sessions", json!({}), 200),
        (Scope::Host, "POST /v1/sessions", json!({"name": "Dust", "host_key": HOST_KEY}), 201),
        (Scope::Join, "POST /v1/joins", json!({"session": "0".repeat(32), "client_key": CLIENT_KEY}), 404),
        (Scope::Moderate, "POST /v1/revocations", json!({"user_id": "ada"}), 200),
    ];
    let mut s = Service::start().await;
    for (granted, ..) in &routes {
        let (key, sha256) = new_publisher_key();
        let entry = PublisherKey { name: "narrow".into(), sha256, scopes: Some(vec![*granted]) };
        s.change_setup(|setup| setup.tenants[0].publisher_keys.push(entry));
        for (needed, route, body, status) in &routes {
            let answer = s.http.call(route, &key, body.clone()).await;
            if needed == granted {
                answer.expect(*status);
            } else {
                answer.refused(403, "forbidden", &format!("scope `{}`", needed.as_str()));
            }
        }
        s.change_setup(|setup| setup.tenants[0].publisher_keys.truncate(1));
        assert_eq!(s.browsing_status(&key).await, 401);
    }
}

#[tokio::test]
async fn credentials_work_for_as_long_as_their_key_is_in_the_ring() {
    let mut s = Service::start().await;
    let (host, early) = (s.register(json!({})).await, s.guest().await);
    let (old, new) = (s.setup.secrets.token_keys.current().clone(), Secret::from_bytes([9; 32]));
    s.change_setup(|setup| setup.secrets.token_keys = KeyRing::new(new.clone(), [old]));
    let late = s.guest().await;
    assert_eq!((s.browsing_status(&early).await, s.browsing_status(&late).await), (200, 200));
    s.http.bare(&format!("POST /v1/sessions/{}/renew", host.id), &host.lease).await.expect(200);

    s.change_setup(|setup| setup.secrets.token_keys = new.into());
    assert_eq!((s.browsing_status(&early).await, s.browsing_status(&late).await), (401, 200));
}

#[tokio::test]
async fn every_ticket_key_is_published_with_the_current_one_first() {
    let mut s = Service::start().await;
    let before = send(s.http.request("GET /v1/keys")).await.expect(200);
    let old = s.setup.secrets.ticket_seeds.current().clone();
    s.change_setup(|setup| setup.secrets.ticket_seeds = KeyRing::new(Secret::from_bytes([9; 32]), [old]));
    let after = send(s.http.request("GET /v1/keys")).await.expect(200);
    assert_eq!(after["keys"][1], before["keys"][0]);
    assert_ne!(after["keys"][0]["id"], before["keys"][0]["id"]);
}
