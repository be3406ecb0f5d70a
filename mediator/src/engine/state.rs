//! What engines hand to their successors, which may be of another number and of a later release.
//!
//! The bytes are a magic, a big-endian `u16` version and postcard. Postcard encodes by position, so a change
//! to any type that [`Saved`] holds needs a new version, and a reader for the old one.

use std::fmt;

use muster_shared::{Epoch, Shard, Timestamp};
use serde::{Deserialize, Serialize};

use super::{
    Collected, Engine, Settings,
    context::Context,
    meeting::Meeting,
    owner,
    presence::Presence,
    relay::{SavedRelay, SavedRoute},
    shard::Tables,
};
use crate::warmth;

const MAGIC: &[u8; 8] = b"MUSTERST";
const VERSION: u16 = 1;
/// How many routes of all engines are saved and restored without a page fault.
const WARM_ROUTES: usize = 8192;
/// Likewise for presences and attempts.
const WARM_PRESENCES: usize = 4096;
const WARM_MEETINGS: usize = 1024;

/// Why a state cannot be taken up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StateError {
    /// The bytes are no state, or one that no engine could have saved.
    #[error("the state is malformed")]
    Malformed,
    /// It is of a later release.
    #[error("the state is of version {0}, and this release reads {VERSION}; use a later release")]
    Version(u16),
    /// One engine's part of it does not fit.
    #[error("a worker has no room for its {0}; raise mediator.max_routes, or keep the number of workers")]
    NoRoom(&'static str),
}

/// All that one engine held.
#[derive(Serialize, Deserialize)]
pub struct Saved {
    epoch: Epoch,
    challenge_keys: Vec<(Shard, [u8; 16])>,
    presences: Vec<Presence>,
    meetings: Vec<Meeting>,
    relay: SavedRelay,
    /// By name, so that releases may add and retire them.
    counts: Vec<(String, u64)>,
}

/// Memory for one engine's [`Saved`], which another thread can fault in beforehand.
#[derive(Default)]
pub(crate) struct Space {
    presences: Vec<Presence>,
    meetings: Vec<Meeting>,
    routes: Vec<SavedRoute>,
}

impl Space {
    pub(crate) fn warm(workers: usize) -> Self {
        Self {
            presences: warmth::buffer(WARM_PRESENCES / workers),
            meetings: warmth::buffer(WARM_MEETINGS / workers),
            routes: warmth::buffer(WARM_ROUTES / workers),
        }
    }
}

/// All that a mediator's engines held. It is full of secrets.
#[derive(Debug)]
pub struct State(Vec<Saved>);

impl State {
    /// Takes every engine's part, in their order. All must have been given the same commands.
    pub const fn new(parts: Vec<Saved>) -> Self {
        Self(parts)
    }

    /// How many engines it came from.
    pub const fn workers(&self) -> usize {
        self.0.len()
    }

    /// Writes the newest version.
    pub fn encode(&self) -> Vec<u8> {
        self.append_to(Vec::new())
    }

    pub(crate) fn append_to(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        bytes.extend(MAGIC.iter().chain(&VERSION.to_be_bytes()));
        postcard::to_extend(&self.0, bytes).expect("a state always encodes")
    }

    /// Reads any version so far. No input makes it panic.
    pub fn decode(bytes: &[u8]) -> Result<Self, StateError> {
        let (version, body) =
            bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk).ok_or(StateError::Malformed)?;
        let version = u16::from_be_bytes(*version);
        if version != VERSION {
            return Err(StateError::Version(version));
        }
        match postcard::take_from_bytes::<Vec<Saved>>(body) {
            Ok((parts, [])) if (1..=Shard::COUNT).contains(&parts.len()) => Ok(Self(parts)),
            _ => Err(StateError::Malformed),
        }
    }
}

impl fmt::Debug for Saved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Saved(..)")
    }
}

impl Engine {
    /// A copy of all that this engine holds. Once another has taken it up, this one must not run again.
    pub fn save(&self) -> Saved {
        self.save_into(Space::default())
    }

