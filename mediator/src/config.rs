//! The `[mediator]` table of `muster.toml`.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    str::FromStr,
    time::Duration,
};

use muster_shared::{Shard, wire::canonical};
use serde::{Deserialize, Serialize};

use crate::engine::MAX_ROUTES;

/// Keeps the completion queue, which must hold every buffer, within the kernel's limit.
const MAX_RECEIVE_BUFFERS: usize = 16_384;
/// Any longer, and a busy socket's buffer would overflow during the wait.
const MAX_LATENCY_BUDGET_US: u64 = 2000;
/// Each costs every worker a socket, and a peer needs only two or three.
const MAX_OBSERVERS: usize = 8;

/// The mediator's settings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The UDP addresses to bind: at most one per family. Port 0 takes a free port.
    pub listen: Vec<SocketAddr>,
    /// Further UDP addresses, which only tell a peer how it is seen from there. Port 0 takes a free port.
    pub observe: Vec<SocketAddr>,
    /// Where peers reach this machine: at most one address per family. A wildcard listener needs one.
    pub advertise: Vec<IpAddr>,
    /// How many worker threads run; by default one per core in the affinity mask.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workers: Option<usize>,
    /// The system calls that move datagrams.
    pub backend: Backend,
    /// How many datagrams, or offloaded batches, each worker can take from the kernel at once.
    pub receive_buffers: usize,
    /// How many microseconds a datagram may wait for others, while they come often. Zero is never.
    pub latency_budget_us: u64,
    /// The most presences held, split evenly between the workers.
    pub max_sessions: usize,
    /// The most unexpired attempts held, split evenly between the workers.
    pub max_attempts: usize,
    /// The most routes held, split evenly between the workers.
    pub max_routes: usize,
    /// A group, by name or number, whose members may use the control socket: for an API under another user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control_group: Option<String>,
    /// When a worker refuses new sessions and attempts.
    pub overload: OverloadConfig,
}

/// The `[mediator.overload]` table. Both thresholds must be reached, and most of the traffic must be play.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OverloadConfig {
    /// Whether a saturated worker refuses new work.
    pub enabled: bool,
    /// The share of its core that a worker uses.
    pub busy_percent: u8,
    /// The share of its datagrams that the kernel drops at the relay's sockets.
    pub loss_percent: u8,
}

impl Default for OverloadConfig {
    fn default() -> Self {
        Self { enabled: true, busy_percent: 90, loss_percent: 1 }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: vec![(Ipv4Addr::LOCALHOST, 7701).into()],
            observe: Vec::new(),
            advertise: Vec::new(),
            workers: None,
            backend: Backend::Auto,
            receive_buffers: 256,
            latency_budget_us: 200,
            max_sessions: 1_000_000,
            max_attempts: 500_000,
            max_routes: 1_000_000,
            control_group: None,
            overload: OverloadConfig::default(),
        }
    }
}

/// A setting that cannot work.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("mediator.{key}: {problem}")]
pub struct ConfigError {
    /// The key within the `[mediator]` table.
    pub key: &'static str,
    /// What is wrong, and what to do about it.
    pub problem: String,
}

impl Config {
    /// Checks every setting, without touching the system.
    pub fn validate(&self) -> Result<(), ConfigError> {
        self.validate_listen()?;
        self.validate_observe()?;
        self.validate_advertise()?;
        self.validate_budget()?;
        percentage("overload.busy_percent", self.overload.busy_percent)?;
        percentage("overload.loss_percent", self.overload.loss_percent)?;
        within("workers", self.workers.unwrap_or(1), Shard::COUNT)?;
        within("receive_buffers", self.receive_buffers, MAX_RECEIVE_BUFFERS)?;
        within("max_sessions", self.max_sessions, i32::MAX as usize)?;
        within("max_routes", self.max_routes, MAX_ROUTES)?;
        within("max_attempts", self.max_attempts, i32::MAX as usize)
    }

