//! What happens while the mediator is being asked still keeps the player out.

use std::time::Instant;

use muster_shared::{
    Subject,
    control::{Command, Event},
    http::Registration,
};
use serde_json::json;

use super::steps::{at, claim, patch, seats, user};
use crate::service::{DEADLINE, Service, send};

/// Lets `meanwhile` happen between the opening of a party's attempt and its acknowledgement.
async fn refused_after(
    status: u16,
    code: &str,
    mut meanwhile: impl AsyncFnMut(&Service, &Registration, Subject),
) -> (Service, Registration) {
    let start = Instant::now();
    loop {
        let mut s = Service::start().await;
        let (host, (ada, subject)) = (s.listed(json!({"capacity": 4})).await, user(&s, "ada").await);
        let body = json!({"session": host.id, "seats": 3, "client_key": crate::service::CLIENT_KEY});
        let asked =
            tokio::spawn(send(s.http.request("POST /v1/joins").bearer_auth(ada.expose()).json(&body)));
        let Command::OpenAttempt(opened) = s.mediator.command().await else { panic!("no attempt") };
        meanwhile(&s, &host, subject).await;
        s.mediator.tell(Event::AttemptOpened(opened.attempt)).await;
        let answer = asked.await.unwrap();
        // On a busy machine the API may have given up on its mediator by now.
        if answer.status == 503 && start.elapsed() < DEADLINE {
            continue;
        }
        answer.refused(status, code, "");
        let end = Command::EndAttempt { attempt: opened.attempt, outcome: code.parse().unwrap() };
        while s.mediator.command().await != end {}
        return (s, host);
    }
}

async fn assert_untouched(s: &Service, host: &Registration) {
    assert_eq!(seats(s, host).await, (0, 4));
    let poll = s.http.bare(&at("GET", host, "/events?wait=0"), &host.lease).await.expect(200);
    assert!(!poll.to_string().contains("attempt"), "{poll}");
}

#[tokio::test]
pub(crate) async fn a_ban() {
    let (s, host) = refused_after(403, "banned", async |s, host, subject| {
        s.http.bare(&at("PUT", host, &format!("/bans/{subject}")), &host.lease).await.expect(204);
    })
    .await;
    assert_untouched(&s, &host).await;
}

#[tokio::test]
pub(crate) async fn a_revocation() {
    let (s, host) = refused_after(403, "revoked", async |s, _, subject| {
        assert!(s.http.call("POST /v1/revocations", &s.key, json!({"subject": subject})).await.status < 300);
    })
    .await;
    assert_untouched(&s, &host).await;
}

#[tokio::test]
pub(crate) async fn the_host_closing_its_doors() {
    let (s, host) = refused_after(409, "closed", async |s, host, _| {
        drop(patch(s, host, json!({"visibility": "closed"})).await)
    })
    .await;
    assert_untouched(&s, &host).await;
}

#[tokio::test]
pub(crate) async fn a_removal_by_a_moderator_or_by_the_host() {
    refused_after(409, "closed", async |s, host, _| {
        drop(s.http.bare(&at("DELETE", host, ""), &s.key).await.expect(204))
    })
    .await;
    refused_after(404, "not_found", async |s, host, _| {
        drop(s.http.bare(&at("DELETE", host, ""), &host.lease).await.expect(204))
    })
    .await;
}

#[tokio::test]
pub(crate) async fn a_new_host() {
    let mut next = None;
    let (s, _) = refused_after(409, "replaced", async |s, host, _| {
        next = Some(claim(s, host, &s.key).await.expect(201))
    })
    .await;
    assert_untouched(&s, &serde_json::from_value(next.unwrap()).unwrap()).await;
}
