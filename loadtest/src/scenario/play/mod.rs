//! Matches that play throughout a run, and further players who join them and leave.

mod arena;
mod background;
mod flood;
mod station;
mod stream;
mod summary;
mod visits;

use std::{
    sync::{Arc, Weak},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::value_parser;
use muster_load::service::DEADLINE;
use muster_sdk::{Client, Credential, RelayPolicy, Token};
use parking_lot::{Mutex, MutexGuard};
use tokio::time::sleep;

pub(super) use self::{
    arena::{Arena, End, Way},
    background::{in_background, spawn_in_background},
    flood::Flood,
    station::Station,
    stream::{DATAGRAM_BYTES, Period},
    summary::Summary,
    visits::{Visits, working_since},
};
use crate::{
    harness::{Harness, Meter},
    terminal::say,
};

/// Both ends' sockets and bridges, and the host's stream and requests with their way through a balancer.
const FILES_PER_MATCH: u64 = 8;
const SET_UP_AT_ONCE: usize = 100;
const LOOK: Duration = Duration::from_millis(50);
/// Between the arena's steps. It bounds how evenly the sends are spread.
const REST: Duration = Duration::from_micros(500);
/// A datagram that has not come this long after the last was sent is lost.
const STRAGGLERS: Duration = Duration::from_secs(4);

/// Who plays.
#[derive(Clone, Copy, Debug, clap::Args)]
pub(crate) struct Cast {
    /// Relayed matches, each of a host and one player
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(1..=10_000))]
    pub(super) matches: u32,
    /// Datagrams a second that each end sends
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = value_parser!(u32).range(1..=1000))]
    pub(super) rate: u32,
    /// Further players a second, who join the matches in turn by their first codes, and leave
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u32).range(1..=1000))]
    joins: u32,
}

impl Cast {
    /// Every player comes from one address, and a code is wrong until its host has listed again.
    pub(super) const API_SETTING: &str = "code_guesses_per_minute = 60000";
}

pub(super) struct Play {
    cast: Cast,
    client: Client,
    arena: Arc<Mutex<Arena>>,
    visits: Arc<Mutex<Visits>>,
    threads: Vec<JoinHandle<Result<()>>>,
    /// The generator's own, since play began.
    meter: (Instant, Meter),
}

impl Play {
    /// Connects the relayed matches and the `others`, and starts the calm period.
    pub(super) async fn start(harness: &Harness, cast: Cast, others: Option<(Way, u32)>) -> Result<Self> {
        let groups = [(Way::Relayed, cast.matches)].into_iter().chain(others);
        let ways: Vec<_> = groups.flat_map(|(way, count)| (0..count).map(move |_| way)).collect();
        let (files, count) = (harness.open_files, ways.len());
        ensure!(
            files >= count as u64 * FILES_PER_MATCH + 256,
            "{files} open files are too few for {count} matches; raise `ulimit -Hn`, or lower --matches"
        );
        let key = harness.target.with_nodes(|nodes| nodes.first().map(|node| Token::new(&node.key)));
        let key = key.context("this scenario runs only on a service that it starts; leave out --api")?;
        let url = &harness.target.url;
        let client = in_background(|| Ok(Client::new(url, Credential::Token(key))?))?;
        let arena = Arc::new(Mutex::new(Arena::new(count, cast.rate)));
        let played = Arc::downgrade(&arena);
        let threads = vec![thread::Builder::new().name("games".into()).spawn(move || play(&played))?];
        let meter = (Instant::now(), Meter::start(std::process::id())?);
        let mut play = Self { cast, client, arena, visits: Arc::default(), threads, meter };
        say(format_args!("preparing {count} matches on {}", harness.target.describe()));
        play.connect(&ways).await?;
        play.begin().map(|()| play)
    }