    /// The keys whose values differ.
    pub(crate) fn differences(&self, other: &Self) -> Vec<&'static str> {
        macro_rules! compare {
            ($($key:ident),*) => {{
                let Self { $($key),* } = self;
                [$((stringify!($key), *$key != other.$key)),*]
            }};
        }
        let keys = compare!(
            listen,
            observe,
            advertise,
            workers,
            backend,
            receive_buffers,
            latency_budget_us,
            max_sessions,
            max_attempts,
            max_routes,
            control_group,
            overload
        );
        keys.into_iter().filter_map(|(key, differs)| differs.then_some(key)).collect()
    }

    /// Where peers reach the socket that is bound to `local`.
    pub(crate) fn advertised(&self, local: SocketAddr) -> SocketAddr {
        let chosen = self.advertised_ips().find(|ip| ip.is_ipv4() == local.is_ipv4());
        SocketAddr::new(chosen.unwrap_or(local.ip()), local.port())
    }

    /// An observer on an address of its own keeps it: `advertise` stands for wildcards and the main address.
    pub(crate) fn advertised_observer(&self, local: SocketAddr) -> SocketAddr {
        let is_main = self.listeners().any(|address| address.ip() == local.ip());
        if is_main || local.ip().is_unspecified() { self.advertised(local) } else { local }
    }

    pub(crate) const fn latency_budget(&self) -> Duration {
        Duration::from_micros(self.latency_budget_us)
    }

    pub(crate) fn observers(&self) -> impl Iterator<Item = SocketAddr> {
        self.observe.iter().copied().map(canonical)
    }

    pub(crate) fn listeners(&self) -> impl Iterator<Item = SocketAddr> {
        self.listen.iter().copied().map(canonical)
    }

    fn advertised_ips(&self) -> impl Iterator<Item = IpAddr> {
        self.advertise.iter().map(IpAddr::to_canonical)
    }

    fn validate_budget(&self) -> Result<(), ConfigError> {
        match self.latency_budget_us {
            ..=MAX_LATENCY_BUDGET_US => Ok(()),
            over => refuse(
                "latency_budget_us",
                format!(
                    "{over} is out of range; give up to {MAX_LATENCY_BUDGET_US} microseconds, or 0 for no wait"
                ),
            ),
        }
    }

    fn validate_listen(&self) -> Result<(), ConfigError> {
        if self.listen.is_empty() {
            return refuse("listen", "it is empty; give an address such as \"127.0.0.1:7701\"".into());
        }
        one_per_family("listen", self.listeners().map(|address| address.ip()))?;
        match self.listeners().find(|address| is_group(address.ip())) {
            Some(address) => {
                refuse("listen", format!("{address} is not unicast; give one of this machine's"))
            }
            None => Ok(()),
        }
    }

    fn validate_observe(&self) -> Result<(), ConfigError> {
        if self.observe.len() > MAX_OBSERVERS {
            return refuse(
                "observe",
                format!("it has {} addresses; keep {MAX_OBSERVERS} at most", self.observe.len()),
            );
        }
        for (index, address) in self.observers().enumerate() {
            let mut earlier = self.listeners().chain(self.observers().take(index));
            let problem = if is_group(address.ip()) {
                "is not unicast; give one of this machine's"
            } else if earlier.any(|other| overlap(address, other)) {
                "is taken by another entry of `listen` or `observe`; give another port"
            } else if self.advertised_observer(address).ip().is_unspecified() {
                "is a wildcard; give an address of this machine, or add one of its family to `advertise`"
            } else {
                continue;
            };
            return refuse("observe", format!("{address} {problem}"));
        }
        Ok(())
    }

    fn validate_advertise(&self) -> Result<(), ConfigError> {
        one_per_family("advertise", self.advertised_ips())?;
        for ip in self.advertised_ips() {
            if ip.is_unspecified() || is_group(ip) {
                return refuse("advertise", format!("peers cannot send to {ip}; give the public address"));
            }
            if self.listeners().all(|address| address.is_ipv4() != ip.is_ipv4()) {
                let problem = format!("nothing listens in the family of {ip}; remove it or add to `listen`");
                return refuse("advertise", problem);
            }
        }
        match self.listeners().find(|&address| self.advertised(address).ip().is_unspecified()) {
            Some(wildcard) => refuse(
                "advertise",
                format!("{wildcard} is a wildcard; add the address of that family at which peers reach it"),
            ),
            None => Ok(()),
        }
    }
}

fn refuse(key: &'static str, problem: String) -> Result<(), ConfigError> {
    Err(ConfigError { key, problem })
}

fn within(key: &'static str, value: usize, most: usize) -> Result<(), ConfigError> {
    if (1..=most).contains(&value) {
        return Ok(());
    }
    refuse(key, format!("{value} is out of range; give 1 to {most}, or remove the key for the default"))
}

fn percentage(key: &'static str, value: u8) -> Result<(), ConfigError> {
    if value <= 100 { Ok(()) } else { refuse(key, format!("{value} is no percentage; give 0 to 100")) }
}

fn one_per_family(key: &'static str, ips: impl Iterator<Item = IpAddr>) -> Result<(), ConfigError> {
    let (v4, v6): (Vec<_>, Vec<_>) = ips.partition(IpAddr::is_ipv4);
    match (&v4[..], &v6[..]) {
        ([a, b, ..], _) | (_, [a, b, ..]) => {
            refuse(key, format!("{a} and {b} are of one family; keep one IPv4 and one IPv6 address at most"))
        }
        _ => Ok(()),
    }
}

fn overlap(a: SocketAddr, b: SocketAddr) -> bool {
    let same_ip = a.ip() == b.ip() || a.ip().is_unspecified() || b.ip().is_unspecified();
    a.port() != 0 && a.port() == b.port() && a.is_ipv4() == b.is_ipv4() && same_ip
}

fn is_group(ip: IpAddr) -> bool {
    ip.is_multicast() || ip == Ipv4Addr::BROADCAST
}

/// The system calls that move datagrams.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum Backend {
    /// io_uring where it works, and otherwise `Mmsg`.
    #[default]
    Auto,
    /// io_uring, or refuse to start.
    IoUring,
    /// `recvmmsg` and `sendmmsg`.
    Mmsg,
}

/// Text that names no [`Backend`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is no backend; give auto, io_uring or mmsg")]
pub struct UnknownBackend(String);

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Auto => "auto",
            Self::IoUring => "io_uring",
            Self::Mmsg => "mmsg",
        })
    }
}

impl FromStr for Backend {
    type Err = UnknownBackend;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "io_uring" | "io-uring" => Ok(Self::IoUring),
            "mmsg" => Ok(Self::Mmsg),
            _ => Err(UnknownBackend(text.to_owned())),
        }
    }
}

impl TryFrom<String> for Backend {
    type Error = UnknownBackend;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Backend> for String {
    fn from(backend: Backend) -> Self {
        backend.to_string()
    }
}
