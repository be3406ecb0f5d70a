//! Putting a mediator together.

use std::{
    fmt, io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::Path,
    sync::{Arc, mpsc},
    time::Duration,
};

use muster_shared::{
    Epoch, KeyRing, Shard,
    control::{VERSION, Welcome},
    wire::is_local_candidate,
};

use crate::{
    Backend, Config, ConfigError, StartError,
    control::{Control, Listener},
    driver::{Lane, Mmsg, Socket, Uring, bind_group},
    engine::{Engine, Settings},
    threads::{Threads, allowed_cores, pin_to},
    worker::{Worker, mailbox::Switchboard},
};

/// A running mediator. Dropping it stops its threads, frees its ports and removes its control socket.
pub struct Mediator {
    threads: Threads,
    config: Config,
    local: Vec<SocketAddr>,
    local_observers: Vec<SocketAddr>,
    advertised: Vec<SocketAddr>,
    backend: Backend,
}

impl Mediator {
    /// Binds the sockets and returns once every worker is receiving.
    ///
    /// `grant_keys` seal relay grants: with the same keys, a later mediator resumes this one's routes.
    pub fn start(config: &Config, grant_keys: &KeyRing, control_socket: &Path) -> Result<Self, StartError> {
        config.validate()?;
        let plan = Plan::new(config, grant_keys)?;
        let listener = Listener::bind(control_socket, config.control_group.as_deref())?;
        let (mut threads, backend) = plan.start_best()?;
        let Plan { local, observers: local_observers, sockets, .. } = plan;
        let advertised: Vec<_> = local.iter().map(|&address| advertise(config, address)).collect();
        let welcome = Welcome {
            version: VERSION,
            epoch: plan.epoch,
            addresses: advertised.clone(),
            observers: local_observers.iter().map(|&address| config.advertised_observer(address)).collect(),
            backend: backend.to_string(),
            local: local.iter().copied().map(from_within).collect(),
        };
        let budget = config.latency_budget();
        let control = move |board: &Switchboard| Control::new(board, listener, welcome, sockets).run(budget);
        threads.spawn("control".into(), control).map_err(StartError::Resources)?;
        Ok(Self { threads, config: config.clone(), local, local_observers, advertised, backend })
    }

    /// Puts `grant_keys` in force, and returns the keys of `[mediator]` that differ from those at the start:
    /// they need a restart. After an error nothing has changed.
    pub fn reload(&self, config: &Config, grant_keys: &KeyRing) -> Result<Vec<&'static str>, ConfigError> {
        config.validate()?;
        self.threads.board().set_grant_keys(grant_keys);
        Ok(self.config.differences(config))
    }

    /// The addresses bound, in the order of [`Config::listen`].
    pub fn local_addresses(&self) -> &[SocketAddr] {
        &self.local
    }

    /// The observers' addresses as bound, in the order of [`Config::observe`].
    pub fn local_observers(&self) -> &[SocketAddr] {
        &self.local_observers
    }

    /// The addresses that peers are given, in the order of [`Config::listen`].
    pub fn addresses(&self) -> &[SocketAddr] {
        &self.advertised
    }

    /// The backend in use: never [`Backend::Auto`].
    pub const fn backend(&self) -> Backend {
        self.backend
    }

    /// Why a thread has died, if one has. Part of the service is then deaf, and the process should exit.
    pub fn failed(&self) -> Option<String> {
        self.threads.failure()
    }
}

impl fmt::Debug for Mediator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mediator")
            .field("local", &self.local)
            .field("backend", &self.backend)
            .finish_non_exhaustive()
    }
}

fn advertise(config: &Config, local: SocketAddr) -> SocketAddr {
    let address = config.advertised(local);
    if !local.ip().is_loopback() && (is_local_candidate(address) || address.ip().is_loopback()) {
        tracing::warn!(
            "peers are sent to the private address {address}, which the internet cannot reach; for a public \
             service, put the public address in mediator.advertise"
        );
    }
    address
}

/// Where this machine's own processes reach a listener.
fn from_within(local: SocketAddr) -> SocketAddr {
    match local {
        _ if !local.ip().is_unspecified() => local,
        SocketAddr::V4(_) => (Ipv4Addr::LOCALHOST, local.port()).into(),
        SocketAddr::V6(_) => (Ipv6Addr::LOCALHOST, local.port()).into(),
    }
}

/// What the workers need, whichever backend they run on.
struct Plan<'a> {
    config: &'a Config,
    grant_keys: &'a KeyRing,
    epoch: Epoch,
    local: Vec<SocketAddr>,
    observers: Vec<SocketAddr>,
    cores: Vec<usize>,
    /// Each worker's sockets.
    sockets: Vec<Arc<[Socket]>>,
}

