//! An outage of a fleet's store, as callers of each node see it.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use muster_load::service::DEADLINE;
use muster_sdk::{Browse, Credential, Identity, Token, http::Api};
use muster_shared::{http::JoinRequest, limits::PAGE_LISTINGS};
use reqwest::StatusCode;
use tokio::time::sleep;

use super::fault::{Evidence, ms_since};
use crate::harness::Harness;

const BETWEEN_REQUESTS: Duration = Duration::from_millis(100);
const BETWEEN_COUNTS: Duration = Duration::from_millis(250);
/// Well formed, and no match's but by the rarest chance. Only the store can say that it is nobody's.
const UNKNOWN_CODE: &str = "22222222";

#[derive(Default)]
struct Answers {
    by_status: BTreeMap<u16, u64>,
    first_503_ms: Option<u64>,
    slowest_ms: u64,
}

/// Returns once the store is back, empty.
pub(super) async fn interrupt(harness: &Harness, outage: Duration, evidence: &mut Evidence) -> Result<()> {
    let (store, http) =
        (&harness.target.fleet()?.1, reqwest::Client::builder().no_proxy().tls_certs_only([]));
    let (http, nodes) = (http.timeout(DEADLINE).build()?, nodes(harness));
    store.stop();
    let answers = try_join_all(nodes.iter().map(|(url, key)| ask(&http, url, key, outage))).await?;
    let mut by_status = BTreeMap::<_, u64>::new();
    for (status, count) in answers.iter().flat_map(|node| &node.by_status) {
        *by_status.entry(status.to_string()).or_default() += count;
    }
    evidence.note("answers", serde_json::to_value(by_status)?);
    evidence.note("first_503_ms", answers.iter().filter_map(|node| node.first_503_ms).max());
    evidence.note("slowest_answer_ms", answers.iter().map(|node| node.slowest_ms).max());
    harness.on_service_cores(|| store.start_empty())
}

/// Asks one node for joins until the outage has lasted and the node has said 503.
async fn ask(http: &reqwest::Client, url: &str, key: &str, outage: Duration) -> Result<Answers> {
    let (start, mut answers) = (Instant::now(), Answers::default());
    let mut join = JoinRequest::new(Identity::generate().public_key(), "");
    join.code = Some(UNKNOWN_CODE.into());
    while start.elapsed() < outage || answers.first_503_ms.is_none() {
        ensure!(
            start.elapsed() < outage + DEADLINE,
            "with no store, {url} never said 503: {:?}",
            answers.by_status
        );
        let asked = Instant::now();
        let status = http.post(format!("{url}/v1/joins")).bearer_auth(key).json(&join).send().await?.status();
        answers.slowest_ms = answers.slowest_ms.max(ms_since(asked));
        *answers.by_status.entry(status.as_u16()).or_default() += 1;
        if status == StatusCode::SERVICE_UNAVAILABLE {
            answers.first_503_ms.get_or_insert(ms_since(start));
        }
        sleep(BETWEEN_REQUESTS).await;
    }
    Ok(answers)
}

/// Says whether browsing at every node came to find all the matches again.
pub(super) async fn await_listings(
    harness: &Harness,
    matches: usize,
    evidence: &mut Evidence,
) -> Result<bool> {
    let (start, mut are_back) = (Instant::now(), true);
    for (url, key) in nodes(harness) {
        let api = Api::new(&url, Credential::Token(Token::new(key)))?;
        while are_back && count(&api).await < Some(matches) {
            are_back = start.elapsed() < DEADLINE;
            sleep(BETWEEN_COUNTS).await;
        }
    }
    evidence.note("listings_back_ms", are_back.then(|| ms_since(start)));
    Ok(are_back)
}

async fn count(api: &Api) -> Option<usize> {
    let (mut query, mut count) = (Browse::default(), 0);
    query.limit = Some(PAGE_LISTINGS as u16);
    loop {
        let page = api.browse(&query).await.ok()?;
        count += page.sessions.len();
        query.cursor = page.next;
        if query.cursor.is_none() {
            return Some(count);
        }
    }
}

/// Each one's URL and publisher key.
fn nodes(harness: &Harness) -> Vec<(String, String)> {
    harness.target.with_nodes(|nodes| nodes.iter().map(|node| (node.api.clone(), node.key.clone())).collect())
}
