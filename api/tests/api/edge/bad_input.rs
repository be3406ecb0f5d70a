//! Requests as people really send them either work or get a problem document that names the cause.

use std::io;

use serde_json::{Map, json};

use crate::service::{HOST_KEY, Service, merged, send};

#[tokio::test]
async fn harmless_sloppiness_works() {
    let s = Service::start().await;
    for body in ["\u{feff}{\r\n\"user_id\": \"ada\"}\r\n", ""] {
        let request =
            s.http.request("POST /v1/tokens").header("authorization", format!("bEARER  {}", s.key.expose()));
        let answer =
            send(request.header("content-type", "application/x-www-form-urlencoded").body(body)).await;
        assert_eq!(answer.expect(200)["guest"], body.is_empty());
    }
}

#[tokio::test]
async fn a_whole_number_may_be_written_as_a_float() {
    let mut s = Service::start().await;
    let host = s.listed(json!({"capacity": 8.0, "attributes": {"gravity": 2.0}})).await;
    let route = format!("PATCH /v1/sessions/{}", host.id);
    let listing =
        s.http.call(&route, &host.lease, json!({"players": 3.0, "capacity": null})).await.expect(200);
    assert_eq!([&listing["players"], &listing["capacity"]], [&json!(3), &json!(8)]);
    assert!(listing["attributes"]["gravity"].is_f64());
    for players in [json!(2.5), json!(-1.0), json!(65536.0), json!(-1), json!(65536), json!("3")] {
        let answer = s.http.call(&route, &host.lease, json!({"players": players})).await;
        answer.refused(400, "invalid_request", "a whole number");
    }
    s.http.bare("GET /v1/sessions?limit=10.0", &s.key).await.expect(200);
    s.http.bare("GET /v1/sessions?limit=10.5", &s.key).await.refused(400, "invalid_request", "whole number");
}

#[tokio::test]
async fn a_bad_body_is_named() {
    let s = Service::start().await;
    let post = || s.http.request("POST /v1/sessions").bearer_auth(s.key.expose());
    let malformed: [(&[u8], &str); 9] = [
        (b"{\n\"name\": 7}", "`name`: invalid type: integer `7`, expected a string at line 2 column 9"),
        (b"{\"nmae\\u001b\": 1}", "unknown field `nmae\\u{1b}`"),
        (b"{\"host_key\": \"ab\"}", "`host_key`: expected 64 hexadecimal digits"),
        (b"{\"name\": ", "not valid JSON"),
        (b"", "missing field `name`"),
        (b"[]", "JSON object"),
        (b"name=x", "JSON object"),
        (b"\xff\xfe{\0}\0", "UTF-16"),
        (b"{\"name\": \"\xe9\"}", "not UTF-8"),
    ];
    for (body, cause) in malformed {
        send(post().body(body)).await.refused(400, "invalid_request", cause);
    }
    send(post().body(vec![b' '; 1 << 20])).await.refused(413, "too_large", "16384");
    let chunks = futures_util::stream::iter((0..17).map(|_| io::Result::Ok(vec![b' '; 1024])));
    send(post().body(reqwest::Body::wrap_stream(chunks))).await.refused(413, "too_large", "16384");
}

#[tokio::test]
async fn a_listing_past_a_limit_is_refused_on_registration_and_on_update() {
    let mut s = Service::start().await;
    let host = s.register(json!({})).await;
    let valid = json!({"name": "Dust", "host_key": HOST_KEY});
    let many: Map<_, _> = (0..33).map(|index| (index.to_string(), json!(1))).collect();
    for (fields, cause) in [
        (json!({"name": " "}), "`name` is blank"),
        (json!({"name": "x".repeat(4096)}), "limit is 4096"),
        (json!({"capacity": 0}), "1 to 256"),
        (json!({"capacity": 257}), "1 to 256"),
        (json!({"attributes": many}), "limit is 32"),
        (json!({"attributes": {"tags": []}}), "\"tags\""),
    ] {
        let registration =
            s.http.call("POST /v1/sessions", &s.key, merged(valid.clone(), fields.clone())).await;
        registration.refused(400, "invalid_request", cause);
        let update = s.http.call(&format!("PATCH /v1/sessions/{}", host.id), &host.lease, fields).await;
        update.refused(400, "invalid_request", cause);
    }
    let relayed = s.http.call("POST /v1/sessions", &s.key, merged(valid, json!({"relay": "always"}))).await;
    relayed.refused(403, "forbidden", "`never`");
}

#[tokio::test]
async fn a_bad_route_method_path_or_query_is_named() {
    let s = Service::start().await;
    s.http.bare("GET /v1/nothing", &s.key).await.refused(404, "not_found", "no such route");
    let put = s.http.bare("PUT /v1/tokens", &s.key).await;
    put.refused(405, "invalid_request", "PUT");
    assert_eq!(put.headers["allow"], "POST");
    for (rest, cause) in [
        ("/abc", "32 hexadecimal digits"),
        ("/%ff", "32 hexadecimal digits"),
        ("?limit=0", "1 to 200"),
        ("?limit=ten", "`limit`"),
        ("?limit=1&limit=2", "twice"),
        ("?verison=1", "`verison`"),
        ("?cursor=x", "`cursor`"),
    ] {
        s.http.bare(&format!("GET /v1/sessions{rest}"), &s.key).await.refused(400, "invalid_request", cause);
    }
    s.http.ask_to_join(&s.key, json!({})).await.refused(400, "invalid_request", "exactly one");
}

#[tokio::test]
async fn a_request_head_that_cannot_be_read_gets_a_problem_document() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    let s = Service::start().await;
    let heads = [
        ("GET /healthz HTTP/1.1\r\nContent-Length: abc\r\n\r\n".to_owned(), 400, "header"),
        (format!("GET /?{} HTTP/1.1\r\n\r\n", "q".repeat(70_000)), 414, "URL"),
        (format!("GET / HTTP/1.1\r\n{}\r\n", "a: b\r\n".repeat(110)), 431, "headers"),
    ];
    for (head, status, cause) in heads {
        let mut stream = tokio::net::TcpStream::connect(s.api.public_address()).await.unwrap();
        stream.write_all(head.as_bytes()).await.unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).await.unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        let problem: muster_shared::http::Problem = serde_json::from_str(body).unwrap();
        assert!(head.contains("application/problem+json") && problem.detail.contains(cause), "{answer}");
        assert_eq!(problem.status, status);
    }
}
