//! Every game of the run, played on one thread. Their upkeep shares the SDK's.

use std::{
    net::IpAddr,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use muster_load::service::Service;
use muster_sdk::{Client, Credential, Decision, Event, HostOptions, JoinOptions, PeerId, RelayPolicy, Token};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};

use super::{Options, station::Station, stream::Stream, visits::Visits};

/// The most frames, and the most sockets read, in one step, so that neither starves the other.
const BATCH: usize = 256;

/// One end of a match that lasts the whole run.
pub(super) struct End {
    station: Station,
    pub(super) state: State,
}

#[derive(Default)]
pub(super) struct State {
    /// The first peer to connect. A host's later ones are visitors.
    pub(super) peer: Option<PeerId>,
    pub(super) stream: Stream,
    pub(super) first_code: Option<String>,
    pub(super) code_changed: bool,
    /// When the host was last listed, unless it has been delisted since.
    pub(super) listed_at: Option<Duration>,
    /// Why its connection or its hosting ended.
    pub(super) ended: Option<String>,
}

impl State {
    fn hear(&mut self, event: Event, now: Duration, returned_at: Duration) {
        match event {
            Event::Datagram { bytes, .. } => self.stream.receive(&bytes, now, returned_at),
            Event::Connected { peer, .. } => self.peer = self.peer.or(Some(peer)),
            Event::Listed { code, .. } => {
                self.code_changed |= *self.first_code.get_or_insert_with(|| code.clone()) != code;
                self.listed_at = Some(now);
            }
            Event::Delisted(_) => self.listed_at = None,
            Event::Disconnected { peer, outcome } if self.peer == Some(peer) => {
                self.ended = Some(outcome.to_string());
            }
            Event::Failed(error) => self.ended = Some(error.to_string()),
            _ => {}
        }
    }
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

    /// The number of the next one and how late it is, if it is due.
    fn take(&mut self, now: Instant) -> Option<(usize, Duration)> {
        let late =
            now.checked_duration_since(self.start + Duration::from_secs(self.taken) / self.per_second)?;
        self.taken += 1;
        Some((self.taken as usize - 1, late))
    }
}

pub(super) struct Arena {
    /// All the hosts, then their players.
    pub(super) ends: Vec<End>,
    pub(super) visits: Visits,
    pub(super) origin: Instant,
    /// The latest that a frame has been during play.
    pub(super) lag: Duration,
    returned_at: Duration,
    matches: usize,
    frames: Beat,
    /// There only during play.
    joins: Option<Beat>,
    client: Client,
    ip: IpAddr,
    epoll: Epoll,
}

impl Arena {
    pub(super) fn new(options: &Options, service: &Service) -> Result<Self> {
        Ok(Self {
            ends: Vec::new(),
            visits: Visits::new()?,
            origin: Instant::now(),
            lag: Duration::ZERO,
            returned_at: Duration::ZERO,
            matches: options.matches as usize,
            frames: Beat::new(2 * options.matches * options.rate),
            joins: None,
            client: Client::new(&service.api, Credential::Token(Token::new(&service.key)))?,
            ip: service.udp.ip(),
            epoll: Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?,
        })
    }

    pub(super) fn states(&self) -> impl Iterator<Item = &State> {
        self.ends.iter().map(|end| &end.state)
    }

    pub(super) fn hosts(&self) -> impl Iterator<Item = &State> {
        self.states().take(self.matches)
    }

    /// Adds the next host, or once they are all there, the next one's player.
    pub(super) fn add_end(&mut self) -> Result<()> {
        let number = self.ends.len();
        let station = if number < self.matches { self.host(number) } else { self.join(number) }?;
        self.epoll.add(&station.socket, EpollEvent::new(EpollFlags::EPOLLIN, number as u64))?;
        self.ends.push(End { station, state: State::default() });
        Ok(())
    }

    fn host(&self, number: usize) -> Result<Station> {
        let mut options = HostOptions::new(format!("muster-load {number}"));
        options.relay = Some(RelayPolicy::Always);
        let host = |local| self.client.host_shared(local, options, |_| Decision::Admit);
        Station::bind(self.ip, host).context("cannot bind a host's socket")
    }

    fn join(&self, number: usize) -> Result<Station> {
        let code =
            self.ends[number % self.matches].state.first_code.clone().context("the host has no code")?;
        let join = |local| self.client.join_shared(local, JoinOptions::code(code));
        Station::bind(self.ip, join).context("cannot bind a player's socket")
    }

    pub(super) fn start_play(&mut self, joins_per_second: u32) {
        (self.frames, self.joins) = (Beat::new(self.frames.per_second), Some(Beat::new(joins_per_second)));
    }

    /// A stream that never resumed has its gap up to now.
    pub(super) fn stop_play(&mut self) {
        let now = self.origin.elapsed();
        self.joins = None;
        self.ends.iter_mut().for_each(|end| end.state.stream.end_gap(now));
    }

    pub(super) fn note_return(&mut self, at: Instant) {
        self.returned_at = at - self.origin;
        self.ends.iter_mut().for_each(|end| end.state.stream.resumed_at = None);
    }

    /// Does what is due, and says whether more is waiting.
    pub(super) fn step(&mut self) -> Result<bool> {
        let (now, mut frames) = (Instant::now(), 0);
        while let Some((number, late)) = (frames < BATCH).then(|| self.frames.take(now)).flatten() {
            self.frame(number % (2 * self.matches), late);
            frames += 1;
        }
        if let Some((number, _)) = self.joins.as_mut().and_then(|joins| joins.take(now)) {
            let station = self.join(number)?;
            self.visits.begin(now, station);
        }
        self.visits.turn(now);
        Ok(self.receive() == BATCH || frames == BATCH)
    }

    fn frame(&mut self, index: usize, late: Duration) {
        let Some(End { station, state }) = self.ends.get_mut(index) else { return };
        if let Some(peer) = state.peer.filter(|_| self.joins.is_some()) {
            self.lag = self.lag.max(late);
            // What a connection that has ended cannot send counts as lost.
            let _ = station.sdk.send(peer, &state.stream.next_datagram(self.origin.elapsed()));
        }
        self.turn(index);
    }

    /// A socket that has more than one datagram is ready again at the next step.
    fn receive(&mut self) -> usize {
        let mut ready = [EpollEvent::empty(); BATCH];
        let count = self.epoll.wait(&mut ready, EpollTimeout::ZERO).unwrap_or(0);
        for index in ready[..count].iter().map(|event| event.data() as usize) {
            self.ends[index].station.read();
            self.turn(index);
        }
        count
    }

    fn turn(&mut self, index: usize) {
        let (now, End { station, state }) = (Instant::now(), &mut self.ends[index]);
        station.turn(now, |event| state.hear(event, now - self.origin, self.returned_at));
    }
}

impl Drop for Arena {
    /// Each end waits for its farewell when it is dropped, so all of them start theirs first.
    fn drop(&mut self) {
        self.ends.iter_mut().for_each(|end| end.station.close());
    }
}
