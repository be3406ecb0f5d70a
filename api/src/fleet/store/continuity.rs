//! This node's subscription, and the proof at each heartbeat that neither it nor any server's data was lost.

use std::{sync::Arc, time::Duration};

use futures_util::future::{try_join, try_join_all};
use redis::{PushInfo, PushKind, Value, cmd};

use super::{Connection, Fault, Server, dial::Purpose};
use crate::fleet::{FleetError, address::Endpoint};

/// Enough to hit the slot of a server that has only one.
const CANARY_TRIES: u32 = 400_000;

pub(in crate::fleet) struct Continuity {
    channel: String,
    subscriber: Server,
    /// A key on each primary, which holds the number of the last round.
    canaries: Vec<(Arc<Server>, String)>,
    life: Duration,
    round: u64,
}

impl Continuity {
    /// Subscribes to `channel`. The canaries' keys begin with `canary`, and last for `life`.
    pub(in crate::fleet) async fn begin(
        connection: &Connection,
        channel: String,
        deliver: impl Fn(Vec<u8>) + Send + Sync + 'static,
        canary: &str,
        life: Duration,
    ) -> Result<Self, FleetError> {
        // This corrects the route, if the seed's was out of date.
        connection.run_urgently(&channel, cmd("SPUBLISH").arg(&channel).arg("")).await?;
        let subscriber = subscribe(connection, &channel, deliver).await?;
        let place = |server: Arc<Server>| {
            let mut keys = (0..CANARY_TRIES).map(|number| format!("{canary}:{number}"));
            keys.find(|key| Arc::ptr_eq(&connection.server_of(key), &server)).map(|key| (server, key))
        };
        let canaries = connection.servers().into_iter().filter_map(place).collect();
        Ok(Self { channel, subscriber, canaries, life, round: 0 })
    }

    /// Whether every primary still has what the last round wrote.
    pub(in crate::fleet) async fn holds(&mut self, connection: &Connection) -> Result<bool, FleetError> {
        self.round += 1;
        let swaps: Vec<_> =
            self.canaries.iter().map(|(server, key)| self.swap(connection, server, key)).collect();
        let (found, ()) = try_join(try_join_all(swaps), self.check_subscription(connection)).await?;
        Ok(self.round == 1 || found.into_iter().all(|round| round == Some(self.round - 1)))
    }

    /// No redirection is followed: a primary that was replaced may have taken writes with it.
    async fn swap(
        &self,
        connection: &Connection,
        server: &Server,
        key: &str,
    ) -> Result<Option<u64>, FleetError> {
        let mut swap = cmd("SET");
        swap.arg(key).arg(self.round).arg("PX").arg(self.life.as_millis() as u64).arg("GET");
        match connection.ask(server, &swap).await? {
            Value::ServerError(error) => Err(connection.fail(Fault::of(&server.endpoint, &error.into()))),
            value => Ok(redis::from_redis_value(value).ok()),
        }
    }

    async fn check_subscription(&self, connection: &Connection) -> Result<(), FleetError> {
        let (ping, mut publish) = (cmd("PING"), cmd("SPUBLISH"));
        publish.arg(&self.channel).arg("");
        let pong = connection.query::<()>(&self.subscriber, &ping);
        match try_join(pong, connection.run_urgently(&self.channel, &publish)).await? {
            ((), Value::Int(1..)) => Ok(()),
            _ => Err(connection.fail(lost(&self.subscriber.endpoint))),
        }
    }
}

async fn subscribe(
    connection: &Connection,
    channel: &str,
    deliver: impl Fn(Vec<u8>) + Send + Sync + 'static,
) -> Result<Server, FleetError> {
    let endpoint = connection.server_of(channel).endpoint.clone();
    let (blow, fault) = (connection.fuse.trigger(), lost(&endpoint));
    let sink = move |PushInfo { kind, mut data }| {
        match (kind, data.pop()) {
            (PushKind::SMessage, Some(Value::BulkString(message))) if !message.is_empty() => deliver(message),
            (PushKind::SUnsubscribe, _) => blow(fault.clone()),
            _ => {}
        }
        Ok::<_, ()>(())
    };
    let line =
        connection.dialer.dial(&endpoint, Purpose::Subscription(Arc::new(sink)), &connection.fuse).await;
    let subscriber = Server { endpoint, line: line.map_err(|fault| connection.fail(fault))? };
    connection.query::<()>(&subscriber, cmd("SSUBSCRIBE").arg(channel)).await?;
    Ok(connection.subscriber.get_or_init(|| subscriber).clone())
}

fn lost(server: &Endpoint) -> Fault {
    Fault::at(server, "this node's channel has moved to another server; it will be followed")
}
