//! One unbroken connection to the store, whatever its layout.
//!
//! The `redis` crate's own managers reconnect, resubscribe and repeat commands unseen. The fleet must know of
//! every break, since data may have gone with it, so only plain connections are used and any fault ends all.

mod cluster;
mod continuity;
mod dial;
mod fuse;
mod sentinel;

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
};

use ahash::AHashMap;
use futures_util::future::try_join_all;
use parking_lot::RwLock;
use redis::{
    Cmd, Pipeline, RedisError, RedisResult, Value, aio::MultiplexedConnection, cluster_routing::Slot, cmd,
    pipe,
};
use tokio::{sync::Semaphore, time::timeout};

pub(super) use self::{continuity::Continuity, dial::Dialer, fuse::Fault};
use self::{dial::Purpose, fuse::Fuse};
use super::{
    FleetError,
    address::{Endpoint, Layout},
};

/// Bounds what piles up in the moment before a frozen store is given up.
const COMMANDS_IN_FLIGHT: usize = 16_384;
const REDIRECTIONS: usize = 4;

pub(super) struct Connection {
    dialer: Dialer,
    fuse: Fuse,
    routes: RwLock<Routes>,
    /// Kept here, since a line that is dropped closes, and would take the others with it.
    subscriber: OnceLock<Server>,
    room: Semaphore,
}

#[derive(Default)]
struct Routes {
    /// Never empty once the connection is open.
    servers: Vec<Arc<Server>>,
    /// Indices of `servers`. Empty but for a cluster.
    slots: AHashMap<Slot, usize>,
}

#[derive(Clone)]
struct Server {
    endpoint: Endpoint,
    line: MultiplexedConnection,
}

impl Connection {
    pub(super) async fn open(dialer: Dialer) -> Result<Self, Fault> {
        let room = Semaphore::new(COMMANDS_IN_FLIGHT);
        let connection = Self {
            dialer,
            fuse: Fuse::default(),
            routes: RwLock::default(),
            subscriber: OnceLock::new(),
            room,
        };
        let Self { dialer, fuse, .. } = &connection;
        match &dialer.address.layout {
            Layout::Single => drop(connection.reach(&dialer.address.seeds[0], &[]).await?),
            Layout::Cluster => connection.learn_cluster().await?,
            Layout::Sentinel { master } => {
                let primary = sentinel::find(dialer, master).await?;
                connection.reach(&primary.server, &[]).await?;
                sentinel::watch(dialer, master, &primary, fuse);
            }
        }
        Ok(connection)
    }

    pub(super) fn is_sound(&self) -> bool {
        self.fuse.is_sound()
    }

    /// Completes with the first fault.
    pub(super) async fn broken(&self) -> Fault {
        self.fuse.blown().await
    }

    /// Ends the connection.
    pub(super) fn fail(&self, fault: Fault) -> FleetError {
        self.fuse.blow(fault);
        FleetError::StoreDown
    }

    /// Runs a command about `key`, at most once. The only error that is given as a value is `WRONGTYPE`.
    pub(super) async fn run(&self, key: &str, command: &Cmd) -> Result<Value, FleetError> {
        let _place = self.room.try_acquire().map_err(|_| FleetError::Overloaded)?;
        self.run_urgently(key, command).await
    }

    /// Likewise, however many others wait.
    pub(super) async fn run_urgently(&self, key: &str, command: &Cmd) -> Result<Value, FleetError> {
        let server = self.server_of(key);
        let answer = self.ask(&server, command).await?;
        self.settle(key, command, server, answer).await
    }

    /// Runs commands in one pipeline a server, so that those about one key keep their order.
    pub(super) async fn run_all(&self, commands: &[(String, Cmd)]) -> Result<Vec<Value>, FleetError> {
        let mut shares: AHashMap<Endpoint, (Arc<Server>, Pipeline, Vec<usize>)> = AHashMap::new();
        for (index, (key, command)) in commands.iter().enumerate() {
            let server = self.server_of(key);
            let share = shares.entry(server.endpoint.clone()).or_insert_with(|| (server, pipe(), Vec::new()));
            share.1.add_command(command.clone());
            share.2.push(index);
        }
        let asked: Vec<_> = shares.values().map(|(server, all, _)| self.ask_all(server, all)).collect();
        let mut values = vec![Value::Nil; commands.len()];
        for ((server, _, indices), answers) in shares.values().zip(try_join_all(asked).await?) {
            for (&index, answer) in indices.iter().zip(answers) {
                let (key, command) = &commands[index];
                values[index] = self.settle(key, command, server.clone(), answer).await?;
            }
        }
        Ok(values)
    }

