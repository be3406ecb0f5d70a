//! Draining.

use muster_shared::Outcome;
use serde_json::json;

use super::{Console, next_cut, sample, with_stats};
use crate::service::{HOST_KEY, Service, send, until};

#[tokio::test]
async fn a_drain_refuses_new_work_lets_matches_run_and_can_be_cancelled() {
    let mut s = Service::start().await;
    let (host, root) = (s.listed(json!({})).await, Console::root(&s));
    let routes = |count| [sample("routes", &[("worker", "0")], count)];
    root.call("PUT /v1/ops/drain", json!({})).await.refused(400, "invalid_request", "seconds");
    root.call("PUT /v1/ops/drain", json!({"seconds": 604_801})).await.refused(
        400,
        "invalid_request",
        "604800",
    );
    let begin = root.call("PUT /v1/ops/drain", json!({"seconds": 600}));
    let status = with_stats(&mut s.mediator, &routes(2), begin).await.expect(200);
    assert_eq!(
        json!(["draining", "sessions", "routes", "done"].map(|f| &status[f])),
        json!([true, 1, 2, false])
    );

    let registration = json!({"name": "a", "host_key": HOST_KEY});
    for refused in [
        s.http.ask_to_join(&s.key, json!({"session": host.id})).await,
        s.http.call("POST /v1/sessions", &s.key, registration.clone()).await,
        send(s.http.request("GET /readyz")).await,
    ] {
        refused.refused(503, "unavailable", "draining");
        assert_eq!(refused.headers["retry-after"], "5");
    }
    s.http.bare(&format!("POST /v1/sessions/{}/renew", host.id), &host.lease).await.expect(200);
    s.http.bare(&format!("DELETE /v1/sessions/{}", host.id), &host.lease).await.expect(204);
    for (count, done) in [(1, false), (0, true)] {
        assert_eq!(with_stats(&mut s.mediator, &routes(count), root.get("drain")).await["done"], done);
    }

    let status = with_stats(&mut s.mediator, &routes(0), root.bare("DELETE /v1/ops/drain")).await.expect(200);
    assert_eq!(json!([status["draining"], status["done"]]), json!([false, false]));
    s.http.call("POST /v1/sessions", &s.key, registration).await.expect(201);
}

#[tokio::test]
async fn at_the_deadline_sessions_are_closed_and_routes_cut() {
    let mut s = Service::start().await;
    let (host, root) = (s.listed(json!({})).await, Console::root(&s));
    let cut = next_cut(&mut s.mediator, |cut| cut.tenant == host.tenant_id && cut.session.is_none());
    let (status, cut) = tokio::join!(root.call("PUT /v1/ops/drain", json!({"seconds": 1})), cut);
    assert!(cut.at.0 >= status.expect(200)["deadline_at_ms"].as_u64().unwrap());
    assert_eq!((cut.subject, cut.outcome), (None, Outcome::Closed));
    let status = with_stats(&mut s.mediator, &[sample("routes", &[], 1)], root.get("drain")).await;
    assert_eq!(json!([status["sessions"], status["done"]]), json!([0, true]));
    assert_eq!(root.get("audit").await["entries"][0]["action"], "drain_deadline");
}

#[tokio::test]
async fn a_drain_waits_for_the_peers_that_the_gateway_bridges() {
    let (mut s, gateway) = Service::with_gateway(|_| ()).await;
    let (root, no_routes) = (Console::root(&s), [sample("routes", &[], 0)]);
    for (peers, done) in [(2, false), (0, true)] {
        gateway.bridge(peers);
        until(async || {
            let begin = root.call("PUT /v1/ops/drain", json!({"seconds": 600}));
            let status = with_stats(&mut s.mediator, &no_routes, begin).await.expect(200);
            json!([status["routes"], status["bridges"], status["done"]]) == json!([0, peers, done])
        })
        .await;
    }
}
