//! A node's readiness, metrics and reloads.

use muster_api::Api;
use muster_shared::Token;

use super::rig::{Fleet, metric};
use crate::service::{Http, send};

#[tokio::test(flavor = "multi_thread")]
async fn nodes_are_ready_only_with_their_store_and_one_may_start_without_it() {
    let Some(mut fleet) = Fleet::start(3).await else { return };
    fleet.nodes.remove(2).api.shutdown().await;
    fleet.await_agreement().await;

    fleet.store.stop();
    let node = &fleet.nodes[0];
    node.http.await_readiness(503).await;
    let refusal = send(node.http.request("GET /readyz")).await;
    refusal.refused(503, "unavailable", "store");
    assert_eq!(refusal.headers["retry-after"], "1");
    assert_eq!(metric(node, "muster_api_fleet_store_up").await, 0);
    assert_eq!(metric(node, "muster_api_fleet_nodes").await, 2);

    let (mut setup, folder) = (node.setup.clone(), tempfile::tempdir().unwrap());
    (setup.state_dir, setup.control_socket) = (folder.path().into(), folder.path().join("control.sock"));
    setup.config.fleet.as_mut().unwrap().node = None;
    let latecomer = Api::start(setup).await.unwrap();
    send(Http::new(latecomer.public_address(), [127, 0, 0, 1]).request("GET /healthz")).await.expect(200);
    latecomer.shutdown().await;

    fleet.store.start_empty().unwrap();
    fleet.await_agreement().await;
    assert!(metric(&fleet.nodes[0], "muster_api_fleet_resyncs_total").await > 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reload_takes_new_credentials_and_names_what_needs_a_restart() {
    let Some(fleet) = Fleet::start(1).await else { return };
    let (api, mut setup) = (&fleet.nodes[0].api, fleet.nodes[0].setup.clone());
    setup.config.fleet.as_mut().unwrap().password_secret = Some("store".into());
    assert_eq!(api.reload(&setup).unwrap_err().key, "api.fleet.password_secret");
    setup.secrets.named.insert("store".into(), Token::new("hush"));
    assert!(api.reload(&setup).unwrap().is_empty());

    let table = setup.config.fleet.as_mut().unwrap();
    (table.prefix, table.node_timeout_ms) = ("other".into(), 5000);
    assert_eq!(api.reload(&setup).unwrap(), ["api.fleet.prefix", "api.fleet.node_timeout_ms"]);
    (setup.config.fleet, setup.secrets.named) = Default::default();
    assert_eq!(api.reload(&setup).unwrap(), ["api.fleet"]);

    let mut raw = fleet.store.connection().unwrap();
    redis::cmd("CONFIG").arg(&["SET", "requirepass", "hush"]).exec(&mut raw).unwrap();
    let before = metric(&fleet.nodes[0], "muster_api_fleet_resyncs_total").await;
    redis::cmd("CLIENT").arg(&["KILL", "TYPE", "normal"]).exec(&mut raw).unwrap();
    crate::service::until(async || metric(&fleet.nodes[0], "muster_api_fleet_resyncs_total").await > before)
        .await;
}
