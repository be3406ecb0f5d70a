//! `muster nodes`.

use muster_load::service::{Fleet, Store, until};
use serde_json::json;

use crate::rig;

#[test]
fn the_nodes_are_listed_for_scripts_and_for_people() {
    let Some(store) = Store::single() else { return };
    let fleet = rig::fleet(&store, 2);
    let node = fleet.node(1);
    let events = until("both nodes are listed", || {
        let events = node.spawn(&["nodes"])?.rest()?;
        anyhow::ensure!(
            events.len() == 2 && events.iter().all(|node| node["mediator_up"] == true),
            "{events:?}"
        );
        Ok(events)
    });
    let told: Vec<_> =
        events.unwrap().iter().map(|node| json!([node["event"], node["name"], node["answering"]])).collect();
    assert_eq!(told, [json!(["node", Fleet::name(0), false]), json!(["node", Fleet::name(1), true])]);

    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_muster"));
    command.args(["nodes", "--operator", &node.operator]).env("MUSTER_OPERATOR_KEY", &node.operator_key);
    let is_aligned = || {
        let text = String::from_utf8(command.output()?.stdout)?;
        let line = text.lines().find(|line| line.starts_with(&Fleet::name(0)));
        let state = line.and_then(|line| line.find("serving"));
        anyhow::ensure!(state.is_some() && state == text.find("STATE"), "{text}");
        Ok(())
    };
    until("the table has the state under its heading", is_aligned).unwrap();
}
