//! The tenant's relay policy, the host's choice within it, and what each party is told.

use muster_api::TenantConfig;
use muster_shared::{
    RelayPolicy::{Always, Fallback, Never},
    control::RelayTerms,
    http::{HostEvent, HostEvents, Traversal},
};
use serde_json::json;

use crate::service::{HOST_KEY, Service};

#[tokio::test]
async fn by_default_there_is_no_relay_and_no_optional_method() {
    let mut s = Service::start().await;
    let host = s.listed(json!({})).await;
    let (grant, opened) = s.join(&s.key.clone(), json!({"session": host.id})).await;
    assert_eq!((grant.meeting.relay, grant.meeting.traversal), (Never, Traversal::default()));
    assert_eq!(opened.relay, RelayTerms { policy: Never, route_bytes_per_s: 1 << 20, tenant_bytes_per_s: 0 });
}

#[tokio::test]
async fn under_fallback_the_hosts_choice_reaches_both_peers_and_the_mediator() {
    let mut s = Service::with_tenant(|tenant| {
        (tenant.relay, tenant.port_prediction) = (Fallback, true);
        (tenant.route_bytes_per_second, tenant.relay_bytes_per_second) = (5000, 70_000);
    })
    .await;
    for choice in [None, Some(Never), Some(Fallback), Some(Always)] {
        let policy = choice.unwrap_or(Fallback);
        let host = s.listed(json!({"relay": choice})).await;
        let (grant, opened) = s.join(&s.key.clone(), json!({"session": host.id})).await;
        assert_eq!(opened.relay, RelayTerms { policy, route_bytes_per_s: 5000, tenant_bytes_per_s: 70_000 });

        let poll = s.http.bare(&format!("GET /v1/sessions/{}/events?after=1", host.id), &host.lease).await;
        let HostEvents { events, .. } = serde_json::from_value(poll.expect(200)).unwrap();
        let [HostEvent::Attempt(offer)] = &events[..] else { panic!("{events:?}") };
        for meeting in [&grant.meeting, &offer.meeting] {
            assert_eq!(meeting.relay, policy);
            assert_eq!(meeting.traversal, Traversal { port_prediction: true, many_sockets: false });
        }
    }
}

#[tokio::test]
async fn under_never_and_always_a_host_has_no_other_choice() {
    for (policy, others) in [(Never, [Fallback, Always]), (Always, [Never, Fallback])] {
        let mut s = Service::with_tenant(|tenant| tenant.relay = policy).await;
        for other in others {
            let body = json!({"name": "Dust", "host_key": HOST_KEY, "relay": other});
            let answer = s.http.call("POST /v1/sessions", &s.key, body).await;
            answer.refused(403, "forbidden", &format!("policy is `{policy}`"));
        }
        for choice in [None, Some(policy)] {
            let host = s.listed(json!({"relay": choice})).await;
            assert_eq!(s.join(&s.key.clone(), json!({"session": host.id})).await.1.relay.policy, policy);
        }
    }
}

#[test]
fn a_quota_too_small_for_one_datagram_is_refused() {
    let with =
        |bytes| TenantConfig { name: "a/b".into(), route_bytes_per_second: bytes, ..Default::default() };
    assert_eq!(with(1471).validate().unwrap_err().key, "tenant.route_bytes_per_second");
    assert!(with(0).validate().is_ok() && with(1472).validate().is_ok());
}
