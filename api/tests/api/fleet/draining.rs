//! A drain's deadline, and what the mediator is told meanwhile.

use muster_shared::{Token, control::Command};
use serde_json::json;

use super::rig::Fleet;
use crate::{
    fake_mediator::FakeMediator,
    service::{HOST_KEY, Http, OPERATOR_KEY, Service, until},
};

/// Drains with no time to spare, and waits until that is done.
async fn drain(node: &Service) {
    let (operator, key) = (Http::new(node.api.operator_address(), [127, 0, 0, 1]), Token::new(OPERATOR_KEY));
    operator.call("PUT /v1/ops/drain", &key, json!({"seconds": 0})).await.expect(200);
    until(async || operator.bare("GET /v1/ops/drain", &key).await.expect(200)["done"] == true).await;
}

/// Reads commands until the mediator has so many standbys, and gives whether it is to send its pairs there.
async fn await_standbys(mediator: &mut FakeMediator, count: usize) -> bool {
    let mut told = None;
    loop {
        match mediator.any_command().await {
            Command::SetStandbys(standbys) => told = Some(standbys.iter().count()),
            Command::Evacuate(is_on) if told == Some(count) => return is_on,
            Command::Cut(cut) => panic!("{cut:?}"),
            _ => {}
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_deadline_closes_only_what_no_other_node_can_take_and_a_new_link_is_told_again() {
    let Some(mut fleet) = Fleet::start(2).await else { return };
    let [first, last] = &mut fleet.nodes[..] else { unreachable!() };
    for node in [&mut *first, &mut *last] {
        assert!(!await_standbys(&mut node.mediator, 1).await);
    }
    let request = json!({"name": "Dust", "host_key": HOST_KEY});
    let host = first.http.call("POST /v1/sessions", &first.key, request).await.expect(201);
    let renew = format!("POST /v1/sessions/{}/renew", host["id"].as_str().unwrap());
    let lease = Token::new(host["lease"].as_str().unwrap());

    drain(first).await;
    until(async || first.http.bare(&renew, &lease).await.status == 200).await;
    assert!(await_standbys(&mut first.mediator, 1).await);
    first.mediator.hang_up().await;
    first.mediator = FakeMediator::accept(&first.control).await;
    first.mediator.answer_scrapes();
    assert!(await_standbys(&mut first.mediator, 1).await);

    assert!(!await_standbys(&mut last.mediator, 0).await);
    drain(last).await;
    last.http.bare(&renew, &lease).await.refused(409, "closed", "");
}
