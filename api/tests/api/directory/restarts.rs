//! What was taken away stays so, whatever restarts or is listed again.

use std::{fs, path::Path};

use muster_api::Api;
use muster_shared::{
    Outcome, Subject, Timestamp,
    control::{Command, Cutoff},
    http::Registration,
};
use serde_json::{Value, json};

use super::steps::{at, claim, expect_cut};
use crate::{
    fake_mediator::FakeMediator,
    service::{HOST_KEY, Http, Service},
};

/// Restarts the API with a mediator that knows nothing, and gives the cuts that it is told first.
async fn restart(mut s: Service) -> (Service, Vec<Cutoff>) {
    s.api.shutdown().await;
    s.api = Api::start(s.setup.clone()).await.unwrap();
    s.http = Http::new(s.api.public_address(), [127, 0, 0, 1]);
    s.mediator = FakeMediator::accept(&s.control).await;
    let mut cuts = Vec::new();
    while let Command::Cut(cut) = s.mediator.any_command().await {
        cuts.push(cut);
    }
    (s, cuts)
}

async fn relist(s: &mut Service, old: &Registration) -> Registration {
    let body = json!({"name": "Dust", "host_key": HOST_KEY, "previous_lease": old.lease});
    let host = s.http.call("POST /v1/sessions", &s.key, body).await.expect(201);
    while !matches!(s.mediator.command().await, Command::GrantPresence(_)) {}
    serde_json::from_value(host).unwrap()
}

async fn bans(s: &Service, host: &Registration) -> Value {
    s.http.bare(&at("GET", host, "/bans"), &s.key).await.expect(200)["subjects"].take()
}

#[tokio::test]
async fn cuts_closures_changes_of_host_and_bans_outlast_a_restart() {
    let mut s = Service::start().await;
    let [kept, closed, moved] =
        [s.listed(json!({})).await, s.listed(json!({})).await, s.listed(json!({})).await];
    let [ada, bob] = [1, 2].map(|byte| Subject::from_bytes([byte; 16]));
    let mut cuts = Vec::new();
    for subject in [ada, bob] {
        s.http.bare(&at("PUT", &kept, &format!("/bans/{subject}")), &s.key).await.expect(204);
        cuts.push(expect_cut(&mut s, &kept, Some(subject), Outcome::Banned).await);
    }
    claim(&s, &moved, &s.key).await.expect(201);
    cuts.push(expect_cut(&mut s, &moved, None, Outcome::Replaced).await);
    s.http.bare(&at("DELETE", &closed, ""), &s.key).await.expect(204);
    cuts.push(expect_cut(&mut s, &closed, None, Outcome::Closed).await);
    s.http.bare(&at("DELETE", &kept, &format!("/bans/{bob}")), &s.key).await.expect(204);

    let (mut s, repeated) = restart(s).await;
    assert!(repeated.len() == 4 && cuts.iter().all(|cut| repeated.contains(cut)), "{repeated:?}");
    for (old, code) in [(&closed, "closed"), (&moved, "replaced")] {
        s.http.bare(&at("POST", old, "/renew"), &old.lease).await.refused(409, code, "");
        let new = relist(&mut s, old).await;
        assert!(new.id != old.id && new.code != old.code);
    }
    let again = relist(&mut s, &kept).await;
    assert_eq!((again.id, bans(&s, &again).await), (kept.id, json!([ada])));
    s.http.bare(&at("POST", &kept, "/renew"), &kept.lease).await.expect(401);
}

#[tokio::test]
async fn a_match_that_is_listed_again_owes_nothing_to_its_earlier_attempts() {
    let mut s = Service::start().await;
    let (old, key) = (s.listed(json!({"capacity": 4})).await, s.key.clone());
    let party = s.join(&key, json!({"session": old.id, "user_id": "ada", "seats": 3})).await.0;
    s.http.bare(&at("DELETE", &old, ""), &old.lease).await.expect(204);
    let new = relist(&mut s, &old).await;
    s.report_presence(&new, 600).await;
    s.await_visibility(&new, 200).await;
    let before = s.http.bare(&at("GET", &new, ""), &key).await.expect(200);
    let route = format!("POST /v1/joins/{}/outcome", party.meeting.attempt);
    s.http.call(&route, &party.report_token, json!({"outcome": "no_path"})).await.expect(204);
    s.http.call("POST /v1/revocations", &key, json!({"user_id": "ada"})).await.expect(200);
    assert_eq!(s.http.bare(&at("GET", &old, ""), &key).await.expect(200), before);
}

/// The samples are of the first version, and are never changed.
#[tokio::test]
async fn the_first_versions_files_are_read() {
    let s = Service::start().await;
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/api/directory/state-1");
    for name in ["revocations.jsonl", "sanctions.jsonl"] {
        fs::copy(samples.join(name), s.setup.state_dir.join(name)).unwrap();
    }
    let (_, cuts) = restart(s).await;
    let read = |cut: &Cutoff| (cut.session.is_some(), cut.subject.is_some(), cut.outcome, cut.at);
    let at = Timestamp(4_102_444_800_000);
    let expected = [
        (false, true, Outcome::Revoked, at),
        (false, false, Outcome::Closed, at),
        (true, false, Outcome::Replaced, at),
        (true, true, Outcome::Banned, at),
    ];
    assert_eq!(cuts.iter().map(read).collect::<Vec<_>>(), expected);
}
