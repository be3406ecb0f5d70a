//! Sealed records in the shared store.

use std::{collections::BTreeSet, time::Duration};

use futures_util::future::try_join_all;
use muster_shared::Timestamp;
use redis::{Value, cmd};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    Fleet, FleetError,
    metrics::Flaw,
    seal::{Sealer, Stamp},
};
use crate::app::now;

const LONGEST_LIFE: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);
/// How far a reader's clock may be ahead of the writer's.
const CLOCK_ALLOWANCE: Duration = Duration::from_secs(30);
const READ_AT_ONCE: usize = 256;

/// ARGV: whether a value is expected, its stamp, the new value or nothing, and its life. Gives 1, or what is
/// there instead. A key of another type counts as absent.
const SWAP: &str = "\
local old = redis.pcall('GET', KEYS[1])
if type(old) ~= 'string' then old = false end
if (old and '1' .. old:sub(1, 21) or '0') ~= ARGV[1] .. ARGV[2] then return old end
if ARGV[3] == '' then redis.call('DEL', KEYS[1]) else redis.call('SET', KEYS[1], ARGV[3], 'PX', ARGV[4]) end
return 1";

/// Kept as JSON under `PREFIX:KIND:KEY`, where the key can be read. Readers ignore unknown fields.
pub(crate) trait Record: Serialize + DeserializeOwned + Send + Sync {
    /// A plain word. `nodes` and `canary` are taken.
    const KIND: &str;
}

#[derive(Clone, Debug)]
pub(crate) struct Stored<R> {
    pub(crate) record: R,
    pub(crate) stamp: Stamp,
}

/// The expiry is sealed too, so that a copy that is put back does not outlive the original.
#[derive(Serialize, Deserialize)]
struct Contents<R> {
    expires_at_ms: Timestamp,
    record: R,
}

impl Fleet {
    /// What cannot be trusted counts as absent.
    pub(crate) async fn get<R: Record>(&self, key: &str) -> Result<Option<Stored<R>>, FleetError> {
        let place = self.place::<R>(key);
        let value = self.connection()?.run(&place, cmd("GET").arg(&place)).await?;
        Ok(self.read(&place, value))
    }

    #[cfg(test)]
    pub(super) async fn put<R: Record>(
        &self,
        key: &str,
        record: &R,
        life: Duration,
    ) -> Result<Stamp, FleetError> {
        let (connection, place) = (self.connection()?, self.place::<R>(key));
        let (stamp, sealed) = self.write(&place, record, life)?;
        connection.run(&place, cmd("SET").arg(&place).arg(sealed).arg("PX").arg(millis(life))).await?;
        Ok(stamp)
    }

    /// Writes `record`, or removes it if `None`, only if what is there has the `expected` stamp; with no stamp,
    /// only if nothing trusted is there. Otherwise gives what is there.
    pub(crate) async fn swap<R: Record>(
        &self,
        key: &str,
        expected: Option<&Stamp>,
        record: Option<&R>,
        life: Duration,
    ) -> Result<Result<Option<Stamp>, Option<Stored<R>>>, FleetError> {
        let (connection, place) = (self.connection()?, self.place::<R>(key));
        let (stamp, sealed) = record.map(|record| self.write(&place, record, life)).transpose()?.unzip();
        let mut start = expected.map(|stamp| stamp.0.to_vec());
        // A further turn replaces something corrupt, unless another writer has done so meanwhile.
        for _ in 0..4 {
            let mut script = cmd("EVAL");
            script.arg(SWAP).arg(1).arg(&place).arg(u8::from(start.is_some()));
            script
                .arg(start.unwrap_or_default())
                .arg(sealed.as_deref().unwrap_or_default())
                .arg(millis(life));
            let found = connection.run(&place, &script).await?;
            start = match &found {
                Value::Int(_) => return Ok(Ok(stamp)),
                Value::BulkString(bytes) => Some(bytes[..bytes.len().min(size_of::<Stamp>())].to_vec()),
                _ => None,
            };
            let found = self.read(&place, found);
            if found.is_some() || expected.is_some() {
                return Ok(Err(found));
            }
        }
        Err(FleetError::Overloaded)
    }

    /// Every record of a kind, by key. It walks the whole store, so it is for rare use.
    pub(crate) async fn scan<R: Record>(&self) -> Result<Vec<(String, Stored<R>)>, FleetError> {
        let start = self.place::<R>("");
        let places: BTreeSet<_> = self.connection()?.keys(&format!("{start}*")).await?;
        let keys: Vec<_> = places.iter().filter_map(|place| place.strip_prefix(&start)).collect();
        let mut found = Vec::with_capacity(keys.len());
        for keys in keys.chunks(READ_AT_ONCE) {
            let reads: Vec<_> = keys.iter().map(|key| self.get::<R>(key)).collect();
            let stored = try_join_all(reads).await?;
            found
                .extend(keys.iter().zip(stored).filter_map(|(&key, stored)| Some((key.to_owned(), stored?))));
        }
        Ok(found)
    }

    fn place<R: Record>(&self, key: &str) -> String {
        format!("{}:{}:{key}", self.prefix, R::KIND)
    }

    fn write<R: Record>(
        &self,
        place: &str,
        record: &R,
        life: Duration,
    ) -> Result<(Stamp, Vec<u8>), FleetError> {
        let contents = Contents { expires_at_ms: now() + life.min(LONGEST_LIFE), record };
        let plain = serde_json::to_vec(&contents).map_err(|_| FleetError::Unsupported)?;
        Ok(self.access.load().sealer.seal(place, &plain))
    }

    fn read<R: Record>(&self, place: &str, value: Value) -> Option<Stored<R>> {
        let opened = match value {
            Value::Nil => return None,
            Value::BulkString(mut sealed) => open(&self.access.load().sealer, place, &mut sealed, now()),
            _ => Err(Flaw::Malformed),
        };
        opened.inspect_err(|&flaw| self.counters.skip_record(flaw)).ok()
    }
}

pub(super) fn open<R: DeserializeOwned>(
    sealer: &Sealer,
    place: &str,
    sealed: &mut [u8],
    now: Timestamp,
) -> Result<Stored<R>, Flaw> {
    let (stamp, plain) = sealer.open(place, sealed)?;
    let Contents { expires_at_ms, record } = serde_json::from_slice(plain).map_err(|_| Flaw::Malformed)?;
    if now.since(expires_at_ms) > CLOCK_ALLOWANCE { Err(Flaw::Expired) } else { Ok(Stored { record, stamp }) }
}

fn millis(life: Duration) -> u64 {
    (life.min(LONGEST_LIFE).as_millis() as u64).max(1)
}
