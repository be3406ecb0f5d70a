//! What a worker refuses when it is full. All that serves a running match goes on.

use std::time::Duration;

use muster_shared::{
    AttemptId, Outcome, Timestamp,
    control::{Event, Shards},
};

use super::Worker;
use crate::engine::Outbox;

/// The word lapses unless it is repeated, so no restart or upgrade leaves the API refusing for ever.
const WORD_HOLDS: Duration = Duration::from_secs(1);

impl Worker<'_> {
    #[cold]
    pub(super) fn weigh_load(&mut self, now: Timestamp) {
        let (received, relayed) = (self.output.traffic.received, self.engine.counters().relayed_datagrams);
        self.strain.read(self.pacer.looked_at(), received, relayed);
        if self.is_closed_to_sessions() {
            let shards = self.engine.shards().collect::<Shards>();
            self.output.emit(Event::Overloaded { shards, until: now + WORD_HOLDS });
        }
    }

    pub(super) fn is_closed_to_sessions(&self) -> bool {
        self.strain.sheds() || self.engine.is_full_of_presences()
    }

    pub(super) fn shed(&mut self, attempt: AttemptId) {
        self.engine.count_refused_attempt();
        self.output.emit(Event::AttemptRefused { attempt, outcome: Outcome::Overloaded });
    }
}
