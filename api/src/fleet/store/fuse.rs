//! Ends a set of connections together, at the first fault of any.

use std::fmt;

use redis::RedisError;
use tokio::sync::watch;

use crate::fleet::address::Endpoint;

/// Why the store cannot be used, and the remedy, for the log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::fleet) struct Fault(String);

impl Fault {
    /// A server's words are part of it, so they are escaped.
    pub(in crate::fleet) fn new(text: impl fmt::Display) -> Self {
        let plain = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
        Self(text.to_string().chars().take(500).map(plain).collect())
    }

    pub(super) fn at(server: &Endpoint, text: impl fmt::Display) -> Self {
        Self::new(format_args!("{server}: {text}"))
    }

    pub(super) fn silent(server: &Endpoint) -> Self {
        Self::at(server, "no answer in time; check that the server runs, and whether it expects TLS")
    }

    pub(super) fn of(server: &Endpoint, error: &RedisError) -> Self {
        let text = error.to_string();
        // It would quote the command's arguments, of which one may be a password.
        if text.contains("unknown command") {
            let problem = if text.contains("'SENTINEL'") {
                "it is no sentinel; list the sentinels' ports in api.fleet.store, or leave +sentinel out"
            } else {
                "a command is unknown; use Valkey, or Redis 7.0 or later"
            };
            return Self::at(server, problem);
        }
        let remedy = match error.code() {
            Some("NOAUTH" | "WRONGPASS") => "check the user and the password secrets in [api.fleet]",
            Some("NOPERM") => "give the user the permissions that docs/fleet.md lists",
            Some("OOM") => "raise the server's maxmemory",
            Some("READONLY") => "it is a replica, so name the primary or its sentinels in api.fleet.store",
            Some("MOVED") => "if it is part of a cluster, begin api.fleet.store with redis+cluster",
            _ if text.contains("cluster support disabled") => "leave +cluster out of api.fleet.store",
            _ if text.contains("certificate") => "check api.fleet.ca_file, and the certificate's names",
            _ => "check the server, and api.fleet.store",
        };
        Self::at(server, format_args!("{text}; {remedy}"))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Dropping it ends its tasks too.
#[derive(Default)]
pub(super) struct Fuse(watch::Sender<Option<Fault>>, watch::Sender<()>);

impl Fuse {
    /// The first fault is the one that is kept.
    pub(super) fn blow(&self, fault: Fault) {
        blow(&self.0, fault);
    }

    pub(super) fn is_sound(&self) -> bool {
        self.0.borrow().is_none()
    }

    pub(super) async fn blown(&self) -> Fault {
        blown(&self.0).await
    }

    /// Runs `task` while the fuse holds, and blows it with `fault` if the task ends first.
    pub(super) fn drive(&self, task: impl Future<Output = ()> + Send + 'static, fault: Fault) {
        let (state, mut owner) = (self.0.clone(), self.1.subscribe());
        tokio::spawn(async move {
            tokio::select! {
                () = task => blow(&state, fault),
                _ = blown(&state) => {}
                _ = owner.changed() => {}
            }
        });
    }

    /// Blows the fuse from elsewhere.
    pub(super) fn trigger(&self) -> impl Fn(Fault) + Send + Sync + use<> {
        let state = self.0.clone();
        move |fault| blow(&state, fault)
    }
}

fn blow(state: &watch::Sender<Option<Fault>>, fault: Fault) {
    state.send_if_modified(|state| state.is_none() && state.replace(fault).is_none());
}

async fn blown(state: &watch::Sender<Option<Fault>>) -> Fault {
    let mut changes = state.subscribe();
    loop {
        if let Some(fault) = changes.borrow_and_update().clone() {
            return fault;
        }
        // `state` is a sender, so the channel is open.
        let _ = changes.changed().await;
    }
}
