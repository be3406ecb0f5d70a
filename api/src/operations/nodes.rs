//! The fleet's nodes, and asking them all.

use std::{sync::Arc, time::Duration};

use axum::http::StatusCode;
use muster_shared::{
    Outcome,
    http::operator::{NodeEntry, NodeList},
};

use super::operator::Operator;
use crate::{
    app::{App, State},
    fleet::{Call, Node, NodeId},
    http::{Refusal, Reply, json},
};

/// Longer than a node waits for its mediator's counters, and shorter than the page waits for an answer.
const ANSWER_WITHIN: Duration = Duration::from_secs(3);

/// What the nodes said.
pub(super) struct Answers<T> {
    /// Each with its node's name, if there is a fleet.
    pub(super) replies: Vec<(Option<String>, T)>,
    pub(super) unanswered: Vec<String>,
}

impl<T> Answers<T> {
    /// For a thing that no node had: it is known not to exist only if all of them answered.
    pub(super) fn missing(&self, detail: &'static str) -> Refusal {
        if self.unanswered.is_empty() {
            return Refusal::new(Outcome::NotFound, detail);
        }
        let nodes = self.unanswered.join(", ");
        Refusal::new(
            Outcome::Unavailable,
            format!("it may be on a node that did not answer ({nodes}); try again"),
        )
    }
}

/// Asks every node, which without a fleet is this one. A node that cannot say replies `None`.
pub(super) async fn ask_all<C, T>(app: &Arc<App>, call: C) -> Answers<T>
where
    C: Call<Reply = Option<T>> + Clone,
{
    let mut answers = Answers { replies: Vec::new(), unanswered: Vec::new() };
    let Some(fleet) = &app.fleet else {
        answers.replies.extend(call.serve(app.clone(), NodeId([0; 4])).await.map(|reply| (None, reply)));
        return answers;
    };
    let before = fleet.nodes().borrow().clone();
    let gathered = fleet.gather(app, call, ANSWER_WITHIN).await;
    let after = fleet.nodes().borrow().clone();
    for (id, reply) in gathered {
        let node = before.iter().chain(after.iter()).find(|node| node.id == id);
        let name = node.map_or_else(|| hex::encode(id.0), |node| node.name.clone());
        match reply {
            Ok(Some(reply)) => answers.replies.push((Some(name), reply)),
            _ => answers.unanswered.push(name),
        }
    }
    answers.unanswered.sort();
    answers
}

/// List the fleet's live nodes
#[utoipa::path(
    get, path = "/v1/ops/nodes", operation_id = "list_nodes", tag = "usage",
    security(("operator_key" = [])),
    responses((status = 200, description = "The nodes; none without a fleet", body = NodeList)),
)]
pub(super) async fn list(app: State, operator: Operator) -> Reply {
    operator.require_whole_service()?;
    let mut list = NodeList { nodes: Vec::new(), stale: false };
    if let Some(fleet) = &app.fleet {
        list.nodes = fleet.nodes().borrow().iter().map(|node| entry(node, fleet.me())).collect();
        list.nodes.sort_by(|one, other| one.name.cmp(&other.name));
        list.stale = fleet.check().is_err();
    }
    Ok(json(StatusCode::OK, &list))
}

fn entry(node: &Node, me: NodeId) -> NodeEntry {
    NodeEntry {
        name: node.name.clone(),
        answering: node.id == me,
        region: node.region.clone(),
        version: node.version.clone(),
        draining: node.draining,
        load_percent: node.load_percent,
        sessions: node.sessions as u64,
        routes: node.routes,
        room_players: node.room_players as u64,
        mediator_up: node.mediator.is_some(),
        gateway_up: node.gateway.is_some(),
    }
}
