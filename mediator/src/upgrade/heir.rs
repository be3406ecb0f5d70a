//! The new process's side.

use std::{
    io::{self, Read, Write},
    os::{
        fd::OwnedFd,
        unix::{ffi::OsStrExt, net::UnixStream},
    },
    path::Path,
    sync::Arc,
    time::Duration,
};

use muster_shared::{KeyRing, Shard, control, wire::SHARD_OFFSET};

use super::{Answer, MAGIC, Offer, Order, UpgradeError, VERSION, channel::Channel};
use crate::{
    Config, Mediator, StartError,
    control::{Links, Listener},
    driver::{self, Group},
    engine::{State, owner},
    plan::{self, Crew, LISTENER_LANES, OBSERVER_LANES, Plan},
    stats::Traffic,
    worker::Opening,
};

/// The old process keeps the real deadlines. This one is for its being stuck itself.
const PATIENCE: Duration = Duration::from_secs(300);
/// For the old process to tell its supervisor.
const FAREWELL: Duration = Duration::from_secs(5);

/// A process that was started by [`Mediator::hand_over`].
#[derive(Debug)]
pub struct Heir(Channel);

impl Heir {
    /// Answers on `channel`, which is the process's standard input.
    pub fn new(channel: UnixStream) -> Result<Self, UpgradeError> {
        let mut channel = Channel::new(channel, PATIENCE);
        channel.write_all(MAGIC)?;
        Ok(Self(channel))
    }

    /// Tells the old process why it must carry on.
    pub fn refuse(mut self, reason: String) {
        // If it is not there to hear, nobody needs to know.
        let _ = self.0.tell(&Answer::Failed(reason));
    }

    /// As [`Mediator::start`], but with the old process's sockets and state. Returns its files too.
    pub fn take_over(
        &mut self,
        config: &Config,
        grant_keys: &KeyRing,
        control_socket: &Path,
    ) -> Result<(Mediator, Vec<OwnedFd>), UpgradeError> {
        config.validate().map_err(StartError::from)?;
        let workers = plan::workers(config);
        let offer = self.greet(workers)?;
        check(&offer, config, control_socket)?;
        let plan =
            Plan::inherit(config, grant_keys, offer.epoch, self.groups(&offer, config, workers)?, workers);
        let listeners = plan.local.iter().map(|&local| config.advertised(local));
        if listeners
            .chain(plan.observers.iter().map(|&at| config.advertised_observer(at)))
            .ne(offer.advertised)
        {
            return Err(UpgradeError::NeedsRestart("mediator.advertise"));
        }
        let listener = Listener::adopt(self.0.file()?, control_socket, offer.control_group.is_some());
        let files = self.files(offer.files)?;
        let crew = plan.start_best()?;
        self.0.tell(&Answer::Prepared)?;

        let (state, traffic, links) = self.restore(&crew)?;
        self.0.tell(&Answer::Restored)?;
        let Order::Commit = self.0.hear()? else { return Err(UpgradeError::Stranger) };
        listener.set_owns_file(true);
        open(&plan, &crew, &traffic, state.workers())?;
        let mediator = Mediator::assemble(plan, crew, listener, links)?;
        // The service is this process's now, whatever becomes of the other.
        let _ = self
            .0
            .tell(&Answer::Serving { workers: workers as u16, backend: mediator.backend().to_string() });
        self.0.allow(FAREWELL);
        let _ = self.0.read_exact(&mut [0]);
        Ok((mediator, files))
    }

    fn greet(&mut self, workers: usize) -> Result<Offer, UpgradeError> {
        self.0.tell(&Answer::Hello {
            min_version: VERSION,
            max_version: VERSION,
            pid: std::process::id(),
            per_listener: Group::members_for(workers, LISTENER_LANES) as u16,
            per_observer: Group::members_for(workers, OBSERVER_LANES) as u16,
        })?;
        let Order::Prepare(offer) = self.0.hear()? else { return Err(UpgradeError::Stranger) };
        Ok(offer)
    }

