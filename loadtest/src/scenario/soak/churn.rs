//! Threads that each act out one short episode after another.

use std::{
    collections::BTreeMap,
    fmt::{self, Display, Formatter},
    sync::{Arc, Weak},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, ensure};
use muster_sdk::{Client, Credential, Token, http::Api};
use serde::Serialize;
use tokio::runtime::{Builder, Runtime};

use super::{matches, rooms};
use crate::{harness::Harness, scenario::play::spawn_in_background, terminal::say};

/// The least time from the start of one episode to the next, so that a faster machine churns no more.
const PACE: Duration = Duration::from_millis(500);

type Episode = fn(&Stage) -> Result<()>;

const EPISODES: [(&str, Episode); 8] = [
    ("match_played", matches::played),
    ("room_visited", rooms::visited),
    ("player_banned", matches::banned),
    ("lobby_abandoned", rooms::lobby_abandoned),
    ("player_vanished", matches::player_vanished),
    ("room_abandoned", rooms::abandoned),
    ("listing_abandoned", matches::listing_abandoned),
    ("join_abandoned", matches::join_abandoned),
];

/// One thread's ways to the service.
pub(super) struct Stage {
    pub(super) url: String,
    pub(super) tenant: String,
    /// The WebSocket URL of one gateway's rooms.
    pub(super) realtime: String,
    pub(super) publisher: Client,
    /// With the publisher key, and none of the SDK's upkeep.
    pub(super) api: Api,
    pub(super) runtime: Runtime,
}

impl Stage {
    fn new(url: String, [tenant, realtime]: [String; 2], key: Token) -> Result<Self> {
        let (publisher, api) =
            (Client::new(&url, Credential::Token(key.clone()))?, Api::new(&url, Credential::Token(key))?);
        Ok(Self {
            url,
            tenant,
            realtime,
            publisher,
            api,
            runtime: Builder::new_current_thread().enable_all().build()?,
        })
    }

    /// A new player, with a connection and a token of their own.
    pub(super) fn guest(&self) -> Result<Client> {
        Ok(Client::new(&self.url, Credential::Guest { tenant: self.tenant.clone() })?)
    }
}

#[derive(Clone, Copy, Default, Serialize)]
struct Count {
    done: u64,
    failed: u64,
}

#[derive(Default, Serialize)]
pub(super) struct Counts(BTreeMap<&'static str, Count>);

impl Counts {
    /// Churn that did not work proves nothing.
    pub(super) fn check(&self) -> Result<()> {
        self.0.iter().try_for_each(|(name, count)| {
            ensure!(count.done > count.failed, "the churn's {name} mostly failed; the progress says why");
            Ok(())
        })
    }
}

impl Display for Counts {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:28}{:>12}{:>12}", "churn", "done", "failed")?;
        self.0.iter().try_for_each(|(name, Count { done, failed })| {
            writeln!(f, "{:28}{done:>12}{failed:>12}", name.replace('_', " "))
        })
    }
}

/// It goes on until it is finished or dropped.
pub(super) struct Churn {
    running: Arc<()>,
    threads: Vec<JoinHandle<Result<Counts>>>,
}

impl Churn {
    pub(super) fn start(harness: &Harness, threads: u8) -> Result<Self> {
        let running = Arc::new(());
        let start = |number: usize| {
            let (names, key) = harness.target.with_nodes(|nodes| {
                let node = &nodes[number % nodes.len()];
                ([node.tenant.clone(), node.realtime.clone()], Token::new(&node.key))
            });
            let (url, running) = (harness.target.url.clone(), Arc::downgrade(&running));
            spawn_in_background(move || Ok(act(&Stage::new(url, names, key)?, number, &running)))
        };
        let threads = (0..threads.into()).map(start).collect::<Result<_>>()?;
        Ok(Self { running, threads })
    }

    pub(super) fn finish(self) -> Result<Counts> {
        drop(self.running);
        let mut all = Counts::default();
        for thread in self.threads {
            for (name, count) in thread.join().map_err(|_| anyhow!("a thread of the churn panicked"))??.0 {
                let sum = all.0.entry(name).or_default();
                (sum.done, sum.failed) = (sum.done + count.done, sum.failed + count.failed);
            }
        }
        Ok(all)
    }
}

fn act(stage: &Stage, first: usize, running: &Weak<()>) -> Counts {
    let mut counts = Counts::default();
    for (name, episode) in EPISODES.into_iter().cycle().skip(first) {
        let (start, count) = (Instant::now(), counts.0.entry(name).or_default());
        match episode(stage) {
            Ok(()) => count.done += 1,
            Err(error) => {
                count.failed += 1;
                if count.failed == 1 {
                    say(format_args!("{name} failed: {error:#}"));
                }
            }
        }
        thread::sleep(PACE.saturating_sub(start.elapsed()));
        if running.strong_count() == 0 {
            break;
        }
    }
    counts
}
