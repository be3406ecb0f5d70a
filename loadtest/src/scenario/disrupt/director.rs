//! The order of a run: set-up, play, each fault and its recovery, and the count.

use std::{
    sync::{Arc, Weak},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, bail, ensure};
use muster_load::service::{DEADLINE, Service};
use muster_sdk::Outcome;
use parking_lot::{Mutex, MutexGuard};
use tokio::time::sleep;

use super::{
    Options,
    arena::{Arena, State},
    fault::Saboteur,
    toll::{Recovery, Toll},
    visits::working_since,
};
use crate::terminal::say;

const SET_UP_AT_ONCE: u32 = 50;
const LOOK: Duration = Duration::from_millis(50);
/// Between the arena's steps, so that each finds a batch of work.
const REST: Duration = Duration::from_micros(500);
/// A datagram that has not come this long after the last was sent is lost.
const STRAGGLERS: Duration = Duration::from_secs(1);

pub(super) struct Director<'a> {
    options: &'a Options,
    saboteur: Saboteur<'a>,
    arena: Arc<Mutex<Arena>>,
    player: Option<JoinHandle<Result<()>>>,
}

impl<'a> Director<'a> {
    pub(super) fn new(options: &'a Options, service: &'a Service) -> Result<Self> {
        let arena = Arc::new(Mutex::new(Arena::new(options, service)?));
        let played = Arc::downgrade(&arena);
        let player = Some(thread::Builder::new().spawn(move || play(&played))?);
        Ok(Self { options, saboteur: Saboteur::new(service), arena, player })
    }

    pub(super) async fn run(mut self) -> Result<Toll> {
        say(format_args!("preparing {} relayed matches", self.options.matches));
        self.set_up("listed", |end| end.first_code.is_some()).await?;
        self.set_up("connected", |end| end.peer.is_some()).await?;
        self.arena.lock().start_play(self.options.joins);
        sleep(self.options.calm).await;
        let (mut recoveries, mut recovered) = (Vec::new(), true);
        while recovered && recoveries.len() < self.options.times as usize {
            say(format_args!("fault {} of {}", recoveries.len() + 1, self.options.times));
            let recovery;
            (recovery, recovered) = self.disrupt().await?;
            recoveries.push(recovery);
        }
        self.arena.lock().stop_play();
        sleep(STRAGGLERS).await;
        self.until(|arena| arena.visits.oldest_under_way().is_none()).await?;
        Ok(Toll::new(self.options, &self.arena.lock(), recoveries, recovered))
    }

    /// Adds one end of every match.
    async fn set_up(&mut self, state: &str, is_ready: fn(&State) -> bool) -> Result<()> {
        for first in (0..self.options.matches).step_by(SET_UP_AT_ONCE as usize) {
            let (count, had) =
                (SET_UP_AT_ONCE.min(self.options.matches - first), self.arena.lock().ends.len());
            (0..count).try_for_each(|_| self.arena.lock().add_end())?;
            let settled = |end: &State| is_ready(end) || end.ended.is_some();
            let in_time = self.until(|arena| arena.states().skip(had).all(settled)).await?;
            if let Some(cause) = self.arena.lock().states().find_map(|end| end.ended.as_ref()) {
                bail!("a match was not {state}: {cause}");
            }
            ensure!(in_time, "a match was not {state} within {DEADLINE:?}");
        }
        Ok(())
    }

    /// Applies the fault once, and says whether all recovered from it.
    async fn disrupt(&mut self) -> Result<(Recovery, bool)> {
        let (struck_at, earlier) = (Instant::now(), self.arena.lock().visits.ended.len());
        self.saboteur.strike(self.options.fault, self.options.outage).await?;
        let (returned_at, calm) = (Instant::now(), self.options.calm);
        self.arena.lock().note_return(returned_at);
        let is_over = |arena: &Arena| {
            let visits = &arena.visits.ended[earlier..];
            let Some(since) = working_since(visits, returned_at) else { return false };
            since.elapsed() >= calm
                && arena.visits.oldest_under_way().is_none_or(|began| began > since)
                && arena.hosts().all(|host| host.listed_at.is_some())
                && arena.states().all(|end| end.stream.resumed_at.is_some())
        };
        let recovered = self.within(DEADLINE + calm, is_over).await?;

        let arena = self.arena.lock();
        let (visits, returned) = (&arena.visits.ended[earlier..], returned_at - arena.origin);
        let ms = |span: Duration| span.as_millis() as u64;
        let recovery = Recovery {
            away_ms: ms(returned_at - struck_at),
            play_resumed_ms: latest(arena.states().map(|end| end.stream.resumed_at), returned).map(ms),
            hosts_listed_ms: latest(arena.hosts().map(|host| host.listed_at), returned).map(ms),
            joins_work_ms: working_since(visits, returned_at).map(|since| ms(since - returned_at)),
            failed_joins: visits.iter().filter(|visit| visit.outcome != Outcome::Connected).count(),
        };
        Ok((recovery, recovered))
    }

    async fn until(&mut self, holds: impl Fn(&Arena) -> bool) -> Result<bool> {
        self.within(DEADLINE, holds).await
    }

    async fn within(&mut self, limit: Duration, holds: impl Fn(&Arena) -> bool) -> Result<bool> {
        let deadline = Instant::now() + limit;
        while Instant::now() < deadline {
            if let Some(player) = self.player.take_if(|player| player.is_finished()) {
                player.join().map_err(|_| anyhow!("the games' thread panicked"))??;
            }
            if holds(&self.arena.lock()) {
                return Ok(true);
            }
            sleep(LOOK).await;
        }
        Ok(false)
    }
}

/// Plays until the director has gone.
fn play(arena: &Weak<Mutex<Arena>>) -> Result<()> {
    while let Some(arena) = arena.upgrade() {
        let mut locked = arena.lock();
        let is_busy = locked.step()?;
        MutexGuard::unlock_fair(locked);
        drop(arena);
        if !is_busy {
            thread::sleep(REST);
        }
    }
    Ok(())
}

/// How long after `since` the last of `times` came, unless one never did.
fn latest(mut times: impl Iterator<Item = Option<Duration>>, since: Duration) -> Option<Duration> {
    times.try_fold(since, |latest, time| Some(latest.max(time?))).map(|latest| latest - since)
}
