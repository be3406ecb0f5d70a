//! One server's numbered events. Reading removes nothing, so a reader can resume.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use muster_shared::{Outcome, Timestamp, http::ServerEvent};
use tokio::sync::{Notify, futures::OwnedNotified};

use crate::http::{Refusal, feed::Batch};

const MOST_EVENTS: usize = 4096;
const KEPT: Duration = Duration::from_secs(120);

#[derive(Default)]
pub(super) struct Mailbox {
    events: VecDeque<(Timestamp, ServerEvent)>,
    /// How many came before those that are kept.
    forgotten: u64,
    readers: Arc<Notify>,
}

impl Mailbox {
    pub(super) fn push(&mut self, event: ServerEvent, now: Timestamp) {
        self.events.push_back((now, event));
        self.expire(now);
        self.readers.notify_waiters();
    }

    pub(super) fn expire(&mut self, now: Timestamp) {
        while self.events.len() > MOST_EVENTS || self.events.front().is_some_and(|&(at, _)| at + KEPT <= now)
        {
            self.events.pop_front();
            self.forgotten += 1;
        }
    }

    /// A reader who has missed events is refused, since one of them may have expelled a player.
    pub(super) fn read(&self, after: u64) -> Result<Batch<ServerEvent>, Refusal> {
        let newest = self.newest();
        if after > newest {
            return Err(Refusal::invalid(format!(
                "this server's newest event is {newest}; resume from that or earlier"
            )));
        }
        let seen = after.checked_sub(self.forgotten).ok_or_else(|| {
            Refusal::new(
                Outcome::Conflict,
                "this server has missed events that are no longer kept; register again",
            )
        })?;
        Ok((after + 1..).zip(self.events.range(seen as usize..).map(|(_, event)| event.clone())).collect())
    }

    /// What to wait for if there is nothing to read. It sees every push after this call, polled or not.
    pub(super) fn arrival(&self, after: u64) -> Option<OwnedNotified> {
        (after == self.newest()).then(|| self.readers.clone().notified_owned())
    }

    fn newest(&self) -> u64 {
        self.forgotten + self.events.len() as u64
    }
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        self.readers.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_who_has_missed_events_is_told_so() {
        let mut mailbox = Mailbox::default();
        (0..=MOST_EVENTS).for_each(|_| mailbox.push(ServerEvent::Unknown, Timestamp(0)));
        let read = |mailbox: &Mailbox, after| {
            mailbox.read(after).map(|batch| batch.len()).map_err(|refusal| refusal.code())
        };
        assert_eq!([read(&mailbox, 0), read(&mailbox, 1)], [Err(Outcome::Conflict), Ok(MOST_EVENTS)]);
        mailbox.expire(Timestamp(0) + KEPT);
        let newest = MOST_EVENTS as u64 + 1;
        assert_eq!([read(&mailbox, newest - 1), read(&mailbox, newest)], [Err(Outcome::Conflict), Ok(0)]);
    }
}
