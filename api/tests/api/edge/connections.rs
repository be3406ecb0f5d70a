//! Slow, idle and surplus connections are closed, and no others.

use std::time::Duration;

use muster_api::ConnectionsConfig;
use serde_json::json;
use tokio::{io::AsyncWriteExt, net::TcpStream, time::timeout};

use super::socket::{HEALTH, next, open, rest};
use crate::service::{DEADLINE, Service, until};

/// Only the time-outs that `adjust` shortens can end a connection within a test.
async fn service(adjust: impl FnOnce(&mut ConnectionsConfig)) -> Service {
    Service::with(|config| {
        let limits = &mut config.connections;
        [limits.head_seconds, limits.body_seconds, limits.idle_seconds, limits.stall_seconds] = [600; 4];
        adjust(limits);
    })
    .await
}

#[tokio::test]
async fn a_head_that_never_ends_is_cut_off_however_it_trickles() {
    let s = service(|limits| limits.head_seconds = 1).await;
    let silent = open(s.api.public_address(), 1, "").await;
    let mut resting = open(s.api.public_address(), 1, HEALTH).await;
    assert!(next(&mut resting).await.contains("200 OK"));
    let mut second = open(s.api.operator_address(), 1, "GET /openapi.json?").await;
    until(async || second.write_all(b"a").await.is_err()).await;
    assert_eq!(rest(silent).await, "");

    resting.write_all(HEALTH.as_bytes()).await.unwrap();
    assert!(next(&mut resting).await.contains("200 OK"), "rest between requests is no slow head");
    resting.write_all(b"GET /heal").await.unwrap();
    assert_eq!(rest(resting).await, "");
}

#[tokio::test]
async fn a_slow_body_is_told_so() {
    let s = service(|limits| limits.body_seconds = 1).await;
    let stream =
        open(s.api.public_address(), 1, "POST /v1/tokens HTTP/1.1\r\nContent-Length: 9\r\n\r\n{").await;
    let answer = rest(stream).await;
    assert!(answer.starts_with("HTTP/1.1 408") && answer.contains("Content-Length"), "{answer}");
}

#[tokio::test]
async fn an_idle_connection_is_closed_while_event_streams_and_long_polls_live_on() {
    let mut s = service(|limits| {
        [limits.head_seconds, limits.body_seconds, limits.idle_seconds, limits.stall_seconds] = [2; 4];
    })
    .await;
    let (host, address) = (s.register(json!({})).await, s.api.public_address());
    let events = format!(
        "GET /v1/sessions/{}/events?wait=55 HTTP/1.1\r\nAuthorization: Bearer {}\r\n",
        host.id,
        host.lease.expose()
    );
    let poll = open(address, 1, &format!("{events}\r\n")).await;
    let stream = open(address, 1, &format!("{events}Accept: text/event-stream\r\n\r\n")).await;
    assert!(rest(open(address, 1, HEALTH).await).await.contains("200 OK"));
    tokio::time::sleep(Duration::from_millis(500)).await;
    s.report_presence(&host, 600).await;
    for mut waiting in [poll, stream] {
        until(async || next(&mut waiting).await.contains("listed")).await;
    }
}

#[tokio::test]
async fn a_caller_that_stops_reading_is_cut_off() {
    let s = service(|limits| limits.stall_seconds = 1).await;
    let mut stream = open(s.api.public_address(), 1, "").await;
    let requests = "GET /openapi.json HTTP/1.1\r\n\r\n".repeat(1000);
    let ask = async { while stream.write_all(requests.as_bytes()).await.is_ok() {} };
    timeout(DEADLINE, ask).await.expect("the API keeps the connection");
}

async fn served(s: &Service, host: u8, request: &str) -> Option<TcpStream> {
    let mut stream = open(s.api.public_address(), host, request).await;
    next(&mut stream).await.contains("200 OK").then_some(stream)
}

#[tokio::test]
async fn the_caps_stop_strangers_but_neither_proxies_nor_backends() {
    let s = Service::with(|config| {
        (config.connections.max, config.connections.per_address) = (12, 2);
        config.rates.exempt = vec!["127.0.0.1".parse().unwrap()];
        config.trusted_proxies = vec!["127.0.0.4".parse().unwrap()];
    })
    .await;
    let browse = format!("GET /v1/sessions HTTP/1.1\r\nAuthorization: Bearer {}\r\n\r\n", s.key.expose());
    let mut held = vec![served(&s, 3, &browse).await.unwrap(), served(&s, 2, HEALTH).await.unwrap()];
    let second = served(&s, 2, HEALTH).await.unwrap();
    assert!(served(&s, 2, HEALTH).await.is_none());
    drop(second);
    until(async || served(&s, 2, HEALTH).await.is_some()).await;

    while let Some(stream) = served(&s, 1, HEALTH).await {
        held.push(stream);
        assert!(held.len() <= 13, "the backend's connection and 12 others");
    }
    assert!(held.len() > 5, "an exempt address passes the cap of one address");
    for host in [3, 3, 3, 4, 4, 4] {
        held.push(served(&s, host, HEALTH).await.unwrap());
    }
}
