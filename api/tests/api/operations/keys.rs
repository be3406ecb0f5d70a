//! What each kind of operator key reaches.

use muster_api::OperatorConfig;
use muster_shared::Token;
use serde_json::json;

use super::{Console, column, operator, sample, with_stats};
use crate::service::{HOST_KEY, Service};

#[tokio::test]
async fn a_scoped_key_sees_and_touches_only_its_tenants() {
    let (key, config) = operator("support", Some(" Other/DEV "), false);
    let mut s = Service::launch(|setup| setup.operators.push(config)).await;
    let foreign = s.listed(json!({})).await;
    let attempt = s.join(&s.key.clone(), json!({"session": foreign.id, "user_id": "ada"})).await.1.attempt;
    let own =
        s.http.call("POST /v1/sessions", &s.other_key, json!({"name": "a", "host_key": HOST_KEY})).await;
    let own = own.expect(201)["id"].as_str().unwrap().to_owned();
    let (scoped, root) = (Console::with(&s, &key), Console::root(&s));
    root.call("POST /v1/ops/revocations", json!({"tenant": "demo/dev", "user_id": "bob"})).await.expect(200);

    assert_eq!(column(&scoped.get("sessions").await["sessions"], "listing/id"), json!([own]));
    assert_eq!(scoped.get("joins?user_id=ada").await["joins"], json!([]));
    assert_eq!(scoped.get("audit").await["entries"], json!([]));
    let usage = with_stats(&mut s.mediator, &[sample("routes", &[], 0)], scoped.get("usage")).await;
    assert_eq!(column(&usage["tenants"], "tenant"), json!(["other/dev"]));
    for list in ["sessions", "joins", "audit", "usage"] {
        scoped.bare(&format!("GET /v1/ops/{list}?tenant=demo/dev")).await.refused(404, "not_found", "tenant");
    }
    scoped.bare(&format!("GET /v1/ops/joins/{attempt}")).await.refused(404, "not_found", "attempt");
    scoped.bare(&format!("DELETE /v1/ops/sessions/{}", foreign.id)).await.refused(
        404,
        "not_found",
        "session",
    );
    let revoke =
        scoped.call("POST /v1/ops/revocations", json!({"tenant": "demo/dev", "user_id": "ada"})).await;
    revoke.refused(404, "not_found", "tenant");
    for route in [
        "GET /metrics",
        "GET /v1/ops/overview",
        "GET /v1/ops/nodes",
        "GET /v1/ops/drain",
        "PUT /v1/ops/drain",
        "DELETE /v1/ops/drain",
    ] {
        scoped.call(route, json!({"seconds": 0})).await.refused(403, "forbidden", "tenants");
    }
    scoped.bare(&format!("DELETE /v1/ops/sessions/{own}")).await.expect(204);
    assert_eq!(column(&root.get("sessions").await["sessions"], "listing/id"), json!([foreign.id]));
}

#[tokio::test]
async fn a_read_only_key_looks_until_a_reload_removes_it() {
    let (key, config) = operator("prometheus", None, true);
    let mut s = Service::launch(|setup| setup.operators.push(config)).await;
    let host = s.register(json!({})).await;
    let reader = Console::with(&s, &key);
    assert_eq!(with_stats(&mut s.mediator, &[], reader.bare("GET /metrics")).await.status, 200);
    for route in [
        &format!("DELETE /v1/ops/sessions/{}", host.id),
        &format!("DELETE /v1/ops/revocations/{}?tenant=demo/dev", host.id),
        "POST /v1/ops/revocations",
        "PUT /v1/ops/drain",
        "DELETE /v1/ops/drain",
    ] {
        reader.call(route, json!({"seconds": 0})).await.refused(403, "forbidden", "read_only");
    }
    assert_eq!(column(&reader.get("sessions").await["sessions"], "present"), json!([false]));
    s.setup.operators.clear();
    s.api.reload(&s.setup).unwrap();
    for key in [&key, &s.key, &Token::new("x")] {
        Console::with(&s, key).bare("GET /v1/ops/sessions").await.refused(401, "unauthorized", "unknown");
    }
}

#[tokio::test]
async fn a_bad_operator_table_names_its_key_and_quotes_no_secret() {
    let s = Service::start().await;
    let ((key, good), (_, first)) = (operator("good", None, false), operator("first", None, false));
    let publisher = s.setup.tenants[0].publisher_keys[0].sha256.to_uppercase();
    for (bad, setting) in [
        (OperatorConfig { name: "Root".into(), ..good.clone() }, "operator.name"),
        (OperatorConfig { name: "FIRST".into(), ..good.clone() }, "operator.name"),
        (OperatorConfig { name: " ".into(), ..good.clone() }, "operator.name"),
        (OperatorConfig { sha256: key.expose().into(), ..good.clone() }, "operator.sha256"),
        (OperatorConfig { sha256: first.sha256.clone(), ..good.clone() }, "operator.sha256"),
        (OperatorConfig { sha256: publisher, ..good.clone() }, "operator.sha256"),
        (OperatorConfig { tenants: Some(vec![]), ..good.clone() }, "operator.tenants"),
        (OperatorConfig { tenants: Some(vec!["demo/prod".into()]), ..good.clone() }, "operator.tenants"),
    ] {
        let mut setup = s.setup.clone();
        setup.operators = vec![first.clone(), bad];
        let error = setup.validate().unwrap_err();
        assert_eq!(error.key, setting, "{error}");
        assert!(!error.problem.contains(key.expose()));
    }
}

#[tokio::test]
async fn the_root_key_pages_through_every_tenants_sessions() {
    let s = Service::start().await;
    let mut listed = Vec::new();
    for key in [&s.key, &s.other_key].repeat(3) {
        let answer = s.http.call("POST /v1/sessions", key, json!({"name": "a", "host_key": HOST_KEY})).await;
        listed.push(answer.expect(201)["id"].clone());
    }
    let (root, mut cursor) = (Console::root(&s), Some(String::new()));
    while let Some(at) = cursor {
        let page = root.get(&format!("sessions?limit=2&cursor={at}")).await;
        for id in column(&page["sessions"], "listing/id").as_array().unwrap() {
            listed.remove(listed.iter().position(|listed| listed == id).expect("each session comes once"));
        }
        cursor = page["next"].as_str().map(str::to_owned);
    }
    assert!(listed.is_empty());
    root.bare("GET /v1/ops/sessions?cursor=7").await.refused(400, "invalid_request", "cursor");
}