    pub(super) fn arena(&self) -> MutexGuard<'_, Arena> {
        self.arena.lock()
    }

    pub(super) fn visits(&self) -> MutexGuard<'_, Visits> {
        self.visits.lock()
    }

    /// Stops sending and joining, and waits for what is under way.
    pub(super) async fn finish(&mut self) -> Result<Summary> {
        self.arena().enter(None);
        self.visits().stop();
        let busy = self.meter.1.read()?.cpu.div_duration_f64(self.meter.0.elapsed());
        self.within(STRAGGLERS + Duration::from_secs(1) / self.cast.rate, |play| play.arena().has_all())
            .await?;
        self.within(DEADLINE, |play| play.visits().oldest_under_way().is_none()).await?;
        Ok(Summary::new(&self.arena(), &self.visits(), busy))
    }

    /// Says whether `holds` came true in time.
    pub(super) async fn within(&mut self, limit: Duration, holds: impl Fn(&Self) -> bool) -> Result<bool> {
        let deadline = Instant::now() + limit;
        while Instant::now() < deadline {
            for thread in self.threads.extract_if(.., |thread| thread.is_finished()) {
                thread.join().map_err(|_| anyhow!("a thread of the games panicked"))??;
            }
            if holds(self) {
                return Ok(true);
            }
            sleep(LOOK).await;
        }
        Ok(false)
    }

    async fn connect(&mut self, ways: &[Way]) -> Result<()> {
        let host = |play: &Self, number: usize| {
            let relay = if ways[number] == Way::Direct { RelayPolicy::Fallback } else { RelayPolicy::Always };
            Station::host(&play.client, relay)
        };
        self.add_ends(ways, "listed", host, |end| end.state.first_code.is_some()).await?;
        let codes = self.codes();
        let join = |play: &Self, number: usize| {
            let mut station = Station::join(&play.client, &codes[number])?;
            station.is_cut_off = ways[number] == Way::Bridged;
            Ok(station)
        };
        self.add_ends(ways, "connected", join, |end| end.state.peer.is_some()).await?;
        let on_their_ways = |play: &Self| play.arena().ends.iter().all(End::is_on_its_way);
        ensure!(self.within(DEADLINE, on_their_ways).await?, "a match did not take the path meant for it");
        Ok(())
    }

    /// Adds one end of every match.
    async fn add_ends(
        &mut self,
        ways: &[Way],
        state: &str,
        station: impl Fn(&Self, usize) -> Result<Station>,
        is_ready: fn(&End) -> bool,
    ) -> Result<()> {
        for first in (0..ways.len()).step_by(SET_UP_AT_ONCE) {
            for (number, way) in ways.iter().enumerate().skip(first).take(SET_UP_AT_ONCE) {
                let end = End::new(station(self, number)?, *way);
                self.arena().ends.push(end);
            }
            let added = SET_UP_AT_ONCE.min(ways.len() - first);
            let settled = |end: &End| is_ready(end) || end.state.ended.is_some();
            let all_settled = |play: &Self| play.arena().ends.iter().rev().take(added).all(settled);
            let in_time = self.within(DEADLINE, all_settled).await?;
            if let Some(cause) = self.arena().ends.iter().find_map(|end| end.state.ended.as_ref()) {
                bail!("a match was not {state}: {cause}");
            }
            ensure!(in_time, "a match was not {state} within {DEADLINE:?}");
        }
        Ok(())
    }

    fn codes(&self) -> Vec<String> {
        self.arena().hosts().filter_map(|host| host.state.first_code.clone()).collect()
    }

    fn begin(&mut self) -> Result<()> {
        let (log, client, mut codes) = (Arc::downgrade(&self.visits), self.client.clone(), self.codes());
        codes.truncate(self.cast.matches as usize);
        let per_second = self.cast.joins;
        self.threads.push(spawn_in_background(move || visits::run(&log, &client, &codes, per_second))?);
        self.meter = (Instant::now(), Meter::start(std::process::id())?);
        self.arena().enter(Some(Period::Calm));
        Ok(())
    }
}

/// Plays until the [`Play`] has gone.
fn play(arena: &Weak<Mutex<Arena>>) -> Result<()> {
    while let Some(arena) = arena.upgrade() {
        let mut locked = arena.lock();
        let is_behind = locked.step();
        MutexGuard::unlock_fair(locked);
        drop(arena);
        if !is_behind {
            thread::sleep(REST);
        }
    }
    Ok(())
}

/// Something that is due at a fixed rate, however the earlier ones fared.
struct Beat {
    start: Instant,
    per_second: u32,
    taken: u64,
}

impl Beat {
    fn new(per_second: u32) -> Self {
        Self { start: Instant::now(), per_second, taken: 0 }
    }

    /// The number of the next one and when it was due, if it is due.
    fn take(&mut self, now: Instant) -> Option<(usize, Instant)> {
        let due =
            Some(self.start + Duration::from_secs(self.taken) / self.per_second).filter(|due| *due <= now)?;
        self.taken += 1;
        Some((self.taken as usize - 1, due))
    }
}
