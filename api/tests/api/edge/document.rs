//! The OpenAPI documents hold what every route has in common.

use serde_json::{Value, json};

use crate::service::{Http, Service, send};

fn references<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::Object(members) => {
            found.extend(members.get("$ref").and_then(Value::as_str));
            members.values().for_each(|member| references(member, found));
        }
        Value::Array(items) => items.iter().for_each(|item| references(item, found)),
        _ => {}
    }
}

#[tokio::test]
async fn every_reference_resolves() {
    let s = Service::start().await;
    for address in [s.api.public_address(), s.api.operator_address()] {
        let document =
            send(Http::new(address, [127, 0, 0, 1]).request("GET /openapi.json")).await.expect(200);
        let mut found = Vec::new();
        references(&document, &mut found);
        assert!(found.contains(&"#/components/schemas/Problem"));
        found.retain(|reference| document.pointer(&reference[1..]).is_none());
        assert!(found.is_empty(), "{found:?}");
    }
}

#[tokio::test]
async fn errors_and_idempotency_keys_are_on_the_operations_that_have_them() {
    let s = Service::start().await;
    let document = send(s.http.request("GET /openapi.json")).await.expect(200);
    for (path, method, expected) in [
        ("/v1/keys", "get", [false, false, false]),
        ("/v1/tokens", "post", [true, false, false]),
        ("/v1/joins", "post", [true, false, true]),
        ("/v1/sessions/{id}", "patch", [true, true, false]),
        ("/v1/sessions/{id}/host", "post", [true, true, true]),
    ] {
        let operation = &document["paths"][path][method];
        let gives = |status| operation["responses"].get(status).is_some();
        let keyed = operation["parameters"].to_string().contains("Idempotency-Key");
        assert_eq!([gives("401"), gives("412"), keyed], expected, "{method} {path}");
    }
    assert_eq!(document["components"]["securitySchemes"]["lease"]["scheme"], json!("bearer"));
}
