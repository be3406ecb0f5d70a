//! A ban keeps one player out of one match, and a revocation turns them out of all.

use muster_shared::{Outcome, Subject, http::Registration, limits::SESSION_BANS};
use serde_json::{Value, json};

use super::steps::{at, expect_cut, join, outcome, report, seats, user};
use crate::service::Service;

#[tokio::test]
pub(crate) async fn a_ban_ends_the_players_attempts_and_refuses_every_kind_of_join_until_it_is_lifted() {
    let mut s = Service::start().await;
    let (host, (ada, subject)) = (s.listed(json!({"capacity": 4})).await, user(&s, "ada").await);
    let party = join(&mut s, json!({"session": host.id, "seats": 2})).await.expect(201);
    let (adas, _) = s.join(&ada, json!({"session": host.id})).await;
    let (bobs, _) = s.join(&s.guest().await, json!({"session": host.id})).await;
    let ban = |method| at(method, &host, &format!("/bans/{subject}"));
    s.http.bare(&ban("PUT"), &ada).await.refused(403, "forbidden", "lease");
    s.http.bare(&ban("PUT"), &s.other_key).await.expect(404);
    s.http.bare(&ban("PUT"), &host.lease).await.expect(204);
    assert!(expect_cut(&mut s, &host, Some(subject), Outcome::Banned).await.at >= adas.meeting.issued_at_ms);
    assert_eq!([outcome(&s, &adas).await, outcome(&s, &bobs).await], [json!("banned"), Value::Null]);
    assert_eq!(seats(&s, &host).await, (0, 1));
    let events = s.http.bare(&at("GET", &host, "/events"), &host.lease).await.text;
    assert!(
        !events.contains(&adas.meeting.attempt.to_string())
            && events.contains(&bobs.meeting.attempt.to_string())
    );

    for target in [
        json!({"session": host.id}),
        json!({"code": host.code}),
        json!({"reservation": party["reservation"]}),
    ] {
        s.http.ask_to_join(&ada, target).await.refused(403, "banned", "banned");
    }
    s.http.ask_to_join(&ada, json!({"match": {}})).await.refused(404, "not_found", "terms");
    let emptier = s.listed(json!({})).await;
    assert_eq!(
        join(&mut s, json!({"match": {}, "user_id": "ada"})).await.expect(201)["session"],
        json!(emptier.id)
    );

    assert_eq!(
        s.http.bare(&at("GET", &host, "/bans"), &s.key).await.expect(200),
        json!({"subjects": [subject]})
    );
    s.http.bare(&ban("DELETE"), &s.key).await.expect(204);
    s.join(&ada, json!({"session": host.id})).await;
}

async fn expulsions(s: &Service, host: &Registration) -> Vec<Value> {
    let poll = s.http.bare(&at("GET", host, "/events?wait=0"), &host.lease).await.expect(200);
    poll["events"].as_array().unwrap().iter().filter(|event| event["type"] == "expel").cloned().collect()
}

#[tokio::test]
pub(crate) async fn a_revocation_frees_the_players_seats_and_tells_just_their_hosts() {
    let mut s = Service::start().await;
    let four = || json!({"capacity": 4});
    let (asked, played, other) = (s.listed(four()).await, s.listed(four()).await, s.listed(four()).await);
    let (ada, subject) = user(&s, "ada").await;
    let (party, _) = s.join(&ada, json!({"session": asked.id, "seats": 3})).await;
    let (game, _) = s.join(&ada, json!({"session": played.id})).await;
    report(&s, &json!(game.meeting.attempt), &played.lease, "connected").await;

    s.http.call("POST /v1/revocations", &s.other_key, json!({"subject": subject})).await.expect(200);
    assert_eq!((seats(&s, &asked).await, expulsions(&s, &played).await), ((0, 1), vec![]));

    s.http.call("POST /v1/revocations", &s.key, json!({"subject": subject})).await.expect(200);
    assert_eq!([outcome(&s, &party).await, outcome(&s, &game).await], ["revoked", "connected"]);
    assert_eq!(seats(&s, &asked).await, (0, 4));
    let told = vec![json!({"type": "expel", "subject": subject, "outcome": "revoked"})];
    assert_eq!((expulsions(&s, &asked).await, expulsions(&s, &played).await), (told.clone(), told));
    assert!(expulsions(&s, &other).await.is_empty());
}

#[tokio::test]
pub(crate) async fn a_ban_frees_the_leaders_reservation_and_a_moderators_is_told_to_the_host() {
    let mut s = Service::start().await;
    let (host, (ada, subject)) = (s.listed(json!({"capacity": 4})).await, user(&s, "ada").await);
    s.join(&ada, json!({"session": host.id, "seats": 4})).await;
    let ban = at("PUT", &host, &format!("/bans/{subject}"));
    s.http.bare(&ban, &host.lease).await.expect(204);
    assert_eq!((seats(&s, &host).await, expulsions(&s, &host).await), ((0, 4), vec![]));
    s.http.bare(&ban, &s.key).await.expect(204);
    assert_eq!(
        expulsions(&s, &host).await,
        [json!({"type": "expel", "subject": subject, "outcome": "banned"})]
    );
}

#[tokio::test]
async fn bans_are_bounded_and_a_bad_subject_is_named() {
    let mut s = Service::start().await;
    let host = s.register(json!({})).await;
    let ban = |number: usize| {
        at("PUT", &host, &format!("/bans/{}", Subject::from_bytes((number as u128).to_be_bytes())))
    };
    for number in (0..SESSION_BANS).chain([0]) {
        s.http.bare(&ban(number), &s.key).await.expect(204);
        s.mediator.command().await;
    }
    assert_eq!(expulsions(&s, &host).await.len(), 256);
    s.http.bare(&ban(SESSION_BANS), &host.lease).await.refused(409, "conflict", "1024 bans");
    s.http.bare(&at("PUT", &host, "/bans/ada"), &host.lease).await.refused(400, "invalid_request", "subject");
}
