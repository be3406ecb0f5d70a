//! A probe is a capability for no match, and there are only so many.

use std::time::Duration;

use muster_shared::{TenantId, control::Command, http::Probe};
use serde_json::json;

use crate::service::{Http, Service, send};

const ROUTE: &str = "POST /v1/probes";

#[tokio::test]
async fn a_key_or_a_player_gets_a_capability_that_is_never_fresh() {
    let mut s = Service::start().await;
    for credential in [s.key.clone(), s.guest().await] {
        let probe: Probe = serde_json::from_value(s.http.bare(ROUTE, &credential).await.expect(201)).unwrap();
        let Command::GrantPresence(grant) = s.mediator.command().await else { panic!("no grant") };
        assert_eq!((&grant.capability, grant.expires_at), (&probe.capability, probe.expires_at_ms));
        assert_eq!([grant.tenant, probe.tenant_id], [TenantId::of("demo/dev"); 2]);
        assert_eq!(
            (grant.fresh_for, probe.expires_at_ms.since(probe.now_ms).as_secs()),
            (Duration::ZERO, 20)
        );
        s.http.ask_to_join(&s.key, json!({"session": grant.session})).await.expect(404);
    }
}

#[tokio::test]
async fn it_needs_a_visitors_credential_and_a_mediator() {
    let mut s = Service::start().await;
    send(s.http.request(ROUTE)).await.refused(401, "unauthorized", "Bearer");
    let host = s.register(json!({})).await;
    s.http.bare(ROUTE, &host.lease).await.refused(403, "forbidden", "player token");
    s.mediator.hang_up().await;
    s.http.await_readiness(503).await;
    s.http.bare(ROUTE, &s.key).await.refused(503, "unavailable", "mediator");
}

#[tokio::test]
async fn probes_are_limited_per_address_and_in_total() {
    let s = Service::with(|config| (config.probes_per_address, config.max_probes) = (1, 2)).await;
    let from = |last| Http::new(s.api.public_address(), [127, 0, 0, last]);
    from(1).bare(ROUTE, &s.key).await.expect(201);
    from(1).bare(ROUTE, &s.guest().await).await.refused(429, "rate_limited", "probes_per_address");
    from(2).bare(ROUTE, &s.key).await.expect(201);
    from(3).bare(ROUTE, &s.key).await.refused(503, "overloaded", "max_probes");
}
