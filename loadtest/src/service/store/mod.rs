//! A real Valkey or Redis on loopback, for a fleet to share.

mod access;
mod server;
mod topology;

use std::{
    env,
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Context, Result};
use nix::sys::signal::Signal;
use parking_lot::Mutex;
use redis::Connection;
use tempfile::TempDir;

pub use self::topology::Topology;
use self::{
    access::{Access, Login},
    server::{Server, find_executable},
    topology::{MASTER, Servers},
};

const MISSING: &str = "neither valkey-server nor redis-server is on PATH; install one";
const PASSWORD_SECRET: &str = "store-password";
const SENTINEL_PASSWORD_SECRET: &str = "sentinel-password";

/// How to start a [`Store`].
pub struct StoreOptions {
    topology: Topology,
    login: Login,
    sentinel_password: Option<String>,
    tls: bool,
}

impl StoreOptions {
    /// With no password and no TLS.
    pub fn new(topology: Topology) -> Self {
        Self { topology, login: Login::default(), sentinel_password: None, tls: false }
    }

    /// The default user's password.
    pub fn password(self, password: &str) -> Self {
        Self { login: Login { username: None, password: Some(password.into()) }, ..self }
    }

    /// The only user that the servers let in.
    pub fn user(self, name: &str, password: &str) -> Self {
        Self { login: Login { username: Some(name.into()), password: Some(password.into()) }, ..self }
    }

    /// The Sentinel's own password.
    pub fn sentinel_password(self, password: &str) -> Self {
        Self { sentinel_password: Some(password.into()), ..self }
    }

    /// TLS only, with a certificate of the authority in [`Store::ca_file`].
    pub fn tls(self) -> Self {
        Self { tls: true, ..self }
    }

    /// For tests: `None`, said loudly, if no server is installed.
    ///
    /// # Panics
    /// If the store does not start, or if none is installed and `CI` is set.
    pub fn start(self) -> Option<Store> {
        if find_executable().is_none() {
            assert!(env::var_os("CI").is_none(), "{MISSING}");
            // The test harness would swallow `eprintln!`.
            let _ = writeln!(io::stderr().lock(), "NOT TESTED: {MISSING}");
            return None;
        }
        Some(self.try_start().unwrap_or_else(|error| panic!("{error:#}")))
    }

    /// Starts the store, and waits until it takes writes.
    pub fn try_start(self) -> Result<Store> {
        let executable = find_executable().context(MISSING)?;
        let certificates = self.tls.then(|| TempDir::with_prefix("muster-store-")).transpose()?;
        let tls = certificates.as_ref().map(|dir| dir.path().to_owned());
        tls.as_deref().map(access::certify).transpose()?;
        let data = Access { login: self.login, tls: tls.clone() };
        let watch = Access { login: Login { username: None, password: self.sentinel_password }, tls };
        // A stranger may take a port between its probe and the server's start.
        let start = || Servers::start(self.topology, &executable, &data, &watch);
        let servers = start().or_else(|_| start())?;
        let url = url(self.topology, self.tls, &servers);
        Ok(Store { servers: Mutex::new(servers), url, data, watch, _certificates: certificates })
    }
}

fn url(topology: Topology, tls: bool, servers: &Servers) -> String {
    let scheme = if tls { "rediss" } else { "redis" };
    let list = |servers: &[Server]| {
        servers.iter().map(|server| server.port.address().to_string()).collect::<Vec<_>>().join(",")
    };
    match topology {
        Topology::Single => format!("{scheme}://{}", list(&servers.data)),
        Topology::Cluster => format!("{scheme}+cluster://{}", list(&servers.data)),
        Topology::Sentinel => format!("{scheme}+sentinel://{}/{MASTER}", list(servers.sentinel.as_slice())),
    }
}

/// A running store, which keeps nothing on disk. It ends when dropped, and with this process.
pub struct Store {
    servers: Mutex<Servers>,
    url: String,
    data: Access,
    watch: Access,
    _certificates: Option<TempDir>,
}

impl Store {
    /// [`StoreOptions::start`] of [`Topology::Single`].
    pub fn single() -> Option<Self> {
        StoreOptions::new(Topology::Single).start()
    }

    /// [`StoreOptions::start`] of [`Topology::Cluster`].
    pub fn cluster() -> Option<Self> {
        StoreOptions::new(Topology::Cluster).start()
    }

    /// [`StoreOptions::start`] of [`Topology::Sentinel`].
    pub fn sentinel() -> Option<Self> {
        StoreOptions::new(Topology::Sentinel).start()
    }

    /// The value of `api.fleet.store`.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// The value of `api.fleet.ca_file`, if there is TLS.
    pub fn ca_file(&self) -> Option<PathBuf> {
        self.data.ca_file()
    }

    /// The lines of `[api.fleet]` that reach this store. They name the [`Store::secrets`].
    pub fn settings(&self) -> String {
        let secret = |access: &Access, name: &str| access.login.password.as_ref().map(|_| name.to_owned());
        let values = [
            ("store", Some(self.url())),
            ("username", self.data.login.username.clone()),
            ("password_secret", secret(&self.data, PASSWORD_SECRET)),
            ("sentinel_password_secret", secret(&self.watch, SENTINEL_PASSWORD_SECRET)),
            ("ca_file", self.ca_file().map(|file| file.display().to_string())),
        ];
        values.into_iter().filter_map(|(key, value)| Some(format!("{key} = {:?}\n", value?))).collect()
    }

    /// The names and values of the secrets in [`Store::settings`].
    pub fn secrets(&self) -> Vec<(&'static str, String)> {
        let all = [(PASSWORD_SECRET, &self.data), (SENTINEL_PASSWORD_SECRET, &self.watch)];
        all.into_iter().filter_map(|(name, access)| Some((name, access.login.password.clone()?))).collect()
    }

    /// Kills every server. Their ports stay reserved.
    pub fn stop(&self) {
        self.servers.lock().kill();
    }

    /// Starts every server again on its port with no data, killing any that runs, and waits until they take writes.
    pub fn start_empty(&self) -> Result<()> {
        self.servers.lock().restart()
    }

    /// Suspends the servers that hold data: connections stay open, and nothing is answered.
    pub fn freeze(&self) -> Result<()> {
        self.signal(Signal::SIGSTOP)
    }

    /// Ends a [`Store::freeze`].
    pub fn thaw(&self) -> Result<()> {
        self.signal(Signal::SIGCONT)
    }

    /// Kills the primary, and waits until the Sentinel has promoted the replica, which has a new one in turn.
    pub fn fail_over(&self) -> Result<()> {
        self.servers.lock().fail_over()
    }

    /// A connection to the primary, or to a cluster's first.
    pub fn connection(&self) -> Result<Connection> {
        self.servers.lock().data[0].connect()
    }

    /// A connection to each primary. None follows a cluster's redirections.
    pub fn connections(&self) -> Result<Vec<Connection>> {
        self.servers.lock().primaries().iter().map(Server::connect).collect()
    }

    fn signal(&self, signal: Signal) -> Result<()> {
        self.servers.lock().data.iter_mut().try_for_each(|server| server.signal(signal))
    }
}
