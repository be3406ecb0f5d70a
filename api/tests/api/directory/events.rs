//! A host's events, by stream and by long poll.

use muster_shared::http::Registration;
use reqwest::Response;
use serde_json::json;

use crate::service::Service;

async fn stream(s: &Service, host: &Registration, last_event_id: &str) -> Response {
    let request =
        s.http.request(&format!("GET /v1/sessions/{}/events", host.id)).bearer_auth(host.lease.expose());
    request.header("accept", "text/event-stream").header("last-event-id", last_event_id).send().await.unwrap()
}

async fn read_until(stream: &mut Response, wanted: &str) -> String {
    let mut text = String::new();
    while !text.contains(wanted) {
        text += str::from_utf8(&stream.chunk().await.unwrap().expect("the stream ended")).unwrap();
    }
    text
}

#[tokio::test]
pub(crate) async fn a_stream_delivers_resumes_and_ends_with_its_session() {
    let mut s = Service::start().await;
    let host = s.register(json!({})).await;
    let mut live = stream(&s, &host, "").await;
    assert_eq!(live.headers()["x-accel-buffering"], "no");
    assert_eq!(live.headers()["content-type"], "text/event-stream");
    s.report_presence(&host, 600).await;
    read_until(&mut live, "id: 1\ndata: {\"type\":\"listed\"}\n\n").await;
    let (_, opened) = s.join(&s.guest().await, json!({"session": host.id})).await;
    let attempt = opened.attempt.to_string();
    assert!(read_until(&mut live, &attempt).await.contains("id: 2\n"));
    assert!(!read_until(&mut stream(&s, &host, "1").await, &attempt).await.contains("listed"));

    s.http.bare(&format!("DELETE /v1/sessions/{}", host.id), &host.lease).await.expect(204);
    assert!(!live.text().await.unwrap().contains("id: "));
}

#[tokio::test]
pub(crate) async fn a_long_poll_waits_resumes_and_hears_of_each_return_of_the_presence() {
    let mut s = Service::start().await;
    let host = s.register(json!({})).await;
    let route = |query: &str| format!("GET /v1/sessions/{}/events?{query}", host.id);
    let waiting = tokio::spawn(s.http.request(&route("")).bearer_auth(host.lease.expose()).send());
    assert_eq!(
        s.http.bare(&route("wait=1"), &host.lease).await.expect(200),
        json!({"events": [], "next": 0})
    );
    s.report_presence(&host, 2).await;
    let woken: serde_json::Value = waiting.await.unwrap().unwrap().json().await.unwrap();
    assert_eq!(woken, json!({"events": [{"type": "listed"}], "next": 1}));

    s.await_visibility(&host, 404).await;
    s.report_presence(&host, 600).await;
    assert_eq!(s.http.bare(&route("after=1"), &host.lease).await.expect(200)["next"], 2);
    s.http.bare(&route("after=9"), &host.lease).await.refused(400, "invalid_request", "newest event is 2");
}

#[tokio::test]
async fn shutdown_ends_streams_and_frees_the_port() {
    let mut s = Service::start().await;
    let host = s.register(json!({})).await;
    let live = stream(&s, &host, "").await;
    s.api.shutdown().await;
    assert!(!live.text().await.unwrap().contains("id: "));
    assert!(s.http.request("GET /healthz").send().await.is_err());
}
