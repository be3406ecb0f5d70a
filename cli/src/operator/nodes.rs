//! `muster nodes`: the fleet's live nodes.

use anyhow::Result;
use muster_shared::http::operator::{NodeEntry, NodeList};
use reqwest::Method;
use serde_json::json;

use super::{Access, answer, event};
use crate::output::Output;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    access: Access,
}

pub(crate) async fn run(args: &Args, output: Output) -> Result<()> {
    let NodeList { nodes, stale } = answer(args.access.listener()?.request(Method::GET, "nodes")).await?;
    if stale {
        let text = "This node cannot reach the fleet's store, so these are the nodes that it last knew.";
        output.event(json!({"event": "stale"}), text);
    } else if nodes.is_empty() {
        output.note("This service is in no fleet; api.fleet.store puts it in one.");
    }
    let header = ["NAME", "REGION", "VERSION", "LOAD", "SESSIONS", "ROUTES", "STATE"].map(String::from);
    let rows: Vec<_> = nodes.iter().map(cells).collect();
    let width = |column: usize| rows.iter().chain([&header]).map(|row| row[column].chars().count()).max();
    let line = |row: &[String; 7]| {
        let padded = row.iter().enumerate().map(|(n, cell)| format!("{cell:0$}  ", width(n).unwrap_or(0)));
        padded.collect::<String>().trim_end().to_owned()
    };
    if !nodes.is_empty() {
        output.note(line(&header));
    }
    nodes.iter().zip(&rows).for_each(|(node, row)| output.event(event("node", node), line(row)));
    Ok(())
}

fn cells(node: &NodeEntry) -> [String; 7] {
    let state = match (node.draining, node.mediator_up) {
        (true, _) => "draining",
        (false, false) => "no mediator",
        (false, true) if node.gateway_up => "serving",
        (false, true) => "serving, no gateway",
    };
    [
        node.name.clone(),
        node.region.clone(),
        node.version.clone(),
        format!("{}%", node.load_percent),
        node.sessions.to_string(),
        node.routes.to_string(),
        state.to_owned(),
    ]
}
