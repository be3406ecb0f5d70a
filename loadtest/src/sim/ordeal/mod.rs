//! A match that is put through restarts and partitions, all drawn from a seed. Each is healed, and then play
//! and joins must go on.

mod shift;

use std::{
    collections::BTreeSet,
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use muster_sdk::Event;
use muster_shared::{Outcome, Path, RelayPolicy, limits::ATTEMPT};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use self::shift::Shift;
use super::{Bridges, Packet, Player, Site, SiteId, Trial, World, is_mediator};

const EPISODES: usize = 3;
const FRAME: Duration = Duration::from_millis(50);
const SECOND: Duration = Duration::from_secs(1);
/// A connection must outlive a trouble this short.
const BRIEF: Duration = Duration::from_secs(5);
const RESUME: Duration = Duration::from_secs(3);
/// A peer that is on the bridge must dial it again, or find that UDP is back, before it can bind.
const RESUME_BRIDGED: Duration = Duration::from_secs(6);
const JOINS_WORK: Duration = Duration::from_secs(15);
/// How many of the last datagrams before a trouble are sent again after it.
const REPLAYED: usize = 200;

/// One thing that is wrong for a while.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Trouble {
    ApiDown,
    MediatorDown,
    GatewayDown,
    /// The mediators run, and nothing reaches or leaves them.
    MediatorCutOff,
    PeersCutApart,
    /// The host's site, or the client's, has no UDP.
    NoUdp(usize),
}

const TROUBLES: [Trouble; 7] = [
    Trouble::ApiDown,
    Trouble::MediatorDown,
    Trouble::GatewayDown,
    Trouble::MediatorCutOff,
    Trouble::PeersCutApart,
    Trouble::NoUdp(0),
    Trouble::NoUdp(1),
];

/// Troubles that begin together and are healed together.
#[derive(Clone, Debug)]
struct Episode {
    troubles: Vec<Trouble>,
    span: Duration,
}

impl Episode {
    fn draw(rng: &mut StdRng) -> Self {
        let certain = TROUBLES[rng.random_range(..TROUBLES.len())];
        let troubles = TROUBLES.into_iter().filter(|trouble| *trouble == certain || rng.random_bool(0.2));
        let troubles = troubles.collect();
        let longest = if rng.random_bool(0.8) { BRIEF } else { 40 * SECOND };
        Self { troubles, span: rng.random_range(FRAME..longest) }
    }

    fn spares_direct_paths(&self) -> bool {
        !self.troubles.iter().any(|trouble| matches!(trouble, Trouble::PeersCutApart | Trouble::NoUdp(_)))
    }
}

/// The conditions of one match, and what befalls it.
#[derive(Clone, Debug)]
pub struct Ordeal {
    trial: Trial,
    episodes: [Episode; EPISODES],
    /// In a fleet, one follows each episode.
    shifts: Option<[Shift; EPISODES]>,
}

impl Ordeal {
    /// The ordeal that `seed` stands for. It has a relay and no loss, so that progress is always possible.
    pub fn draw(seed: u64) -> Self {
        let (mut trial, rng) = (Trial::draw(seed), &mut StdRng::seed_from_u64(seed.rotate_left(32) ^ 1));
        trial.weather.loss = 0.0;
        if trial.tenant.relay == RelayPolicy::Never {
            trial.tenant.relay = RelayPolicy::Fallback;
        }
        let episodes = [(); EPISODES].map(|()| Episode::draw(rng));
        Self {
            trial,
            episodes,
            shifts: rng.random_bool(0.5).then(|| [(); EPISODES].map(|()| Shift::draw(rng))),
        }
    }

    /// An empty world for this ordeal.
    pub fn world(&self) -> World {
        let mut world = self.trial.world();
        if self.shifts.is_some() {
            world.form_fleet();
        }
        world
    }

    /// Plays it out in `world`. The error names the promise that was broken.
    pub fn run(&self, world: &mut World) -> Result<(), String> {
        let run = || {
            let mut stage = Stage::set(&self.trial, world)?;
            (1..).zip(&self.episodes).try_for_each(|(number, episode)| {
                stage.endure(episode).map_err(|broken| format!("episode {number}: {broken}"))?;
                let shifted = self.shifts.map_or(Ok(()), |shifts| stage.shift(shifts[number - 1]));
                shifted.map_err(|broken| format!("shift {number}: {broken}"))
            })
        };
        catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| Err("a panic".into()))
    }
}

impl fmt::Display for Ordeal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.trial)?;
        self.episodes
            .iter()
            .try_for_each(|Episode { troubles, span }| write!(f, "; {troubles:?} for {span:.1?}"))?;
        self.shifts.iter().try_for_each(|shifts| write!(f, "; in a fleet whose node is {shifts:?}"))
    }
}

type Demand = Result<(), &'static str>;

fn demand(holds: bool, otherwise: &'static str) -> Demand {
    holds.then_some(()).ok_or(otherwise)
}

/// A host and its latest client. Each client leaves when the next has to prove that joins work.
struct Stage<'a> {
    trial: &'a Trial,
    world: &'a mut World,
    sites: [SiteId; 2],
    pair: [Player; 2],
}