    fn files(&mut self, count: u16) -> io::Result<Vec<OwnedFd>> {
        (0..count).map(|_| self.0.file()).collect()
    }

    fn groups(&mut self, offer: &Offer, config: &Config, workers: usize) -> Result<Vec<Group>, UpgradeError> {
        let mut groups = Vec::new();
        for ((wanted, lanes), &members) in
            plan::addresses(config).zip(offer.listeners.iter().chain(&offer.observers))
        {
            if usize::from(members) < Group::members_for(workers, lanes) {
                return Err(UpgradeError::Stranger);
            }
            let group = Group::adopt(self.files(members)?, lanes)?;
            if wanted.ip() != group.address().ip() || ![0, group.address().port()].contains(&wanted.port()) {
                let key = if lanes == LISTENER_LANES { "mediator.listen" } else { "mediator.observe" };
                return Err(UpgradeError::NeedsRestart(key));
            }
            groups.push(group);
        }
        Ok(groups)
    }

    /// The state is returned so that it is freed after the pause.
    fn restore(&mut self, crew: &Crew) -> Result<(Arc<State>, Vec<Traffic>, Links), UpgradeError> {
        let Order::Restore(rest) = self.0.hear()? else { return Err(UpgradeError::Stranger) };
        let state = Arc::new(State::decode(&self.0.frame()?)?);
        crew.cues.iter().try_for_each(|cue| cue.state.send(state.clone()).map_err(|_| dead_worker()))?;
        let mut connect = |unfinished| self.0.file().map(|file| (file, unfinished));
        let api = rest.api.map(&mut connect).transpose()?;
        let callers = rest.callers.into_iter().map(connect).collect::<io::Result<_>>()?;
        for cue in &crew.cues {
            cue.restored.recv().map_err(|_| dead_worker())??;
        }
        Ok((state, rest.traffic, Links { api, callers, unheard_events: rest.unheard_events }))
    }
}

fn check(offer: &Offer, config: &Config, control_socket: &Path) -> Result<(), UpgradeError> {
    if offer.version != VERSION || offer.control_version != control::VERSION {
        return Err(UpgradeError::Version);
    }
    let changes = [
        ("mediator.listen", offer.listeners.len() != config.listen.len()),
        ("mediator.observe", offer.observers.len() != config.observe.len()),
        ("mediator.control_group", offer.control_group != config.control_group),
        ("control_socket", offer.control_socket != control_socket.as_os_str().as_bytes()),
    ];
    changes
        .into_iter()
        .find(|&(_, differs)| differs)
        .map_or(Ok(()), |(key, _)| Err(UpgradeError::NeedsRestart(key)))
}

/// Steers for the new workers, and lets them go.
fn open(plan: &Plan<'_>, crew: &Crew, traffic: &[Traffic], former_workers: usize) -> io::Result<()> {
    let workers = crew.cues.len();
    let mut openings: Vec<_> = crew.cues.iter().map(|_| Opening::default()).collect();
    for (index, counted) in traffic.iter().enumerate() {
        let opening = &mut openings[index % workers];
        opening.traffic = opening.traffic.plus(counted);
    }
    plan.groups.iter().try_for_each(|group| group.steer(workers))?;
    // What came during the pause is in sockets that are now another worker's, or nobody's.
    for group in plan.groups.iter().filter(|_| former_workers != workers) {
        driver::empty(group, |link, datagram| {
            let shard = Shard(datagram.get(SHARD_OFFSET).copied().unwrap_or_default());
            openings[owner(shard, workers)].backlog.push((link, datagram.to_vec()));
        })?;
    }
    crew.cues
        .iter()
        .zip(openings)
        .try_for_each(|(cue, opening)| cue.opening.send(opening).map_err(|_| dead_worker()))
}

fn dead_worker() -> io::Error {
    io::Error::other("a worker died")
}