#[expect(clippy::disallowed_methods, reason = "the epoch and the engines' seeds are drawn here")]
impl<'a> Plan<'a> {
    fn new(config: &'a Config, grant_keys: &'a KeyRing) -> Result<Self, StartError> {
        let cores = allowed_cores();
        let workers = config.workers.unwrap_or(cores.len().clamp(1, Shard::COUNT));
        let mut sockets: Vec<Vec<Socket>> = (0..workers).map(|_| Vec::new()).collect();
        let mut bind = |address, lanes: &[Lane]| {
            let group = bind_group(address, workers, lanes)?;
            let bound = group[0].address();
            group.into_iter().enumerate().for_each(|(index, socket)| sockets[index % workers].push(socket));
            Ok::<_, StartError>(bound)
        };
        let local = config
            .listeners()
            .map(|address| bind(address, &[Lane::Requests, Lane::Relay]))
            .collect::<Result<_, _>>()?;
        let observers =
            config.observers().map(|address| bind(address, &[Lane::Requests])).collect::<Result<_, _>>()?;
        let sockets = sockets.into_iter().map(Arc::from).collect();
        Ok(Self {
            config,
            grant_keys,
            epoch: Epoch::from_bytes(rand::random()),
            local,
            observers,
            cores,
            sockets,
        })
    }

    /// Starting the real workers is the probe, so it meets every limit that they would.
    fn start_best(&self) -> Result<(Threads, Backend), StartError> {
        let start = |backend| self.start(backend).map(|threads| (threads, backend));
        match self.config.backend {
            Backend::Auto => start(Backend::IoUring).or_else(|error| {
                let StartError::IoUring(cause) = error else { return Err(error) };
                tracing::warn!("io_uring is not usable here ({cause}); using recvmmsg and sendmmsg instead");
                start(Backend::Mmsg)
            }),
            backend => start(backend),
        }
    }

    fn start(&self, backend: Backend) -> Result<Threads, StartError> {
        let mut threads = Threads::new(self.sockets.len()).map_err(StartError::Resources)?;
        for index in 0..self.sockets.len() {
            let (ready, readiness) = mpsc::sync_channel(1);
            let launch = self.launch(index, backend);
            let body = move |board: &Switchboard| launch.run(board, &ready);
            threads.spawn(format!("worker-{index}"), body).map_err(StartError::Resources)?;
            let ready =
                readiness.recv().map_err(|_| StartError::Resources(io::Error::other("a worker died")))?;
            ready.map_err(StartError::IoUring)?;
        }
        Ok(threads)
    }

    fn launch(&self, worker: usize, backend: Backend) -> Launch {
        let workers = self.sockets.len();
        let share = |total: usize| total.div_ceil(workers);
        let Config { max_sessions, max_attempts, max_routes, .. } = *self.config;
        let keys = self.grant_keys.clone();
        let alone =
            Settings::new(self.epoch, keys, share(max_sessions), share(max_attempts), share(max_routes));
        let max_cuts = Settings::room_for_cuts(max_routes);
        let advertised = self.local.iter().map(|&local| self.config.advertised(local).ip()).collect();
        Launch {
            settings: Settings {
                worker,
                workers,
                observers: self.observers.clone(),
                advertised,
                max_cuts,
                ..alone
            },
            seed: rand::random(),
            core: self.cores.iter().copied().cycle().nth(worker),
            sockets: self.sockets[worker].clone(),
            buffers: self.config.receive_buffers,
            budget: self.config.latency_budget(),
            backend,
        }
    }
}

/// What one worker's thread starts from.
struct Launch {
    settings: Settings,
    seed: [u8; 32],
    core: Option<usize>,
    sockets: Arc<[Socket]>,
    buffers: usize,
    budget: Duration,
    backend: Backend,
}

impl Launch {
    /// Everything is made after pinning, so that its memory is near the core.
    fn run(self, board: &Switchboard, ready: &mpsc::SyncSender<io::Result<()>>) -> io::Result<()> {
        self.core.into_iter().for_each(pin_to);
        let index = self.settings.worker;
        let waker = &board.mailboxes[index].waker;
        let worker = Worker::new(Engine::new(self.settings, self.seed), board, index, self.budget);
        let report = |result| ready.send(result).map_err(io::Error::other);
        if self.backend == Backend::Mmsg {
            let driver = Mmsg::new(self.sockets, waker.clone(), self.buffers);
            return report(Ok(())).and_then(|()| worker.run(driver));
        }
        match Uring::new(self.sockets, waker, self.buffers) {
            Ok(driver) => report(Ok(())).and_then(|()| worker.run(driver)),
            Err(error) => report(Err(error)),
        }
    }
}
