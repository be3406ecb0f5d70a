//! What the mediator is told on each connection and reload.

use std::{fs, io::Write};

use muster_api::Api;
use muster_shared::{Outcome, RelayPolicy, Subject, TenantId, control::Command};
use serde_json::json;

use super::{Console, next_cut};
use crate::{fake_mediator::FakeMediator, service::Service};

#[tokio::test]
async fn cuts_and_endings_that_met_a_dead_link_come_first_on_every_new_one() {
    let mut s = Service::start().await;
    let host = s.listed(json!({})).await;
    let attempt = s.join(&s.key.clone(), json!({"session": host.id})).await.1.attempt;
    s.mediator.hang_up().await;
    s.http.await_readiness(503).await;
    let route = format!("POST /v1/joins/{attempt}/outcome");
    s.http.call(&route, &host.lease, json!({"outcome": "host_rejected"})).await.expect(204);
    let player = json!({"tenant": "demo/dev", "user_id": "ada"});
    let revoked = Console::root(&s).call("POST /v1/ops/revocations", player).await.expect(200);
    for _ in 0..2 {
        s.mediator = FakeMediator::accept(&s.control).await;
        let Command::Cut(cut) = s.mediator.any_command().await else { panic!("no cut") };
        assert_eq!(json!(cut.subject), revoked["subject"]);
        assert_eq!(
            s.mediator.command().await,
            Command::EndAttempt { attempt, outcome: Outcome::HostRejected }
        );
        s.mediator.hang_up().await;
    }
}

#[tokio::test]
async fn a_restarted_api_cuts_again_for_recent_revocations_alone() {
    let s = Service::start().await;
    let player = json!({"tenant": "demo/dev", "user_id": "ada"});
    let revoked = Console::root(&s).call("POST /v1/ops/revocations", player).await.expect(200);
    s.api.shutdown().await;
    let (tenant, subject) = (TenantId::of("demo/dev"), Subject::from_bytes([7; 16]));
    let hour_ago = revoked["revoked_at_ms"].as_u64().unwrap() - 3_600_000;
    let file = fs::OpenOptions::new().append(true).open(s.setup.state_dir.join("revocations.jsonl"));
    let old = json!({"tenant": tenant, "subject": subject, "revoked_at_ms": hour_ago});
    writeln!(file.unwrap(), "{old}").unwrap();

    let _api = Api::start(s.setup.clone()).await.unwrap();
    let mut mediator = FakeMediator::accept(&s.control).await;
    let Command::Cut(cut) = mediator.any_command().await else { panic!("no cut") };
    assert_eq!(json!([cut.subject, cut.at]), json!([revoked["subject"], revoked["revoked_at_ms"]]));
    assert_eq!((cut.tenant, cut.session, cut.outcome), (tenant, None, Outcome::Revoked));
    assert!(matches!(mediator.any_command().await, Command::SetTerms { .. }));
}

#[tokio::test]
async fn terms_follow_the_configuration_and_a_removed_tenant_is_cleared_out() {
    let mut s = Service::with_tenant(|tenant| tenant.relay = RelayPolicy::Fallback).await;
    assert_eq!(demo_policy(&mut s.mediator).await, RelayPolicy::Fallback);
    let host = s.listed(json!({})).await;
    s.setup.tenants[0].relay = RelayPolicy::Never;
    s.api.reload(&s.setup).unwrap();
    assert_eq!(demo_policy(&mut s.mediator).await, RelayPolicy::Never);

    let mut without = s.setup.clone();
    without.tenants.remove(0);
    s.api.reload(&without).unwrap();
    assert_eq!(next_cut(&mut s.mediator, |cut| cut.session.is_none()).await.tenant, host.tenant_id);
    s.api.reload(&s.setup).unwrap();
    assert_eq!(Console::root(&s).get("sessions").await["sessions"], json!([]));
}

async fn demo_policy(mediator: &mut FakeMediator) -> RelayPolicy {
    loop {
        if let Command::SetTerms { tenant, terms } = mediator.any_command().await
            && tenant == TenantId::of("demo/dev")
        {
            return terms.policy;
        }
    }
}
