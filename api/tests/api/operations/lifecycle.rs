//! Settings, and the mediator coming and going.

use muster_api::{Config, TenantConfig, new_publisher_key};
use muster_shared::control::Command;
use serde_json::json;

use crate::{
    fake_mediator::FakeMediator,
    service::{Service, send},
};

#[test]
fn a_bad_setting_names_its_key_and_remedy() {
    let public = Config { listen: "0.0.0.0:80".parse().unwrap(), ..Config::default() };
    assert!(public.validate().unwrap_err().to_string().contains("insecure_http = true"));
    assert_eq!(Config { insecure_http: true, ..public }.validate(), Ok(()));
    let short = Config { attempt_seconds: 9, ..Config::default() }.validate().unwrap_err();
    assert_eq!(short.to_string(), "api.attempt_seconds: 9 is out of range; use 10 to 30");

    let (key, hash) = new_publisher_key();
    let tenant = |name: &str, key: &str| TenantConfig {
        name: name.into(),
        publisher_keys: vec![muster_api::PublisherKey {
            name: "backend".into(),
            sha256: key.into(),
            scopes: None,
        }],
        ..TenantConfig::default()
    };
    assert_eq!(tenant("demo", &hash).validate().unwrap_err().key, "tenant.name");
    assert!(!tenant("a/b", key.expose()).validate().unwrap_err().to_string().contains(key.expose()));
    for (second, key) in [("A/B", "tenant.name"), ("a/c", "tenant.publisher_keys")] {
        assert_eq!(
            TenantConfig::validate_all(&[tenant("a/b", &hash), tenant(second, &hash)]).unwrap_err().key,
            key
        );
    }
}

#[tokio::test]
async fn a_lost_link_fails_joins_keeps_leases_and_resyncs() {
    let mut s = Service::start().await;
    let host = s.listed(json!({})).await;
    let target = json!({"session": host.id});
    let (in_flight, ()) = tokio::join!(s.http.ask_to_join(&s.key, target.clone()), async {
        s.mediator.command().await;
        s.mediator.hang_up().await;
    });
    in_flight.refused(503, "unavailable", "mediator");
    s.http.await_readiness(503).await;
    s.http.ask_to_join(&s.key, target.clone()).await.refused(503, "unavailable", "mediator");
    send(s.http.request("GET /healthz")).await.expect(200);
    let renewal = s.http.bare(&format!("POST /v1/sessions/{}/renew", host.id), &host.lease).await.expect(200);

    s.mediator = FakeMediator::accept(&s.control).await;
    let Command::GrantPresence(grant) = s.mediator.command().await else { panic!("no resync") };
    assert_eq!(
        (grant.capability, &json!(grant.expires_at)),
        (host.presence, &renewal["lease_expires_at_ms"])
    );
    assert_eq!(s.join(&s.key.clone(), target).await.1.epoch, s.mediator.epoch);
}

#[tokio::test]
async fn a_silent_mediator_does_not_hang_a_join_and_the_host_hears_nothing() {
    let mut s = Service::start().await;
    let host = s.listed(json!({})).await;
    s.http.ask_to_join(&s.key, json!({"session": host.id})).await.refused(503, "unavailable", "mediator");
    let poll = s.http.bare(&format!("GET /v1/sessions/{}/events?after=1&wait=0", host.id), &host.lease).await;
    assert_eq!(poll.expect(200)["events"], json!([]));
}
