//! Each node's index of the others' listings, and the fleet's regions.

use muster_shared::{
    SessionId,
    control::{Command, Event},
    http::{Page, Probe},
};
use serde_json::json;

use super::rig::Fleet;
use crate::service::{Service, until};

/// Reads each page at the next of `nodes`.
async fn browse(nodes: &[Service]) -> Option<Vec<SessionId>> {
    let (mut ids, mut cursor) = (Vec::new(), String::new());
    for node in nodes.iter().cycle() {
        let answer = node.http.bare(&format!("GET /v1/sessions?limit=30&cursor={cursor}"), &node.key).await;
        let page: Page = serde_json::from_str(&answer.text).ok()?;
        ids.extend(page.sessions.iter().map(|listing| listing.id));
        let Some(next) = page.next else { break };
        cursor = next;
    }
    Some(ids)
}

async fn await_everywhere(fleet: &Fleet, expected: &[SessionId]) {
    let mut expected = expected.to_vec();
    expected.sort();
    for nodes in fleet.nodes.chunks(1).chain([&fleet.nodes[..]]) {
        until(async || browse(nodes).await.as_ref() == Some(&expected)).await;
    }
}

/// A session is placed in the region of the node that it is registered through.
async fn add_in(fleet: &mut Fleet, region: &str) {
    fleet.add(region, |setup| setup.config.region.name = region.into()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_index_survives_a_late_start_an_outage_and_a_lost_node() {
    let Some(mut fleet) = Fleet::start(1).await else { return };
    let mut hosts = Vec::new();
    // More than one page of a snapshot.
    for _ in 0..70 {
        hosts.push(fleet.nodes[0].register(json!({})).await);
    }
    for host in &hosts[1..] {
        fleet.nodes[0].report_presence(host, 600).await;
    }
    let mut ids: Vec<_> = hosts[1..].iter().map(|host| host.id).collect();
    await_everywhere(&fleet, &ids).await;
    add_in(&mut fleet, "us").await;
    ids.push(fleet.nodes[1].listed(json!({})).await.id);
    await_everywhere(&fleet, &ids).await;

    fleet.store.stop();
    for node in &fleet.nodes {
        node.http.await_readiness(503).await;
        node.http.bare("GET /v1/sessions", &node.key).await.refused(503, "unavailable", "store");
        node.http.ask_to_join(&node.key, json!({"match": {}})).await.refused(503, "unavailable", "store");
    }
    // This change is told to nobody, and none follows it.
    fleet.nodes[0].report_presence(&hosts[0], 600).await;
    ids.insert(0, hosts[0].id);
    fleet.store.start_empty().unwrap();
    fleet.await_agreement().await;
    await_everywhere(&fleet, &ids).await;

    fleet.nodes.remove(1).api.shutdown().await;
    await_everywhere(&fleet, &ids[..70]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn each_node_serves_the_regions_of_all() {
    let Some(mut fleet) = Fleet::start(0).await else { return };
    let others = [("asia", "https://asia.example.com"), ("eu", "https://eu.example.com")];
    add_in(&mut fleet, "EU").await;
    fleet
        .add("us", |setup| {
            setup.config.region.name = "us".into();
            setup.config.region.others = others.map(|(name, url)| (name.into(), url.into())).into();
        })
        .await;
    let [eu, us] = &mut fleet.nodes[..] else { unreachable!() };
    assert_eq!(
        us.http.bare("GET /v1/regions", &us.key).await.expect(200)["regions"],
        json!([{"name": "us", "api": null}, {"name": "eu", "api": null}, {"name": "asia", "api": others[0].1}])
    );
    let probe = async |region| us.http.call("POST /v1/probes", &us.key, json!({"region": region})).await;
    probe("asia").await.refused(404, "not_found", others[0].1);
    let far: Probe = serde_json::from_value(probe(" Eu").await.expect(201)).unwrap();
    let granted = eu.mediator.command().await;
    assert!(matches!(granted, Command::GrantPresence(grant) if grant.capability == far.capability));

    // The first region wins though its match is the emptier, and the second takes what is left over.
    let (first, second) = (eu.listed(json!({"capacity": 2})).await, us.listed(json!({"capacity": 1})).await);
    await_everywhere(&fleet, &[first.id, second.id]).await;
    let [eu, us] = &mut fleet.nodes[..] else { unreachable!() };
    let terms = json!({"match": {"regions": ["eu", "us"]}});
    for _ in 0..2 {
        let (answer, ()) = tokio::join!(us.http.ask_to_join(&us.key, terms.clone()), async {
            let Command::OpenAttempt(opened) = eu.mediator.command().await else { panic!("no attempt") };
            eu.mediator.tell(Event::AttemptOpened(opened.attempt)).await;
        });
        assert_eq!(answer.expect(201)["session"], json!(first.id));
    }
    assert_eq!(us.join(&us.key.clone(), terms.clone()).await.1.presence, second.presence.id);
    us.http.ask_to_join(&us.key, terms).await.refused(409, "full", "too few");

    // A free seat that cannot be reached is worth another try.
    let update = format!("PATCH /v1/sessions/{}", first.id);
    eu.http.call(&update, &first.lease, json!({"capacity": 3})).await.expect(200);
    eu.mediator.hang_up().await;
    eu.http.await_readiness(503).await;
    let quick_join = async || us.http.ask_to_join(&us.key, json!({"match": {}})).await;
    until(async || quick_join().await.status != 409).await;
    quick_join().await.refused(503, "unavailable", "mediator");
    let probe = us.http.call("POST /v1/probes", &us.key, json!({"region": "eu"})).await;
    probe.refused(503, "unavailable", "mediator");
}
