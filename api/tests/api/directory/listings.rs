//! When a listing is visible, to whom, and what it shows.

use muster_shared::{control::Command, http::Page};
use serde_json::json;

use crate::service::{HOST_KEY, Service, until};

#[tokio::test]
pub(crate) async fn a_listing_shows_only_while_its_presence_is_fresh_and_only_to_its_tenant() {
    let mut s = Service::start().await;
    let host = s.register(json!({"version": "1", "capacity": 4, "attributes": {"map": "dust"}})).await;
    let empty = json!({"sessions": [], "next": null});
    assert_eq!(s.http.bare("GET /v1/sessions", &s.key).await.expect(200), empty);

    s.report_presence(&host, 2).await;
    s.http.bare(&format!("GET /v1/sessions/{}/events", host.id), &host.lease).await.expect(200);
    s.await_visibility(&host, 404).await;
    s.settle().await;
    assert_eq!(s.http.bare("GET /v1/sessions", &s.key).await.expect(200), empty);
    let join = s.http.ask_to_join(&s.key, json!({"code": host.code, "version": "1"})).await;
    join.refused(409, "host_unreachable", "host");

    s.report_presence(&host, 600).await;
    s.await_visibility(&host, 200).await;
    s.settle().await;
    let mut page = s.http.bare("GET /v1/sessions", &s.guest().await).await.expect(200);
    let created = page["sessions"][0]["created_at_ms"].take().as_u64().unwrap();
    assert!((1..=host.renewal.now_ms.0).contains(&created));
    let listing = json!({
        "id": host.id, "name": "Dust", "version": "1", "capacity": 4, "players": 0, "free": 4, "revision": 1,
        "visibility": "public", "region": "default", "created_at_ms": null, "attributes": {"map": "dust"}
    });
    assert_eq!(page["sessions"], json!([listing]));
    assert_eq!(s.http.bare("GET /v1/sessions", &s.other_key).await.expect(200), empty);
}

#[tokio::test]
pub(crate) async fn a_lapsed_lease_ends_the_listing_whatever_its_presence() {
    let mut s = Service::with(|config| config.lease_seconds = 3).await;
    let host = s.register(json!({})).await;
    s.report_presence(&host, 600).await;
    let poll = format!("GET /v1/sessions/{}/events", host.id);
    until(async || s.http.bare(&poll, &host.lease).await.status == 401).await;
    s.settle().await;
    assert_eq!(s.http.bare("GET /v1/sessions", &s.key).await.expect(200)["sessions"], json!([]));
    let lapsed = s.http.bare(&format!("POST /v1/sessions/{}/renew", host.id), &host.lease).await;
    lapsed.refused(401, "unauthorized", "expired");
}

#[tokio::test]
pub(crate) async fn the_mediator_follows_renewal_and_removal() {
    let mut s = Service::start().await;
    let host = s.listed(json!({})).await;
    let renewal = s.http.bare(&format!("POST /v1/sessions/{}/renew", host.id), &host.lease).await.expect(200);
    let Command::GrantPresence(grant) = s.mediator.command().await else { panic!("no presence grant") };
    assert_eq!(json!(grant.expires_at), renewal["lease_expires_at_ms"]);

    let update =
        s.http.call(&format!("PATCH /v1/sessions/{}", host.id), &host.lease, json!({"players": 3})).await;
    assert_eq!((&update.expect(200)["players"], &update.expect(200)["name"]), (&json!(3), &json!("Dust")));

    s.http.bare(&format!("DELETE /v1/sessions/{}", host.id), &host.lease).await.expect(204);
    assert_eq!(s.mediator.command().await, Command::RevokePresence(host.presence.id));
    s.http.ask_to_join(&s.key, json!({"code": host.code})).await.refused(404, "not_found", "code");
}

#[tokio::test]
async fn sessions_take_the_shards_in_turn_up_to_the_limit() {
    let mut s = Service::with(|config| config.max_sessions = 4).await;
    for shard in 0..4 {
        assert_eq!(s.register(json!({})).await.presence.id.shard().0, shard);
    }
    let one_more = s.http.call("POST /v1/sessions", &s.key, json!({"name": "x", "host_key": HOST_KEY})).await;
    one_more.refused(503, "overloaded", "max_sessions");
}

#[tokio::test]
pub(crate) async fn pages_stay_in_step_when_the_cursors_own_listing_goes() {
    let mut s = Service::start().await;
    let mut ids = Vec::new();
    for _ in 0..4 {
        ids.push(s.listed(json!({"version": "1"})).await.id);
    }
    s.listed(json!({"version": "2"})).await;

    let page = async |cursor: &str| -> Page {
        let answer =
            s.http.bare(&format!("GET /v1/sessions?limit=2&version=1&cursor={cursor}"), &s.key).await;
        serde_json::from_value(answer.expect(200)).unwrap()
    };
    let first = page("").await;
    s.http.bare(&format!("DELETE /v1/sessions/{}", first.sessions[1].id), &s.key).await.expect(204);
    s.settle().await;
    let second = page(first.next.as_ref().unwrap()).await;
    ids.sort();
    assert_eq!(
        first.sessions.iter().chain(&second.sessions).map(|listing| listing.id).collect::<Vec<_>>(),
        ids
    );
    assert_eq!(second.next, None);
}