impl<'a> Stage<'a> {
    fn set(trial: &'a Trial, world: &'a mut World) -> Result<Self, &'static str> {
        let sites = [0, 1].map(|side| world.add_site(Self::site(trial, side)));
        let pair = sites.map(|site| world.add_player(site, trial.mode));
        world.set_weather(trial.weather);
        world[pair[0]].game.interval = Some(FRAME);
        demand(world.host(pair[0]), "the host was never listed")?;
        let mut stage = Self { trial, world, sites, pair };
        stage.replace_client(JOINS_WORK).map(|()| stage)
    }

    fn site(trial: &Trial, side: usize) -> Site {
        Site { delay: trial.delays[side], ..trial.kinds[side].into() }
    }

    fn endure(&mut self, episode: &Episode) -> Demand {
        self.world.start_capture();
        self.world.run(3 * SECOND);
        let recorded: Vec<_> =
            self.world.capture().iter().rev().take(REPLAYED).map(|(_, packet)| packet.clone()).collect();
        let is_safe = episode.spares_direct_paths() && self.both_are_on(Path::Direct);
        let is_api_alone = episode.troubles == [Trouble::ApiDown];
        let began = self.world.now();
        self.set_troubles(episode, true);
        self.world.run(episode.span);
        let was_bridged = self.world.bridges_open() > 0
            || self.trial.kinds.contains(&super::NatKind::UdpBlocked)
            || episode.troubles.iter().any(|trouble| matches!(trouble, Trouble::NoUdp(_)));
        let (healed, patience) = (self.world.now(), if was_bridged { RESUME_BRIDGED } else { RESUME });
        self.set_troubles(episode, false);
        recorded.into_iter().rev().for_each(|packet| self.world.inject(packet));

        if is_safe || is_api_alone {
            demand(
                self.longest_gap_since(began) < 4 * FRAME,
                "play noticed a trouble that it does not depend on",
            )?;
        }
        if !self.plays(patience) {
            demand(episode.span > BRIEF, "play did not resume in time")?;
            let pair = self.pair;
            let both_know =
                |world: &World| pair.iter().all(|side| world[*side].game.peers().next().is_none());
            demand(self.world.run_until(ATTEMPT, both_know), "play neither resumed in time nor ended")?;
        }
        self.check_history()?;
        self.replace_client(JOINS_WORK.saturating_sub(self.world.now() - healed).max(BRIEF))
    }

    fn set_troubles(&mut self, episode: &Episode, on: bool) {
        for trouble in &episode.troubles {
            match (*trouble, on) {
                (Trouble::ApiDown, true) => self.world.stop_api(),
                (Trouble::ApiDown, false) => self.world.restart_api(),
                (Trouble::MediatorDown, true) => self.world.stop_mediator(),
                (Trouble::MediatorDown, false) => self.world.restart_mediator(),
                (Trouble::GatewayDown, _) => {
                    self.world.restart_gateway(if on { Bridges::Down } else { Bridges::Up })
                }
                (Trouble::NoUdp(side), _) => {
                    self.world
                        .set_udp_blocked(self.sites[side], on || Self::site(self.trial, side).udp_blocked);
                }
                (Trouble::MediatorCutOff | Trouble::PeersCutApart, _) => {}
            }
        }
        let [mediator, peers] = [Trouble::MediatorCutOff, Trouble::PeersCutApart]
            .map(|cut| on && episode.troubles.contains(&cut));
        self.world.block(
            move |packet: &Packet| {
                if is_mediator(packet.from) || is_mediator(packet.to) { mediator } else { peers }
            },
        );
    }

    fn both_are_on(&self, path: Path) -> bool {
        self.pair.iter().all(|side| self.world[*side].stats().is_some_and(|stats| stats.path == path))
    }

    fn longest_gap_since(&self, start: Duration) -> Duration {
        let longest = |side: Player| {
            let arrivals = self.world[side].game.receipts.iter().map(|receipt| receipt.at);
            let times: Vec<_> = [start]
                .into_iter()
                .chain(arrivals.filter(|at| *at > start))
                .chain([self.world.now()])
                .collect();
            times.windows(2).map(|pair| pair[1] - pair[0]).max()
        };
        self.pair.into_iter().filter_map(longest).max().unwrap_or_default()
    }

    /// Says whether both ends get a datagram within `limit`. What was under way already does not count.
    fn plays(&mut self, limit: Duration) -> bool {
        let (pair, fresh) = (self.pair, self.world.now() + SECOND / 2);
        let hears = |world: &World, side: Player| {
            world[side].game.receipts.last().is_some_and(|last| last.at > fresh)
        };
        self.world.run_until(limit, |world| pair.iter().all(|side| hears(world, *side)))
    }

    fn check_history(&self) -> Demand {
        self.pair.iter().try_for_each(|side| {
            let (game, mut seen) = (&self.world[*side].game, BTreeSet::new());
            let once = game.receipts.iter().all(|receipt| seen.insert((receipt.from, receipt.number)));
            demand(once, "a game got a datagram twice")?;
            let admitted = game.events.iter().filter(|(_, event)| matches!(event, Event::Connected { .. }));
            demand(admitted.count() <= self.world[*side].meetings.len(), "an attempt was admitted twice")
        })
    }

    /// A new player, who asks again whenever they are refused, must connect within `limit` and then play.
    fn replace_client(&mut self, limit: Duration) -> Demand {
        let (now, deadline) = (self.world.instant(), self.world.now() + limit);
        for side in self.pair {
            for peer in self.world[side].game.peers().collect::<Vec<_>>() {
                self.world[side].node.disconnect(now, peer);
            }
        }
        self.world[self.pair[1]].game.interval = None;
        let client = self.world.add_player(self.sites[1], self.trial.mode);
        (self.pair[1], self.world[client].game.interval) = (client, Some(FRAME));
        while self.world[client].game.outcomes().last() != Some(&Outcome::Connected) {
            let (left, tries) =
                (deadline.saturating_sub(self.world.now()), self.world[client].game.outcomes().len());
            self.world.join(client, self.pair[0]);
            let answered = self.world.run_until(left, |world| world[client].game.outcomes().len() > tries);
            demand(answered, "joins did not work again in time")?;
        }
        demand(self.plays(RESUME), "a new player could not play")
    }
}
