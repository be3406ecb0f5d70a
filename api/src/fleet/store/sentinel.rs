//! Asking the sentinels which server is the primary.

use std::{collections::HashMap, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use redis::{aio::MultiplexedConnection, pipe};
use tokio::time::{sleep, timeout};

use super::{
    dial::{Dialer, Purpose},
    fuse::{Fault, Fuse},
};
use crate::fleet::address::Endpoint;

/// How long the other sentinels get after the first has answered. One of them may know of a failover.
const SECOND_OPINION: Duration = Duration::from_millis(100);
const ASK_EVERY: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub(super) struct Primary {
    pub(super) server: Endpoint,
    /// Rises with each failover.
    epoch: u64,
}

pub(super) async fn find(dialer: &Dialer, master: &str) -> Result<Primary, Fault> {
    let ask_once = |sentinel| async move {
        let fuse = Fuse::default();
        ask(&mut dialer.dial(sentinel, Purpose::Sentinel, &fuse).await?, dialer, sentinel, master).await
    };
    let mut answers: FuturesUnordered<_> = dialer.address.seeds.iter().map(ask_once).collect();
    let mut newest = Err(Fault::new("there is no sentinel"));
    while newest.is_err()
        && let Some(answer) = answers.next().await
    {
        newest = answer;
    }
    let mut newest = newest?;
    while let Ok(Some(answer)) = timeout(SECOND_OPINION, answers.next()).await {
        newest = answer.ok().filter(|other| other.epoch > newest.epoch).unwrap_or(newest);
    }
    Ok(newest)
}

/// Blows `fuse` once a sentinel names a newer primary. The old one may go on taking writes for seconds.
pub(super) fn watch(dialer: &Dialer, master: &str, known: &Primary, fuse: &Fuse) {
    for sentinel in dialer.address.seeds.clone() {
        let fault = Fault::at(&sentinel, "the sentinel names another primary; it will be used");
        let (dialer, master, known) = (dialer.clone(), master.to_owned(), known.clone());
        let until_replaced = async move {
            // The store works without its sentinels.
            while await_change(&dialer, &sentinel, &master, &known).await.is_err() {
                sleep(ASK_EVERY).await;
            }
        };
        fuse.drive(until_replaced, fault);
    }
}

async fn await_change(
    dialer: &Dialer,
    sentinel: &Endpoint,
    master: &str,
    known: &Primary,
) -> Result<(), Fault> {
    let fuse = Fuse::default();
    let mut connection = dialer.dial(sentinel, Purpose::Sentinel, &fuse).await?;
    loop {
        let primary = ask(&mut connection, dialer, sentinel, master).await?;
        if primary.epoch > known.epoch && primary.server != known.server {
            return Ok(());
        }
        sleep(ASK_EVERY).await;
    }
}

async fn ask(
    connection: &mut MultiplexedConnection,
    dialer: &Dialer,
    sentinel: &Endpoint,
    master: &str,
) -> Result<Primary, Fault> {
    let mut questions = pipe();
    // The first answer keeps the old address until a failover has ended; the second does not.
    questions.cmd("SENTINEL").arg("MASTER").arg(master);
    questions.cmd("SENTINEL").arg("GET-MASTER-ADDR-BY-NAME").arg(master);
    let answer = timeout(dialer.patience, questions.query_async(connection)).await;
    let (state, (host, port)): (HashMap<String, String>, (String, u16)) =
        answer.map_err(|_| Fault::silent(sentinel))?.map_err(|error| Fault::of(sentinel, &error))?;
    let epoch = state.get("config-epoch").and_then(|epoch| epoch.parse().ok()).unwrap_or(0);
    Ok(Primary { server: sentinel.neighbour(&host, port), epoch })
}
