//! Which primary of a cluster holds which key.

use ahash::AHashMap;
use futures_util::future::select_ok;
use redis::{RedisResult, Value, cluster_routing::Slot, cmd, from_redis_value_ref};
use tokio::time::timeout;

use super::{
    dial::{Dialer, Purpose},
    fuse::{Fault, Fuse},
};
use crate::fleet::address::Endpoint;

const SLOTS: usize = 16_384;

pub(super) type Owners = AHashMap<Endpoint, Vec<Slot>>;

/// As the first seed to answer has it. If that is out of date, the servers redirect.
pub(super) async fn owners(dialer: &Dialer) -> Result<Owners, Fault> {
    let questions: Vec<_> = dialer.address.seeds.iter().map(|seed| Box::pin(ask(dialer, seed))).collect();
    Ok(select_ok(questions).await?.0)
}

async fn ask(dialer: &Dialer, seed: &Endpoint) -> Result<Owners, Fault> {
    let fuse = Fuse::default();
    let mut connection = dialer.dial(seed, Purpose::Commands, &fuse).await?;
    let answer = timeout(dialer.patience, cmd("CLUSTER").arg("SLOTS").query_async(&mut connection)).await;
    let ranges: RedisResult<Vec<Vec<Value>>> = answer.map_err(|_| Fault::silent(seed))?;
    let mut owners = Owners::new();
    for range in ranges.map_err(|error| Fault::of(seed, &error))? {
        if let Some((server, first, last)) = read_range(seed, &range) {
            owners.entry(server).or_default().extend((first..=last).filter_map(Slot::new));
        }
    }
    if owners.values().map(Vec::len).sum::<usize>() < SLOTS {
        return Err(Fault::at(seed, "some of the cluster's slots have no server; assign them all"));
    }
    Ok(owners)
}

fn read_range(seed: &Endpoint, range: &[Value]) -> Option<(Endpoint, u16, u16)> {
    let [first, last, Value::Array(primary), ..] = range else { return None };
    let [host, port, ..] = primary.as_slice() else { return None };
    let host: Option<String> = from_redis_value_ref(host).ok()?;
    let [first, last, port] = [first, last, port].map(|number| from_redis_value_ref::<u16>(number).ok());
    Some((seed.neighbour(&host.unwrap_or_default(), port?), first?, last?))
}