    /// The keys that match, on every primary.
    pub(super) async fn keys(&self, pattern: &str) -> Result<BTreeSet<String>, FleetError> {
        if self.dialer.address.layout == Layout::Cluster {
            self.learn_cluster().await.map_err(|fault| self.fail(fault))?;
        }
        let mut found = BTreeSet::new();
        for server in self.servers() {
            let mut cursor = Some(0);
            while let Some(from) = cursor {
                let mut scan = cmd("SCAN");
                scan.arg(from).arg("MATCH").arg(pattern).arg("COUNT").arg(1000);
                let (next, keys): (u64, Vec<Vec<u8>>) = self.query(&server, &scan).await?;
                found.extend(keys.into_iter().filter_map(|key| String::from_utf8(key).ok()));
                cursor = (next != 0).then_some(next);
            }
        }
        Ok(found)
    }

    /// Follows a cluster's redirections. A server that redirects has not run the command.
    async fn settle(
        &self,
        key: &str,
        command: &Cmd,
        mut server: Arc<Server>,
        mut answer: Value,
    ) -> Result<Value, FleetError> {
        let mut left = if self.dialer.address.layout == Layout::Cluster { REDIRECTIONS } else { 0 };
        loop {
            let error = match answer {
                Value::ServerError(error) if error.code() != "WRONGTYPE" => RedisError::from(error),
                value => return Ok(value),
            };
            let target = error.redirect_node().filter(|_| left > 0).and_then(|(address, _)| {
                let (host, port) = address.rsplit_once(':')?;
                Some(server.endpoint.neighbour(host, port.parse().ok()?))
            });
            let target = target.ok_or_else(|| self.fail(Fault::of(&server.endpoint, &error)))?;
            let moved = Vec::from_iter((error.code() == Some("MOVED")).then(|| Slot::for_key(key)));
            server = self.reach(&target, &moved).await.map_err(|fault| self.fail(fault))?;
            let mut again = pipe();
            if moved.is_empty() {
                again.cmd("ASKING");
            }
            answer =
                self.ask_all(&server, again.add_command(command.clone())).await?.pop().unwrap_or(Value::Nil);
            left -= 1;
        }
    }

    async fn learn_cluster(&self) -> Result<(), Fault> {
        let owners = cluster::owners(&self.dialer).await?;
        let reached: Vec<_> = owners.iter().map(|(endpoint, slots)| self.reach(endpoint, slots)).collect();
        try_join_all(reached).await.map(drop)
    }

    /// Connects to a server unless that is done, and sends it the keys of `slots` from now on.
    async fn reach(&self, endpoint: &Endpoint, slots: &[Slot]) -> Result<Arc<Server>, Fault> {
        let find = |routes: &Routes| routes.servers.iter().position(|server| server.endpoint == *endpoint);
        if find(&self.routes.read()).is_none() {
            let line = self.dialer.dial(endpoint, Purpose::Commands, &self.fuse).await?;
            self.routes.write().servers.push(Arc::new(Server { endpoint: endpoint.clone(), line }));
        }
        let mut routes = self.routes.write();
        let index = find(&routes).expect("no server is ever removed");
        routes.slots.extend(slots.iter().map(|&slot| (slot, index)));
        Ok(routes.servers[index].clone())
    }

    /// Those that hold keys.
    fn servers(&self) -> Vec<Arc<Server>> {
        let routes = self.routes.read();
        let owners: BTreeSet<_> =
            routes.slots.values().copied().chain(routes.slots.is_empty().then_some(0)).collect();
        owners.into_iter().map(|index| routes.servers[index].clone()).collect()
    }

    fn server_of(&self, key: &str) -> Arc<Server> {
        let routes = self.routes.read();
        routes.servers[routes.slots.get(&Slot::for_key(key)).copied().unwrap_or(0)].clone()
    }

    /// Any error from the server is a fault.
    async fn query<T: redis::FromRedisValue>(&self, server: &Server, command: &Cmd) -> Result<T, FleetError> {
        self.guard(server, command.query_async(&mut server.line.clone())).await
    }

    async fn ask(&self, server: &Server, command: &Cmd) -> Result<Value, FleetError> {
        self.guard(server, server.line.clone().send_packed_command(command)).await
    }

    async fn ask_all(&self, server: &Server, commands: &Pipeline) -> Result<Vec<Value>, FleetError> {
        self.guard(server, server.line.clone().send_packed_commands(commands, 0, commands.len())).await
    }

    /// A blown fuse drops every line's driver, which fails all who wait.
    async fn guard<T>(
        &self,
        server: &Server,
        answer: impl Future<Output = RedisResult<T>>,
    ) -> Result<T, FleetError> {
        let answer = timeout(self.dialer.patience, answer).await;
        let answer = answer.map_err(|_| self.fail(Fault::silent(&server.endpoint)))?;
        answer.map_err(|error| self.fail(Fault::of(&server.endpoint, &error)))
    }
}
