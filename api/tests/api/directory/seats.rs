//! Quick joins, parties, and the seats that they take.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::steps::{join, join_all, patch, report, seats};
use crate::service::{Answer, Service, until};

/// The granted joins. Every other was refused as `full`.
fn granted(answers: &[Answer]) -> Vec<Value> {
    answers
        .iter()
        .filter(|answer| answer.status != 201)
        .for_each(|answer| answer.refused(409, "full", "seats"));
    answers.iter().filter(|answer| answer.status == 201).map(|answer| answer.expect(201)).collect()
}

fn per_session(joins: &[Value]) -> Vec<usize> {
    let mut counts = BTreeMap::new();
    joins.iter().for_each(|join| *counts.entry(join["session"].to_string()).or_default() += 1);
    counts.into_values().collect()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
pub(crate) async fn two_hundred_quick_joins_on_ten_matches_of_eight_grant_exactly_eighty() {
    let mut s = Service::with(|config| config.attempt_seconds = 30).await;
    for _ in 0..10 {
        s.listed(json!({"capacity": 8})).await;
    }
    let answers = join_all(&mut s, vec![json!({"match": {}}); 200]).await;
    assert_eq!(per_session(&granted(&answers)), [8; 10]);
    s.settle().await;
    assert_eq!(s.http.bare("GET /v1/sessions?free=1", &s.key).await.expect(200)["sessions"], json!([]));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
pub(crate) async fn racing_parties_neither_split_nor_overfill() {
    let mut s = Service::with(|config| config.attempt_seconds = 30).await;
    for _ in 0..4 {
        s.listed(json!({"capacity": 8})).await;
    }
    let leaders = granted(&join_all(&mut s, vec![json!({"match": {}, "seats": 3}); 20]).await);
    assert_eq!(per_session(&leaders), [2; 4]);
    let strangers = granted(&join_all(&mut s, vec![json!({"match": {}}); 20]).await);
    assert_eq!(per_session(&strangers), [2; 4]);
    for leader in leaders {
        let members =
            granted(&join_all(&mut s, vec![json!({"reservation": leader["reservation"]}); 4]).await);
        assert_eq!(
            members.iter().map(|member| &member["session"]).collect::<Vec<_>>(),
            [&leader["session"]; 2]
        );
    }
}

#[tokio::test]
pub(crate) async fn an_attempt_holds_its_seat_until_the_host_seats_or_refuses_the_player() {
    let mut s = Service::start().await;
    let host = s.listed(json!({"capacity": 2})).await;
    let ada = join(&mut s, json!({"session": host.id})).await.expect(201);
    let bob = join(&mut s, json!({"code": host.code})).await.expect(201);
    assert_eq!((seats(&s, &host).await, ada.get("reservation")), ((0, 0), None));
    join(&mut s, json!({"code": host.code})).await.refused(409, "full", "0 of the match's 2 seats");
    for _ in 0..2 {
        report(&s, &ada["attempt"], &host.lease, "connected").await;
    }
    report(&s, &bob["attempt"], &host.lease, "host_rejected").await;
    assert_eq!(seats(&s, &host).await, (1, 1));
    assert_eq!(patch(&s, &host, json!({"players": 0})).await["free"], 2);
}

#[tokio::test]
pub(crate) async fn a_member_who_failed_may_try_again_unless_the_host_has_since_filled_the_seat() {
    let mut s = Service::start().await;
    let host = s.listed(json!({"capacity": 2})).await;
    let leader = join(&mut s, json!({"code": host.code, "seats": 2.0})).await.expect(201);
    let member = json!({"reservation": leader["reservation"]});
    s.http.ask_to_join(&s.other_key, member.clone()).await.refused(404, "not_found", "reservation");
    let first = join(&mut s, member.clone()).await.expect(201);
    report(&s, &first["attempt"], &host.lease, "no_path").await;
    join(&mut s, json!({"session": host.id})).await.refused(409, "full", "seats");
    patch(&s, &host, json!({"players": 1})).await;
    join(&mut s, member.clone()).await.refused(409, "full", "seats");
    patch(&s, &host, json!({"players": 0})).await;
    join(&mut s, member).await.expect(201);
}

#[tokio::test]
pub(crate) async fn a_partys_unused_seats_lapse() {
    let mut s = Service::with(|config| (config.reservation_seconds, config.attempt_seconds) = (1, 30)).await;
    let host = s.listed(json!({"capacity": 4})).await;
    let leader = join(&mut s, json!({"session": host.id, "seats": 4})).await.expect(201);
    assert!(leader["reservation_expires_at_ms"].as_u64() < leader["expires_at_ms"].as_u64());
    until(async || seats(&s, &host).await == (0, 3)).await;
    join(&mut s, json!({"reservation": leader["reservation"]})).await.refused(404, "not_found", "lapsed");
}

#[tokio::test]
pub(crate) async fn a_quick_join_picks_the_fullest_public_match_that_meets_its_typed_terms() {
    let mut s = Service::start().await;
    let mut hosts = Vec::new();
    for (level, players, visibility) in [
        (json!(3), 1, "public"),
        (json!(3.0), 2, "public"),
        (json!("3"), 3, "public"),
        (json!(3), 3, "unlisted"),
    ] {
        hosts.push(
            s.listed(json!({"capacity": 4, "attributes": {"level": level}, "visibility": visibility})).await,
        );
        patch(&s, hosts.last().unwrap(), json!({"players": players})).await;
    }
    s.settle().await;
    let terms = json!({"attr": {"level": 3}, "regions": ["us", " Default"]});
    assert_eq!(join(&mut s, json!({"match": terms})).await.expect(201)["session"], json!(hosts[1].id));
    assert_eq!(
        join(&mut s, json!({"match": terms, "seats": 2})).await.expect(201)["session"],
        json!(hosts[0].id)
    );
    join(&mut s, json!({"match": terms, "seats": 2})).await.refused(409, "full", "too few");
    for none in [
        json!({"match": {"gt": {"level": 3}}}),
        json!({"match": {}, "version": "2"}),
        json!({"match": {"regions": ["us"]}}),
    ] {
        join(&mut s, none).await.refused(404, "not_found", "terms");
    }
}

#[tokio::test]
async fn a_request_that_cannot_mean_what_it_says_is_refused() {
    let s = Service::start().await;
    for (target, cause) in [
        (json!({"match": {}, "code": "22222222"}), "exactly one"),
        (json!({"match": {}, "seats": 0}), "`seats` is 0"),
        (json!({"match": {}, "seats": 257}), "1 to 256"),
        (json!({"match": {"mode": "ctf"}}), "`attr`"),
        (json!({"match": {"attr": {"mode": ["ctf"]}}}), "match.attr.mode"),
        (json!({"match": {"gte": {"level": "3"}}}), "match.gte.level"),
        (json!({"match": {"in": {"map": []}}}), "empty"),
        (json!({"match": {"in": {"map": vec![1; 65]}}}), "at most 64"),
        (json!({"match": {"regions": vec!["eu"; 17]}}), "at most 16"),
    ] {
        s.http.ask_to_join(&s.key, target).await.refused(400, "invalid_request", cause);
    }
}

#[tokio::test]
pub(crate) async fn a_player_may_reserve_only_a_party_of_the_tenant_s_size() {
    let mut s = Service::with_tenant(|tenant| tenant.party_seats = 3).await;
    let (host, guest) = (s.listed(json!({})).await, s.guest().await);
    let party = |seats| json!({"session": host.id, "seats": seats});
    s.http.ask_to_join(&guest, party(4)).await.refused(403, "forbidden", "party_seats");
    s.join(&guest, party(3)).await;
    s.join(&s.key.clone(), party(4)).await;
}
