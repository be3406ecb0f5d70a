//! Completes the handlers' OpenAPI document with what every route has in common.

use axum::http::Method;
use muster_shared::http::Problem;
use serde_json::{Map, Value, json};
use utoipa::OpenApi;

use crate::edge::{Side, idempotency};

#[derive(OpenApi)]
#[openapi(components(schemas(Problem)))]
struct Problems;

/// Which operations can give an error.
#[derive(Clone, Copy)]
enum Given {
    Always,
    WithCredential,
    WithCondition,
}

const ERRORS: [(&str, &str, Given, &str); 10] = [
    ("400", "InvalidRequest", Given::Always, "The body, path, query or a header is malformed."),
    ("401", "Unauthorized", Given::WithCredential, "There is no working credential."),
    ("403", "Forbidden", Given::WithCredential, "The credential may not do this."),
    ("404", "NotFound", Given::WithCredential, "There is no such object, or it is another's."),
    ("408", "RequestTimeout", Given::Always, "The body did not arrive in time."),
    ("409", "Conflict", Given::WithCredential, "The object's state does not allow this; see `code`."),
    ("412", "PreconditionFailed", Given::WithCondition, "`If-Match` is not the current revision."),
    ("413", "TooLarge", Given::Always, "The body is too large."),
    ("429", "RateLimited", Given::Always, "The caller is over a limit."),
    ("503", "Unavailable", Given::Always, "The service cannot do this at present."),
];

const PUBLIC_SCHEMES: &[(&str, &str)] = &[
    ("publisher_key", "A backend's key, from the operator. It stays on the studio's servers."),
    ("player_token", "A player's token, from `POST /v1/tokens`."),
    ("lease", "A host's credential for one session, from its registration or latest renewal."),
    ("server_lease", "A dedicated server's credential, from its registration or latest renewal."),
    ("report_token", "A client's credential for one attempt, from its join grant."),
];
const OPERATOR_SCHEMES: &[(&str, &str)] = &[("operator_key", "An operator's key.")];

pub(crate) fn document(mut generated: utoipa::openapi::OpenApi, side: Side) -> Value {
    generated.merge(Problems::openapi());
    let mut document = serde_json::to_value(generated).expect("an OpenAPI document always encodes");
    let (title, description, schemes) = match side {
        Side::Public => ("Muster", "Lists, finds and joins matches and rooms.", PUBLIC_SCHEMES),
        Side::Operator => ("Muster operations", "Watches and steers a running service.", OPERATOR_SCHEMES),
    };
    let (version, license) = (env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_LICENSE"));
    document["info"] = json!({
        "title": title,
        "description": description,
        "version": version,
        "license": {"name": license, "identifier": license},
    });
    for (name, description) in schemes {
        document["components"]["securitySchemes"][name] =
            json!({"type": "http", "scheme": "bearer", "description": description});
    }
    for (status, name, _, description) in ERRORS {
        document["components"]["responses"][name] = problem(status, description);
    }
    let schemas = document["components"]["schemas"].clone();
    for (path, item) in members(&mut document["paths"]) {
        for (method, operation) in members(item).filter(|(_, member)| member.get("responses").is_some()) {
            add_errors(operation);
            allow_empty_body(operation, &schemas);
            if side == Side::Public && method == "post" && idempotency::applies(&Method::POST, path) {
                add_idempotency(operation);
            }
        }
    }
    document
}

fn members(object: &mut Value) -> impl Iterator<Item = (&String, &mut Value)> {
    object.as_object_mut().into_iter().flat_map(Map::iter_mut)
}

fn problem(status: &str, description: &str) -> Value {
    let content = json!({"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}});
    let mut response = json!({"description": description, "content": content});
    if matches!(status, "429" | "503") {
        response["headers"]["Retry-After"] = json!({
            "description": "The seconds to wait.",
            "required": true,
            "schema": {"type": "integer", "minimum": 0},
        });
    }
    response
}

fn parameters(operation: &Value) -> &[Value] {
    operation["parameters"].as_array().map_or(&[], Vec::as_slice)
}

fn add_errors(operation: &mut Value) {
    let secured = operation["security"].as_array().into_iter().flatten().any(|scheme| *scheme != json!({}));
    let mut names = parameters(operation).iter().filter_map(|parameter| parameter["name"].as_str());
    let conditional = names.any(|name| name.eq_ignore_ascii_case("if-match"));
    for (status, name, given, _) in ERRORS {
        let possible = match given {
            Given::Always => true,
            Given::WithCredential => secured,
            Given::WithCondition => conditional,
        };
        if possible {
            operation["responses"][status] = json!({"$ref": format!("#/components/responses/{name}")});
        }
    }
}

/// An empty body means `{}`, so a body is required only if one of its fields is.
fn allow_empty_body(operation: &mut Value, schemas: &Value) {
    let schema = operation["requestBody"]["content"]["application/json"]["schema"]["$ref"].as_str();
    if let Some((_, name)) = schema.and_then(|reference| reference.rsplit_once('/')) {
        operation["requestBody"]["required"] = schemas[name]["required"].is_array().into();
    }
}

fn add_idempotency(operation: &mut Value) {
    let key = json!({
        "name": "Idempotency-Key",
        "in": "header",
        "description": "Repeating a request with the same key and credential gives its first answer again.",
        "schema": {"type": "string", "minLength": 1, "maxLength": idempotency::KEY_BYTES, "pattern": "^[!-~]+$"},
    });
    operation["parameters"] = parameters(operation).iter().cloned().chain([key]).collect();
    for (_, success) in members(&mut operation["responses"]).filter(|(status, _)| status.starts_with('2')) {
        success["headers"]["Idempotent-Replayed"] = json!({
            "description": "Present when this is an earlier answer, given again.",
            "schema": {"type": "string", "enum": ["true"]},
        });
    }
}
