//! Putting a mediator together.

use std::{
    fmt,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::Path,
    sync::Arc,
};

use muster_shared::{
    KeyRing,
    control::{VERSION, Welcome},
    wire::is_local_candidate,
};

use crate::{
    Backend, Config, ConfigError, StartError,
    control::{Control, Links, Listener},
    driver::Group,
    plan::{Crew, Plan},
    threads::Threads,
    worker::mailbox::Switchboard,
};

/// A running mediator. Dropping it stops its threads, frees its ports and removes its control socket.
pub struct Mediator {
    pub(crate) threads: Threads,
    pub(crate) config: Config,
    /// The listeners', then the observers'.
    pub(crate) groups: Vec<Group>,
    pub(crate) listener: Arc<Listener>,
    pub(crate) welcome: Welcome,
    local: Vec<SocketAddr>,
    local_observers: Vec<SocketAddr>,
    backend: Backend,
}

impl Mediator {
    /// Binds the sockets and returns once every worker is receiving.
    ///
    /// `grant_keys` seal relay grants: with the same keys, a later mediator resumes this one's routes.
    pub fn start(config: &Config, grant_keys: &KeyRing, control_socket: &Path) -> Result<Self, StartError> {
        config.validate()?;
        let plan = Plan::bind(config, grant_keys)?;
        let listener = Listener::bind(control_socket, config.control_group.as_deref())?;
        let crew = plan.start_best()?;
        Self::assemble(plan, crew, listener, Links::default())
    }

    /// Starts the control thread, for workers that are running.
    pub(crate) fn assemble(
        plan: Plan<'_>,
        crew: Crew,
        listener: Listener,
        links: Links,
    ) -> Result<Self, StartError> {
        let Plan { config, epoch, groups, local, observers: local_observers, sockets, .. } = plan;
        let Crew { mut threads, backend, .. } = crew;
        let welcome = Welcome {
            version: VERSION,
            epoch,
            addresses: local.iter().map(|&address| advertise(config, address)).collect(),
            observers: local_observers.iter().map(|&address| config.advertised_observer(address)).collect(),
            backend: backend.to_string(),
            local: local.iter().copied().map(from_within).collect(),
        };
        let (budget, listener) = (config.latency_budget(), Arc::new(listener));
        let own = (listener.clone(), welcome.clone());
        let control =
            move |board: &Switchboard| Control::new(board, own.0, own.1, sockets).with(links).run(budget);
        threads.spawn("control".into(), control).map_err(StartError::Resources)?;
        Ok(Self {
            threads,
            config: config.clone(),
            groups,
            listener,
            welcome,
            local,
            local_observers,
            backend,
        })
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
        &self.welcome.addresses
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
