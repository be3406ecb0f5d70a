//! An operator sees the whole fleet from any node.

use muster_api::{OperatorConfig, new_publisher_key};
use muster_load::service::Store;
use muster_shared::{Outcome, Token, control::Command};
use serde_json::{Value, json};

use super::rig::Fleet;
use crate::service::{Answer, HOST_KEY, Http, OPERATOR_KEY, Service, until};

fn console(node: &Service) -> Http {
    Http::new(node.api.operator_address(), [127, 0, 0, 1])
}

async fn ask(node: &Service, key: &Token, path: &str) -> Answer {
    console(node).bare(&format!("GET /v1/ops/{path}"), key).await
}

/// Reads a list two at a time, each page from the next node.
async fn walk(nodes: &[Service], key: &Token, list: &str) -> Vec<Value> {
    let (mut items, mut cursor) = (Vec::new(), String::new());
    for node in nodes.iter().cycle() {
        let page = ask(node, key, &format!("{list}?limit=2{cursor}")).await.expect(200);
        items.extend(page[list].as_array().unwrap().clone());
        let Some(next) = page["next"].as_str() else { break };
        cursor = format!("&cursor={next}");
    }
    items
}

fn column(items: &[Value], field: &str) -> Vec<Value> {
    items.iter().map(|item| item.pointer(field).unwrap().clone()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn lists_and_usage_cover_every_node_within_the_keys_tenants_and_name_a_silent_one() {
    let Some(store) = Store::single() else { return };
    let (root, (scoped, sha256)) = (Token::new(OPERATOR_KEY), new_publisher_key());
    let tenants = Some(vec!["other/dev".into()]);
    let support = OperatorConfig { name: "support".into(), sha256, tenants, read_only: false };
    let fleet = Fleet::on(store, 2, |setup| setup.operators.push(support.clone())).await;
    let (nodes, mut ids) = (&fleet.nodes, Vec::new());
    for (number, node) in nodes.iter().cycle().take(5).enumerate() {
        let key = if number == 0 { &node.other_key } else { &node.key };
        let listed =
            node.http.call("POST /v1/sessions", key, json!({"name": "Dust", "host_key": HOST_KEY})).await;
        ids.push(listed.expect(201)["id"].take());
        node.http.ask_to_join(key, json!({})).await.expect(400);
    }

    let listed = ask(&nodes[1], &root, "nodes").await.expect(200);
    let listed = listed["nodes"].as_array().unwrap();
    assert_eq!(
        json!([column(listed, "/name"), column(listed, "/answering")]),
        json!([["node-0", "node-1"], [false, true]])
    );
    let sessions = column(&walk(nodes, &root, "sessions").await, "/listing/id");
    assert!(sessions.len() == 5 && ids.iter().all(|id| sessions.contains(id)), "{sessions:?}");
    let joins = walk(nodes, &root, "joins").await;
    assert!(joins.len() == 5 && joins.iter().rev().is_sorted_by_key(|join| join["started_at_ms"].as_u64()));
    for join in &joins {
        let path = format!("joins/{}", join["id"].as_str().unwrap());
        assert_eq!(&ask(&nodes[0], &root, &path).await.expect(200), join);
        ask(&nodes[1], &scoped, &path).await.expect(if join["tenant"] == "other/dev" { 200 } else { 404 });
    }
    let usage = ask(&nodes[1], &root, "usage").await.expect(200);
    for field in ["/sessions", "/joins_refused"] {
        assert_eq!(column(usage["tenants"].as_array().unwrap(), field), [4, 1]);
    }
    assert_eq!(column(&walk(nodes, &scoped, "sessions").await, "/listing/id"), ids[..1]);
    assert_eq!(column(&walk(nodes, &scoped, "joins").await, "/tenant"), ["other/dev"]);
    assert_eq!(ask(&nodes[1], &scoped, "usage").await.expect(200)["tenants"].as_array().unwrap().len(), 1);

    until(async || ask(&nodes[0], &root, "rooms").await.expect(200)["unanswered"].is_null()).await;

    fleet.store.stop();
    until(async || ask(&nodes[0], &root, "nodes").await.expect(200)["stale"] == true).await;
    for list in ["sessions", "joins", "usage", "rooms"] {
        assert_eq!(ask(&nodes[0], &root, list).await.expect(200)["unanswered"], json!(["node-1"]));
    }
    ask(&nodes[0], &root, &format!("joins/{}", "0".repeat(32))).await.refused(503, "unavailable", "node-1");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_removed_tenant_is_cut_on_every_mediator_and_a_drains_deadline_on_none() {
    let Some(mut fleet) = Fleet::start(2).await else { return };
    let (first, root) = (&fleet.nodes[0], Token::new(OPERATOR_KEY));
    let has_mediator = |list: Value| list["nodes"][1]["mediator_up"] == true;
    until(async || has_mediator(ask(first, &root, "nodes").await.expect(200))).await;
    console(first).call("PUT /v1/ops/drain", &root, json!({"seconds": 0})).await.expect(200);
    until(async || ask(first, &root, "audit").await.text.contains("drain_deadline")).await;

    let mut setup = first.setup.clone();
    let removed = muster_shared::TenantId::of(&setup.tenants.remove(1).name);
    first.api.reload(&setup).unwrap();
    for node in &mut fleet.nodes {
        let cut = loop {
            if let Command::Cut(cut) = node.mediator.command().await {
                break cut;
            }
        };
        assert_eq!((cut.tenant, cut.session, cut.outcome), (removed, None, Outcome::Closed));
    }
}
