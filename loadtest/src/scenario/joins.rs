//! Whole joins: from a player's request to a game datagram that the host has echoed.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::value_parser;
use muster_sdk::{Event, PeerId, node::Output};
use muster_shared::{
    Outcome,
    http::{JoinGrant, JoinRequest, OutcomeReport},
};
use tokio::time::timeout;

use super::{
    hosts::{Hosts, Match},
    peer::Peer,
    players::{self, Player},
};
use crate::{
    harness::{self, Failure, Harness, Load, TargetOptions},
    report::{Report, Terms},
    terminal::say,
};

const TERMS: Terms = Terms {
    scenario: "joins",
    latency_of: "time to connected",
    operation: "join",
    role_operations: &[("mediator", "introduction")],
};
const GAME_DATAGRAM: [u8; 100] = [0x5a; 100];
/// Game datagrams are not reliable, so the player repeats its own as a game would.
const REPEAT: Duration = Duration::from_millis(250);
const TRIES: usize = 20;
/// Each join under way holds a port, and Linux hands out some 28,000.
const MOST_AT_ONCE: u64 = 8192;

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    load: Load,
    /// Matches to keep listed; joins go to each in turn
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = value_parser!(u32).range(1..=10_000))]
    hosts: u32,
    /// Distinct players, who join in turn
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = value_parser!(u32).range(1..=1_000_000))]
    players: u32,
    #[command(flatten)]
    target: TargetOptions,
}

pub(crate) fn run(options: &Options) -> Result<Report> {
    harness::run(&options.target, async |harness| {
        let hosts = Hosts::default();
        let report = harness.stop.unless_asked(measure(options, harness, &hosts)).await;
        hosts.close().await;
        report
    })
}

async fn measure(options: &Options, harness: &Harness, hosts: &Hosts) -> Result<Report> {
    let at_once = joins_at_once(harness.open_files, options.hosts)?;
    let target = harness.target.describe();
    say(format_args!("preparing {} players and {} hosts on {target}", options.players, options.hosts));
    let players = players::sign_in(harness, options.players).await?;
    let matches = hosts.list(harness, options.hosts).await?;
    let operation = |number| join(in_turn(&players, number), in_turn(&matches, number));
    harness.measure(&TERMS, options.load, at_once, operation).await
}

/// A host holds its socket, its stream and at times a request; a join, its socket and each peer's request.
fn joins_at_once(open_files: u64, hosts: u32) -> Result<usize> {
    let joins = (open_files.saturating_sub(64) / 3).saturating_sub(hosts.into());
    ensure!(
        joins > 0,
        "{open_files} open files are too few for {hosts} hosts; raise `ulimit -Hn`, or lower --hosts"
    );
    Ok(joins.min(MOST_AT_ONCE) as usize)
}

pub(super) fn in_turn<T: Clone>(all: &[T], number: u64) -> T {
    all[(number % all.len() as u64) as usize].clone()
}

/// Returns when the player was connected, if all the rest went well too.
async fn join(player: Player, found: Match) -> Result<Instant, Failure> {
    let Player { api, identity, .. } = player;
    let client_key = identity.public_key();
    let mut visit = Visit { peer: Peer::bind(found.local_ip, identity).await?, report: None };
    let request = JoinRequest { session: Some(found.session), ..JoinRequest::new(client_key, found.version) };
    let answer = api.join(&request).await?;
    let grant = JoinGrant::decode(answer.grant.expose()).map_err(|_| Outcome::InvalidRequest)?;
    let host = visit.peer.node.join(Instant::now(), grant.meeting);
    let played = visit.play(host).await;
    let reported = match visit.take_report() {
        Some(report) => api.report(answer.attempt, &grant.report_token, &report).await,
        None => Ok(()),
    };
    visit.peer.close();
    let connected_at = played?;
    Ok(reported.map(|()| connected_at)?)
}

/// The UDP part of one player's join.
struct Visit {
    peer: Peer,
    report: Option<OutcomeReport>,
}

impl Visit {
    async fn play(&mut self, host: PeerId) -> Result<Instant, Failure> {
        self.until(|event| matches!(event, Event::Connected { .. })).await?;
        let connected_at = Instant::now();
        self.echo(host).await?;
        Ok(connected_at)
    }

    async fn echo(&mut self, host: PeerId) -> Result<(), Failure> {
        let is_echo =
            |event: &Event| matches!(event, Event::Datagram { bytes, .. } if *bytes == GAME_DATAGRAM);
        for _ in 0..TRIES {
            self.peer.node.send(Instant::now(), host, &GAME_DATAGRAM)?;
            if let Ok(echoed) = timeout(REPEAT, self.until(is_echo)).await {
                return echoed;
            }
        }
        Err(Failure::timed_out("the player connected, but no game datagram came back"))
    }

    async fn until(&mut self, wanted: impl Fn(&Event) -> bool) -> Result<(), Failure> {
        loop {
            match self.peer.next().await {
                Output::Event(Event::JoinFailed { outcome, .. } | Event::Disconnected { outcome, .. }) => {
                    return Err(outcome.into());
                }
                Output::Event(event) if wanted(&event) => return Ok(()),
                Output::Report(_, report) => self.report = Some(report),
                _ => {}
            }
        }
    }

    /// A failed join's report is still queued behind the event that ended it.
    fn take_report(&mut self) -> Option<OutcomeReport> {
        let mut queued = std::iter::from_fn(|| self.peer.node.poll_output());
        self.report.or_else(|| {
            queued.find_map(|output| if let Output::Report(_, report) = output { Some(report) } else { None })
        })
    }
}
