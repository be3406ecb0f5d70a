//! A host that lists again keeps its join code, and nobody else can have it.

use muster_shared::{PeerKey, Token, http::Registration};
use serde_json::json;

use super::steps::{NEXT_KEY, at, claim};
use crate::service::{HOST_KEY, Service};

async fn register(s: &Service, by: &Token, key: PeerKey, lease: Option<&Token>) -> Registration {
    let body = json!({"name": "Dust", "host_key": key, "previous_lease": lease});
    serde_json::from_value(s.http.call("POST /v1/sessions", by, body).await.expect(201)).unwrap()
}

async fn relist(s: &Service, key: PeerKey, old: &Registration) -> Registration {
    register(s, &s.key, key, Some(&old.lease)).await
}

async fn remove(s: &Service, host: &Registration, by: &Token) {
    s.http.bare(&at("DELETE", host, ""), by).await.expect(204);
}

#[tokio::test]
pub(crate) async fn a_free_code_goes_only_to_its_own_lease_key_and_tenant() {
    let s = Service::start().await;
    let old = register(&s, &s.key, HOST_KEY, None).await;
    assert_ne!(relist(&s, HOST_KEY, &old).await.code, old.code, "the code is in use");
    let renewed = s.http.bare(&at("POST", &old, "/renew"), &old.lease).await.expect(200);
    remove(&s, &old, &old.lease).await;

    let (cut_short, code) = (Token::new(&old.lease.expose()[..60]), Token::new(&old.code));
    for (by, key, lease) in [
        (&s.key, NEXT_KEY, &old.lease),
        (&s.other_key, HOST_KEY, &old.lease),
        (&s.key, HOST_KEY, &cut_short),
        (&s.key, HOST_KEY, &code),
    ] {
        assert_ne!(register(&s, by, key, Some(lease)).await.code, old.code);
    }
    let lease = Token::new(renewed["lease"].as_str().unwrap());
    let new = register(&s, &s.key, HOST_KEY, Some(&lease)).await;
    assert_eq!((new.id, &new.code), (old.id, &old.code));
    assert!(new.epoch != old.epoch && new.presence != old.presence);
    s.http.bare(&at("POST", &old, "/renew"), &old.lease).await.expect(401);
}

#[tokio::test]
pub(crate) async fn no_lease_brings_back_the_code_of_a_match_that_a_moderator_closed() {
    let s = Service::start().await;
    let first = register(&s, &s.key, HOST_KEY, None).await;
    remove(&s, &first, &first.lease).await;
    let second = relist(&s, HOST_KEY, &first).await;
    assert_eq!(second.code, first.code);
    remove(&s, &second, &s.key).await;
    for old in [&first, &second] {
        assert_ne!(relist(&s, HOST_KEY, old).await.code, first.code);
    }
}

#[tokio::test]
pub(crate) async fn after_a_change_of_host_the_code_is_the_successors() {
    let s = Service::start().await;
    let old = register(&s, &s.key, HOST_KEY, None).await;
    let new: Registration = serde_json::from_value(claim(&s, &old, &s.key).await.expect(201)).unwrap();
    remove(&s, &new, &new.lease).await;
    assert_ne!(relist(&s, HOST_KEY, &old).await.code, old.code);
    assert_eq!(relist(&s, NEXT_KEY, &new).await.code, old.code);
}
