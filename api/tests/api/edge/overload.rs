//! New work is refused first, and running matches are served.

use std::time::{Duration, SystemTime};

use muster_api::TenantConfig;
use muster_shared::{
    Outcome, Shard, Timestamp,
    control::{Command, Event, MAX_TENANTS},
};
use serde_json::json;

use crate::service::{HOST_KEY, Http, OPERATOR_KEY, Service, send, until};

#[tokio::test]
async fn at_its_cap_the_api_refuses_new_work_and_serves_running_matches() {
    let mut service = Service::with(|config| config.overload.max_running = 1).await;
    let host = service.listed(json!({})).await;
    let (key, target) = (service.key.clone(), json!({"session": host.id}));
    let (grant, _) = service.join(&key, target.clone()).await;
    let http = &service.http;

    // A request whose mediator has not answered holds the one place, until the API gives up on it.
    for (route, is_shed) in [
        ("POST /v1/tokens".to_owned(), true),
        ("POST /v1/sessions".to_owned(), true),
        ("POST /v1/joins".to_owned(), true),
        ("POST /v1/rooms/tickets".to_owned(), true),
        ("GET /v1/sessions".to_owned(), true),
        (format!("POST /v1/sessions/{}/renew", host.id), false),
        (format!("GET /v1/sessions/{}/events?wait=0", host.id), false),
        (format!("POST /v1/joins/{}/outcome", grant.meeting.attempt), false),
        ("GET /readyz".to_owned(), false),
    ] {
        let answer = loop {
            let meanwhile = async {
                let attempt = loop {
                    if let Command::OpenAttempt(opened) = service.mediator.command().await {
                        break opened.attempt;
                    }
                };
                let answer = http.call(&route, &host.lease, json!({})).await;
                service.mediator.tell(Event::AttemptRefused { attempt, outcome: Outcome::Overloaded }).await;
                answer
            };
            let (held, answer) = tokio::join!(http.ask_to_join(&key, target.clone()), meanwhile);
            if held.expect(503)["code"] == "overloaded" {
                break answer;
            }
        };
        if is_shed {
            answer.refused(503, "overloaded", "api.overload.max_running");
            assert_eq!(answer.headers["retry-after"], "2");
        } else {
            assert!(answer.status < 500, "{route}: {}", answer.text);
        }
    }
    http.bare("GET /v1/sessions", &key).await.expect(200);
    let operator = Http::new(service.api.operator_address(), [127, 0, 0, 1]);
    let scrape = send(operator.request("GET /metrics").bearer_auth(OPERATOR_KEY));
    let answer = async {
        while service.mediator.command().await != Command::QueryStats {}
        service.mediator.tell(Event::Stats(Vec::new())).await;
    };
    let metrics = tokio::join!(scrape, answer).0.text;
    assert!(metrics.contains("muster_api_new_work_running 0\n") && !metrics.contains("shed_total 0\n"));
}

#[tokio::test]
async fn new_sessions_avoid_overloaded_workers_and_are_refused_when_all_are() {
    let mut service = Service::start().await;
    let host = service.register(json!({})).await;
    let later = Timestamp::from(SystemTime::now()) + Duration::from_secs(600);
    let word =
        |step, until| Event::Overloaded { shards: (0..=u8::MAX).step_by(step).map(Shard).collect(), until };

    service.mediator.tell(word(2, later)).await;
    // Events are taken in order.
    service.report_presence(&host, 600).await;
    service.await_visibility(&host, 200).await;
    for shard in [1, 3, 5] {
        assert_eq!(service.register(json!({})).await.presence.id.shard(), Shard(shard));
    }

    service.mediator.tell(word(1, later)).await;
    let (http, key, body) = (&service.http, &service.key, json!({"name": "Dust", "host_key": HOST_KEY}));
    let register = async || http.call("POST /v1/sessions", key, body.clone()).await;
    until(async || register().await.status != 201).await;
    register().await.refused(503, "overloaded", "the mediator is saturated");
    http.bare(&format!("POST /v1/sessions/{}/renew", host.id), &host.lease).await.expect(200);

    service.mediator.tell(word(1, Timestamp(1))).await;
    until(async || register().await.status == 201).await;
}

#[test]
fn more_tenants_than_a_mediator_holds_are_refused_in_the_configuration() {
    let tenant = |number| TenantConfig { name: format!("game/{number}"), ..TenantConfig::default() };
    let tenants: Vec<_> = (0..=MAX_TENANTS).map(tenant).collect();
    assert!(TenantConfig::validate_all(&tenants).unwrap_err().problem.contains("a mediator holds 4096"));
    assert!(TenantConfig::validate_all(&tenants[1..]).is_ok());
}