    pub(crate) fn save_into(&self, Space { mut presences, mut meetings, routes }: Space) -> Saved {
        let resources = &self.resources;
        presences.reserve(self.counters().presences);
        meetings.extend(self.meetings.iter().cloned());

        self.shards.iter().flatten().for_each(|tables| presences.extend(tables.presences().cloned()));
        Saved {
            epoch: resources.settings.epoch,
            challenge_keys: self.shards().map(|shard| (shard, resources.cookies.key(shard))).collect(),
            presences,
            meetings,
            relay: resources.relay.save(resources.settings.worker == 0, routes),
            counts: resources.counters.save(),
        }
    }

    /// Faults in what [`Self::restore`] will write to. The engine must be new.
    pub(crate) fn warm(&mut self) {
        let workers = self.resources.settings.workers;
        self.resources.relay.warm(WARM_ROUTES / workers);
        self.meetings.warm(WARM_MEETINGS / workers);
    }

    /// Takes up the epoch and this engine's shards of `state`. The engine must be new, and is of no use after
    /// an error. Presences and attempts are taken even beyond their limits.
    pub fn restore(&mut self, state: &State, now: Timestamp) -> Result<(), StateError> {
        let Settings { worker, workers, .. } = self.resources.settings;
        for (index, part) in state.0.iter().enumerate() {
            self.restore_shards(part, now)?;
            if index % workers == worker {
                self.resources.counters.add(&part.counts);
            }
        }
        let relays: Vec<_> = state.0.iter().map(|part| &part.relay).collect();
        let resources = &mut self.resources;
        resources.counters.routes = resources.relay.restore(&relays, &resources.settings, now)?;
        Ok(())
    }

    fn restore_shards(&mut self, part: &Saved, now: Timestamp) -> Result<(), StateError> {
        let Settings { worker, workers, .. } = self.resources.settings;
        self.resources.settings.epoch = part.epoch;
        for &(shard, key) in part.challenge_keys.iter().filter(|(shard, _)| owner(*shard, workers) == worker)
        {
            self.resources.cookies.set_key(shard, key);
        }
        let cx = &mut Context { now, out: &mut Collected::default(), resources: &mut self.resources };
        for presence in &part.presences {
            if let Some(tables) = own(&mut self.shards, presence.shard()) {
                tables.restore_presence(presence.clone(), cx)?;
            }
        }
        for meeting in &part.meetings {
            if let Some(tables) = own(&mut self.shards, meeting.grant().attempt.shard()) {
                tables.restore_meeting(meeting.clone(), &mut self.meetings, cx)?;
            }
        }
        Ok(())
    }
}

fn own(shards: &mut [Option<Tables>], shard: Shard) -> Option<&mut Tables> {
    shards[usize::from(shard.0)].as_mut()
}

/// A peer's report, as it is saved.
pub(super) mod report {
    use std::net::SocketAddr;

    use muster_shared::{
        Mapping,
        wire::{Nat, Report, Stage},
    };
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    pub(in crate::engine) fn serialize<S: Serializer>(report: &Report, to: S) -> Result<S::Ok, S::Error> {
        let Report { round, stage, nat: Nat { mapping, next_port, many_sockets }, candidates } = report;
        (round, *stage as u8, mapping, next_port, many_sockets, &candidates[..]).serialize(to)
    }

    pub(in crate::engine) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Report, D::Error> {
        let (round, stage, mapping, next_port, many_sockets, candidates) =
            <(u16, u8, Mapping, u16, bool, Vec<SocketAddr>)>::deserialize(from)?;
        let known = [Stage::Asking, Stage::Opened, Stage::Probing].into_iter().find(|&it| it as u8 == stage);
        Ok(Report {
            round,
            stage: known.ok_or_else(|| D::Error::custom("unknown stage"))?,
            nat: Nat { mapping, next_port, many_sockets },
            candidates: candidates[..].try_into().map_err(D::Error::custom)?,
        })
    }
}
