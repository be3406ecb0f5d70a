//! Each rate limit stops those it is meant for, and nobody else.
//!
//! Every limit here is one a minute, so that no bucket refills during a test.

use muster_api::{AddressRates, Setup};
use muster_shared::Token;
use serde_json::json;

use crate::service::{Answer, HOST_KEY, Http, OPERATOR_KEY, Service, send};

/// Only `127.0.0.1` is exempt, `127.0.0.9` is a proxy, and any other address may do each thing once.
async fn strict(adjust: impl FnOnce(&mut Setup)) -> Service {
    Service::launch(|setup| {
        setup.config.trusted_proxies = vec!["127.0.0.9".parse().unwrap()];
        setup.config.rates = AddressRates {
            tokens_per_minute: 1,
            joins_per_minute: 1,
            registrations_per_minute: 1,
            requests_per_minute: 1,
            failures_per_minute: 1,
            exempt: vec!["127.0.0.1".parse().unwrap()],
        };
        adjust(setup);
    })
    .await
}

fn from(s: &Service, host: u8) -> Http {
    Http::new(s.api.public_address(), [127, 0, 0, host])
}

async fn walk_in(http: &Http, header: &str, value: &str) -> Answer {
    send(http.request("POST /v1/tokens").header(header, value).json(&json!({"tenant": "demo/dev"}))).await
}

#[track_caller]
fn limited(answer: &Answer, setting: &str) {
    answer.refused(429, "rate_limited", setting);
    assert!((1..=60).contains(&answer.headers["retry-after"].to_str().unwrap().parse::<u64>().unwrap()));
}

#[tokio::test]
async fn an_address_limits_its_players_but_no_backend_and_no_running_match() {
    let mut s = strict(|_| ()).await;
    let (host, crowded) = (s.listed(json!({})).await, from(&s, 2));
    let (grant, _) = s.join(&s.key.clone(), json!({"session": host.id})).await;
    for (route, setting) in [
        ("POST /v1/joins", "api.rates.joins_per_minute"),
        ("POST /v1/sessions", "api.rates.registrations_per_minute"),
        ("GET /v1/sessions", "api.rates.requests_per_minute"),
    ] {
        assert_ne!(crowded.bare(route, &s.guest().await).await.status, 429);
        limited(&crowded.bare(route, &s.guest().await).await, setting);
        assert_ne!(from(&s, 3).bare(route, &s.guest().await).await.status, 429);
        assert_ne!(crowded.bare(route, &s.key).await.status, 429);
    }
    crowded.bare(&format!("POST /v1/sessions/{}/renew", host.id), &host.lease).await.expect(200);
    let report = format!("POST /v1/joins/{}/outcome", grant.meeting.attempt);
    crowded.call(&report, &grant.report_token, json!({"outcome": "connected"})).await.expect(204);
    send(crowded.request("GET /readyz")).await.expect(200);

    s.setup.config.rates.requests_per_minute = 0;
    s.api.reload(&s.setup).unwrap();
    crowded.bare("GET /v1/sessions", &s.guest().await).await.expect(200);
}

#[tokio::test]
async fn only_a_trusted_proxy_can_name_the_address_that_counts() {
    let s = strict(|setup| setup.config.rates.exempt.push("127.0.0.9".parse().unwrap())).await;
    let (stranger, proxy) = (from(&s, 2), from(&s, 9));
    walk_in(&stranger, "x-forwarded-for", "192.0.2.1").await.expect(200);
    for (header, value) in [("x-forwarded-for", "127.0.0.1"), ("forwarded", "for=192.0.2.2")] {
        limited(&walk_in(&stranger, header, value).await, "api.rates.tokens_per_minute");
    }
    for (hops, status) in [
        ("192.0.2.1", 200),
        ("192.0.2.2", 200),
        ("192.0.2.3, ::ffff:192.0.2.1", 429),
        ("2001:db8::1", 200),
        ("2001:db8::2", 429),
        ("2001:db8:0:1::1", 200),
    ] {
        assert_eq!(walk_in(&proxy, "x-forwarded-for", hops).await.status, status, "{hops}");
    }
}

#[tokio::test]
async fn failures_are_limited_but_a_host_always_learns_that_its_lease_is_over() {
    let mut s = strict(|setup| setup.config.rates.requests_per_minute = 0).await;
    let (host, http, wrong) = (s.register(json!({})).await, from(&s, 2), Token::new("wrong"));
    http.bare("GET /v1/sessions", &wrong).await.expect(401);
    limited(&http.bare("GET /v1/sessions", &wrong).await, "api.rates.failures_per_minute");
    http.bare("GET /v1/sessions", &s.key).await.expect(200);
    http.bare(&format!("DELETE /v1/sessions/{}", host.id), &host.lease).await.expect(204);
    http.bare(&format!("POST /v1/sessions/{}/renew", host.id), &host.lease).await.expect(401);

    let operator = Http::new(s.api.operator_address(), [127, 0, 0, 2]);
    operator.bare("GET /metrics", &wrong).await.expect(401);
    limited(&operator.bare("GET /metrics", &Token::new(OPERATOR_KEY)).await, "api.rates.failures_per_minute");
}

#[tokio::test]
async fn a_player_is_limited_at_any_address() {
    let s = strict(|setup| setup.tenants[0].rates.player_joins_per_minute = 1).await;
    let (player, nowhere) = (s.guest().await, json!({"code": "AAAAAAAA"}));
    from(&s, 2).ask_to_join(&player, nowhere.clone()).await.expect(404);
    limited(&from(&s, 3).ask_to_join(&player, nowhere.clone()).await, "tenant.rates.player_joins_per_minute");
    from(&s, 3).ask_to_join(&s.guest().await, nowhere).await.expect(404);
}

#[tokio::test]
async fn a_tenants_limit_touches_neither_other_tenants_nor_its_running_matches() {
    let mut s = strict(|setup| {
        let rates = &mut setup.tenants[0].rates;
        [rates.tokens_per_minute, rates.registrations_per_minute, rates.requests_per_minute] = [1; 3];
        rates.host_requests_per_minute = 60;
    })
    .await;
    let (player, host) = (s.guest().await, s.register(json!({})).await);
    limited(&walk_in(&s.http, "accept", "*/*").await, "tenant.rates.tokens_per_minute");
    let body = json!({"name": "Dust", "host_key": HOST_KEY});
    limited(
        &s.http.call("POST /v1/sessions", &s.key, body.clone()).await,
        "tenant.rates.registrations_per_minute",
    );
    s.http.call("POST /v1/sessions", &s.other_key, body).await.expect(201);
    s.http.bare("GET /v1/sessions", &s.key).await.expect(200);
    limited(&s.http.bare("GET /v1/sessions", &player).await, "tenant.rates.requests_per_minute");

    let (http, update) = (from(&s, 2), format!("PATCH /v1/sessions/{}", host.id));
    crate::service::until(async || {
        http.bare(&update, &host.lease).await.text.contains("host_requests_per_minute")
    })
    .await;
    for _ in 0..3 {
        http.bare(&format!("POST /v1/sessions/{}/renew", host.id), &host.lease).await.expect(200);
    }
}
