//! Sessions in a fleet. Each has one home, whose memory is the authority. The shared store has a record of it,
//! by which the other nodes find the home and, once that is gone, adopt the session.

mod adoption;
mod codes;
mod finding;
mod guesses;
mod handover;
mod placement;
mod record;
mod roll_call;
mod serving;
mod tenure;
#[cfg(test)]
mod tests;
mod upkeep;

use std::{
    hash::Hash,
    sync::{Arc, atomic::AtomicU64},
};

use ahash::{AHashMap, AHashSet, RandomState};
use muster_shared::{Epoch, SessionId};
use parking_lot::Mutex;

use self::tenure::Tenure;
pub(crate) use self::{
    adoption::{Adopt, Adopted},
    codes::{Reclaimed, SeekCode},
    finding::{Seek, find, of_attempt, of_join},
    guesses::WrongCode,
    handover::has_heir,
    placement::of_registration,
    roll_call::RollCall,
    serving::serve,
    upkeep::run,
};
pub(super) use self::{
    codes::{Vacancy, vacancy},
    finding::mark_attempt,
    serving::{drop_if_adopted, vouch},
    tenure::{changed, ended, enrol},
};
use crate::fleet::NodeId;

/// Past this the whole cache is dropped, which costs each session one more read.
const MOST_KNOWN: usize = 1 << 18;

#[derive(Default)]
pub(crate) struct Homes {
    /// The sessions whose home this is, and those whose end is yet to be recorded.
    tenures: Mutex<AHashMap<SessionId, Arc<Tenure>>>,
    /// Those whose records may be behind.
    unwritten: Mutex<AHashSet<SessionId>>,
    /// Where other sessions were last found. A wrong entry costs a hop, since the node itself has the last word.
    known: Mutex<AHashMap<SessionId, (NodeId, Epoch)>>,
    /// The last of this node's lapses about which the others have had their say.
    cleared_lapses: AtomicU64,
    adopting: Turns,
    guessing: Turns,
}

impl Homes {
    /// Forgets where a session was found.
    pub(crate) fn doubt(&self, id: SessionId) {
        self.known.lock().remove(&id);
    }

    fn learn(&self, id: SessionId, home: (NodeId, Epoch)) {
        let mut known = self.known.lock();
        if known.len() >= MOST_KNOWN {
            known.clear();
        }
        known.insert(id, home);
    }

    fn tenure(&self, id: SessionId) -> Option<Arc<Tenure>> {
        self.tenures.lock().get(&id).cloned()
    }
}

/// Makes the work on any one key take turns, in bounded memory.
struct Turns(RandomState, Box<[tokio::sync::Mutex<()>]>);

impl Default for Turns {
    fn default() -> Self {
        Self(RandomState::new(), (0..1024).map(|_| Default::default()).collect())
    }
}

impl Turns {
    fn of(&self, key: impl Hash) -> &tokio::sync::Mutex<()> {
        &self.1[self.0.hash_one(key) as usize % self.1.len()]
    }
}
