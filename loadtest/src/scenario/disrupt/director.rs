//! The order of a run: set-up, calm play, each fault and its recovery, and the count.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use muster_load::service::DEADLINE;
use muster_sdk::Outcome;
use tokio::time::sleep;

use super::{
    Options,
    fault::{Evidence, Fault},
    flood,
    nodes::Victim,
    roles, store,
    toll::{Recovery, Toll},
};
use crate::{
    harness::Harness,
    scenario::play::{Period, Play, working_since},
    terminal::say,
};

/// From the end of the calm to the first fault, so that no datagram of the control meets it.
const LEAD: Duration = Duration::from_millis(250);
/// Of a flood or a store's outage. It is longer than a node goes on without its store.
const LENGTH: Duration = Duration::from_secs(10);

struct Director<'a> {
    options: &'a Options,
    harness: &'a Harness,
    play: Play,
    /// The node that the last fault hit.
    victim: Option<Victim>,
}

pub(super) async fn run(options: &Options, harness: &Harness) -> Result<Toll> {
    let play = Play::start(harness, options.cast, options.others()).await?;
    let mut director = Director { options, harness, play, victim: None };
    sleep(options.calm).await;
    director.play.arena().enter(Some(Period::Trial));
    sleep(LEAD).await;
    let (mut recoveries, mut recovered) = (Vec::new(), true);
    while recovered && recoveries.len() < options.times as usize {
        say(format_args!("fault {} of {}", recoveries.len() + 1, options.times));
        let recovery;
        (recovery, recovered) = director.disrupt().await?;
        recoveries.push(recovery);
    }
    Ok(Toll { fault: options.fault, recovered, play: director.play.finish().await?, recoveries })
}

impl Director<'_> {
    /// Applies the fault once, and says whether all recovered from it.
    async fn disrupt(&mut self) -> Result<(Recovery, bool)> {
        let (harness, mut evidence) = (self.harness, Evidence::default());
        if let Some(victim) = self.victim.take() {
            victim.restore(harness)?;
            sleep(self.options.calm).await;
        }
        if matches!(self.options.fault, Fault::Drain | Fault::KillNode) {
            self.victim = Some(Victim::choose(harness, &self.play, &mut evidence)?);
        }
        let (struck_at, earlier) = (Instant::now(), self.play.visits().ended.len());
        self.strike(&mut evidence).await?;
        let (returned_at, returned) = (Instant::now(), self.play.arena().note_return());
        let mut recovered = match self.options.fault {
            Fault::StoreDown => {
                store::await_listings(harness, self.options.cast.matches as usize, &mut evidence).await?
            }
            _ => true,
        };
        recovered &= self.await_recovery(earlier, returned_at).await?;
        if let Some(victim) = &self.victim {
            recovered &= victim.is_deserted(harness, &self.play, &mut evidence)?;
        }

        let ms = |span: Duration| span.as_millis() as u64;
        let visits = self.play.visits().ended[earlier..].to_vec();
        let arena = self.play.arena();
        let recovery = Recovery {
            away_ms: ms(returned_at - struck_at),
            play_resumed_ms: latest(arena.ends.iter().map(|end| end.state.stream.resumed_at), returned)
                .map(ms),
            hosts_listed_ms: latest(arena.hosts().map(|host| host.state.listed_at), returned).map(ms),
            joins_work_ms: working_since(&visits, returned_at).map(|since| ms(since - returned_at)),
            failed_joins: visits.iter().filter(|visit| visit.outcome != Outcome::Connected).count(),
            evidence,
        };
        Ok((recovery, recovered))
    }

    /// Returns when the fault is over.
    async fn strike(&mut self, evidence: &mut Evidence) -> Result<()> {
        let Self { options, harness, play, victim } = self;
        let (outage, length) = (options.outage, options.outage.unwrap_or(LENGTH));
        let service = || harness.target.service().context("this fault is for a single node");
        let victim = || victim.as_ref().context("no node was chosen");
        match options.fault {
            Fault::KillApi => roles::crash(service()?, "api", outage, evidence).await,
            Fault::KillMediator => roles::crash(service()?, "mediator", outage, evidence).await,
            Fault::KillGateway => roles::crash(service()?, "gateway", outage, evidence).await,
            Fault::Upgrade => roles::good_upgrade(service()?, evidence),
            Fault::BrokenUpgrade => roles::broken_upgrade(service()?, evidence),
            Fault::Flood => flood::run(options, harness, play, length, evidence).await,
            Fault::Drain => victim()?.drain(harness, play).await,
            Fault::KillNode => victim()?.kill(harness),
            Fault::StoreDown => store::interrupt(harness, length, evidence).await,
        }
    }

    /// `earlier` is how many visits had ended before the fault.
    async fn await_recovery(&mut self, earlier: usize, returned_at: Instant) -> Result<bool> {
        let calm = self.options.calm;
        let joins_work = |play: &Play| {
            let visits = play.visits();
            working_since(&visits.ended[earlier..], returned_at).is_some_and(|since| {
                since.elapsed() >= calm && visits.oldest_under_way().is_none_or(|began| began > since)
            })
        };
        let all_play = |play: &Play| {
            let arena = play.arena();
            arena.hosts().all(|host| host.state.listed_at.is_some())
                && arena.ends.iter().all(|end| end.state.stream.resumed_at.is_some())
        };
        self.play.within(DEADLINE + calm, |play| joins_work(play) && all_play(play)).await
    }
}

/// How long after `since` the last of `times` came, unless one never did.
fn latest(mut times: impl Iterator<Item = Option<Duration>>, since: Duration) -> Option<Duration> {
    times.try_fold(since, |latest, time| Some(latest.max(time?))).map(|latest| latest - since)
}
