//! Steps that the directory's tests share.

use std::time::Instant;

use muster_shared::{
    Outcome, PeerKey, Subject, Token,
    control::{Command, Cutoff, Event},
    http::{JoinGrant, Registration},
};
use serde_json::{Value, json};

use crate::service::{Answer, DEADLINE, Http, Service};

pub(super) const NEXT_KEY: PeerKey = PeerKey::from_bytes([9; 32]);

/// The route of `method` at the session's path and `rest`.
pub(super) fn at(method: &str, host: &Registration, rest: &str) -> String {
    format!("{method} /v1/sessions/{}{rest}", host.id)
}

pub(super) async fn user(s: &Service, user_id: &str) -> (Token, Subject) {
    let answer = s.http.call("POST /v1/tokens", &s.key, json!({"user_id": user_id})).await.expect(200);
    serde_json::from_value(json!([answer["token"], answer["subject"]])).unwrap()
}

pub(super) async fn patch(s: &Service, host: &Registration, update: Value) -> Value {
    s.http.call(&at("PATCH", host, ""), &host.lease, update).await.expect(200)
}

/// The listing's `players` and `free`.
pub(super) async fn seats(s: &Service, host: &Registration) -> (u16, u16) {
    let listing = patch(s, host, json!({})).await;
    serde_json::from_value(json!([listing["players"], listing["free"]])).unwrap()
}

pub(super) async fn claim(s: &Service, host: &Registration, by: &Token) -> Answer {
    s.http.call(&at("POST", host, "/host"), by, json!({"host_key": NEXT_KEY})).await
}

pub(super) async fn report(s: &Service, attempt: &Value, by: &Token, outcome: &str) {
    let route = format!("POST /v1/joins/{}/outcome", attempt.as_str().unwrap());
    s.http.call(&route, by, json!({"outcome": outcome})).await.expect(204);
}

pub(super) async fn outcome(s: &Service, grant: &JoinGrant) -> Value {
    let route = format!("GET /v1/joins/{}", grant.meeting.attempt);
    s.http.bare(&route, &grant.report_token).await.expect(200)["outcome"].take()
}

/// Asks for all the joins at once, with a mediator that opens every attempt.
pub(super) async fn join_all(s: &mut Service, targets: Vec<Value>) -> Vec<Answer> {
    let asked = targets.into_iter().map(|target| ask_patiently(&s.http, &s.key, target));
    let mut answers = std::pin::pin!(futures_util::future::join_all(asked));
    loop {
        // Once all is answered no command is half read, since each was waited for or written whole.
        let open = async {
            if let Command::OpenAttempt(opened) = s.mediator.command().await {
                s.mediator.tell(Event::AttemptOpened(opened.attempt)).await;
            }
        };
        tokio::select! {
            answers = &mut answers => return answers,
            () = open => {}
        }
    }
}

/// On a busy machine the test may be too late in playing the mediator. A client then asks again.
async fn ask_patiently(http: &Http, key: &Token, target: Value) -> Answer {
    let start = Instant::now();
    loop {
        let answer = http.ask_to_join(key, target.clone()).await;
        if !answer.text.contains("cannot reach its mediator") || start.elapsed() > DEADLINE {
            return answer;
        }
    }
}

pub(super) async fn join(s: &mut Service, target: Value) -> Answer {
    join_all(s, vec![target]).await.remove(0)
}

/// Reads commands up to the next cut, and checks it.
pub(super) async fn expect_cut(
    s: &mut Service,
    host: &Registration,
    subject: Option<Subject>,
    outcome: Outcome,
) -> Cutoff {
    loop {
        if let Command::Cut(cut) = s.mediator.command().await {
            assert_eq!(
                cut,
                Cutoff { tenant: host.tenant_id, session: Some(host.id), subject, at: cut.at, outcome }
            );
            return cut;
        }
    }
}
