//! A message on the bus: a line of JSON, and then a call's or a reply's own JSON.

use std::time::Duration;

use ahash::AHashMap;
use muster_shared::{Epoch, Timestamp};
use serde::{Deserialize, Serialize};

use crate::fleet::{metrics::Flaw, node::Process, seal::Sealer};

/// Allows for a slow store and for clocks that differ.
const OLDEST: Duration = Duration::from_secs(30);

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::fleet) struct Head {
    pub(super) from: Process,
    /// Counts the messages from one process to another, from 1.
    pub(super) number: u64,
    pub(super) sent_at_ms: Timestamp,
    pub(super) kind: Kind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Kind {
    /// With no `id`, it gets no answer.
    Call {
        name: String,
        id: Option<u64>,
    },
    Reply {
        id: u64,
    },
    Unsupported {
        id: u64,
    },
    Overloaded {
        id: u64,
    },
    /// The sender's heartbeat has news.
    Announcement,
    #[serde(other)]
    Unknown,
}

pub(super) fn seal(sealer: &Sealer, channel: &str, head: &Head, body: &[u8]) -> Vec<u8> {
    let mut plain = serde_json::to_vec(head).expect("a head is plain data");
    plain.push(b'\n');
    plain.extend_from_slice(body);
    sealer.seal(channel, &plain).1
}

/// The channel names the recipient's epoch, so a message opens for one process only.
pub(in crate::fleet) fn open<'a>(
    sealer: &Sealer,
    channel: &str,
    sealed: &'a mut [u8],
    now: Timestamp,
) -> Result<(Head, &'a [u8]), Flaw> {
    let (_, plain) = sealer.open(channel, sealed)?;
    let end = plain.iter().position(|&byte| byte == b'\n').ok_or(Flaw::Malformed)?;
    let head: Head = serde_json::from_slice(&plain[..end]).map_err(|_| Flaw::Malformed)?;
    if now.since(head.sent_at_ms) > OLDEST { Err(Flaw::Expired) } else { Ok((head, &plain[end + 1..])) }
}

/// The last number from each process. None is forgotten, which costs 16 bytes for each start of a node.
#[derive(Default)]
pub(super) struct Numbers(AHashMap<Epoch, u64>);

impl Numbers {
    /// How many messages were missed before this one.
    pub(super) fn admit(&mut self, head: &Head) -> Result<u64, Flaw> {
        let last = self.0.entry(head.from.epoch).or_default();
        let missed =
            head.number.checked_sub(*last).and_then(|step| step.checked_sub(1)).ok_or(Flaw::Replayed)?;
        *last = head.number;
        Ok(missed)
    }
}
