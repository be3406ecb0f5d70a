//! The value of `api.fleet.store`. No error quotes it, since it may hold a password by mistake.

use std::{fmt, net::Ipv6Addr};

use crate::ConfigError;

const FORMS: &str = "write redis://HOST:PORT, redis+cluster://HOST:PORT,HOST:PORT or \
                     redis+sentinel://HOST:PORT,HOST:PORT/MASTER, with rediss for TLS";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct StoreAddress {
    pub(super) layout: Layout,
    /// Never empty.
    pub(super) seeds: Vec<Endpoint>,
    pub(super) database: u16,
    pub(super) is_tls: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    Single,
    Cluster,
    Sentinel { master: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Endpoint {
    pub(super) host: String,
    pub(super) port: u16,
}

impl StoreAddress {
    pub(super) fn parse(text: &str) -> Result<Self, ConfigError> {
        Self::read(text.trim()).map_err(|problem| ConfigError::new("api.fleet.store", problem))
    }

    pub(super) fn has_sentinels(&self) -> bool {
        matches!(self.layout, Layout::Sentinel { .. })
    }

    fn read(text: &str) -> Result<Self, String> {
        if text.contains(['@', '?', '#']) {
            return Err("the URL may hold no user, password or options; remove them, put the password in a \
                        secret, and name that in api.fleet.password_secret"
                .into());
        }
        let missing = if text.is_empty() { "missing" } else { "this is no URL" };
        let (scheme, rest) = text.split_once("://").ok_or_else(|| format!("{missing}; {FORMS}"))?;
        let scheme = scheme.to_ascii_lowercase();
        let (product, layout) = scheme.split_once('+').unwrap_or((&scheme, ""));
        let mut parts = rest.trim_end_matches('/').split('/');
        let hosts = parts.next().unwrap_or_default();
        let (layout, usual_port) = match (product, layout) {
            ("redis" | "rediss" | "valkey" | "valkeys", "") => (Layout::Single, 6379),
            ("redis" | "rediss" | "valkey" | "valkeys", "cluster") => (Layout::Cluster, 6379),
            ("redis" | "rediss" | "valkey" | "valkeys", "sentinel") => (sentinels_of(parts.next())?, 26379),
            _ => return Err(format!("the scheme is unknown; {FORMS}")),
        };
        let seeds: Option<_> =
            hosts.split(',').map(|host| Endpoint::parse(host.trim(), usual_port)).collect();
        let seeds =
            seeds.ok_or("a server's address is wrong; write HOST:PORT, or [ADDRESS]:PORT for IPv6")?;
        let database = match (parts.next().map_or(Ok(0), str::parse), parts.next()) {
            (Ok(database), None) => database,
            _ => return Err("the path is no database's number; end the URL with /0 or the like".into()),
        };
        Self { layout, seeds, database, is_tls: matches!(product, "rediss" | "valkeys") }.checked()
    }

    fn checked(self) -> Result<Self, String> {
        match self.layout {
            Layout::Single if self.seeds.len() > 1 => Err(format!("several servers need a layout; {FORMS}")),
            Layout::Cluster if self.database != 0 => {
                Err("a cluster has only database 0; remove the path, and set api.fleet.prefix instead".into())
            }
            _ => Ok(self),
        }
    }
}

fn sentinels_of(master: Option<&str>) -> Result<Layout, &'static str> {
    let master = master.filter(|name| !name.is_empty() && name.chars().all(|c| c.is_ascii_graphic()));
    let master =
        master.ok_or("the master's name is missing; end the URL with /MASTER, as the sentinels call it")?;
    Ok(Layout::Sentinel { master: master.into() })
}

impl Endpoint {
    fn parse(text: &str, usual_port: u16) -> Option<Self> {
        let (host, port) = match text.strip_prefix('[') {
            Some(rest) => rest.split_once(']').filter(|(host, _)| host.parse::<Ipv6Addr>().is_ok())?,
            None => Some(text.split_at(text.find(':').unwrap_or(text.len()))).filter(|(host, _)| {
                !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
            })?,
        };
        let port = if port.is_empty() { usual_port } else { port.strip_prefix(':')?.parse().ok()? };
        (port != 0).then(|| Self { host: host.to_ascii_lowercase(), port })
    }

    /// Another server, as this one names it: with no host if they share it.
    pub(super) fn neighbour(&self, host: &str, port: u16) -> Self {
        Self { host: if host.is_empty() { self.host.clone() } else { host.to_ascii_lowercase() }, port }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}
