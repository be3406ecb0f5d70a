//! Commands to the workers that own them, and the workers' events back.

use std::{iter, mem, sync::Arc};

use muster_shared::control::{Command, Event, FrameError};

use super::{connection::Connection, gauges};
use crate::{
    driver::Socket,
    engine::owner,
    stats,
    worker::mailbox::{CONGESTED_EVENTS, SNAPSHOTS, Switchboard, WakeList},
};

pub(super) struct Router<'a> {
    board: &'a Switchboard,
    /// Each worker's.
    sockets: Vec<Arc<[Socket]>>,
    to_wake: WakeList,
    /// A command that found no room. Nothing more is read until it has, so none is lost or overtaken.
    pub(super) held: Option<Command>,
    /// Commands delivered since the workers were last woken.
    delivered: usize,
    open_queries: usize,
    pub(super) unheard_events: u64,
}

impl<'a> Router<'a> {
    pub(super) fn new(board: &'a Switchboard, sockets: Vec<Arc<[Socket]>>) -> Self {
        Self {
            board,
            sockets,
            to_wake: WakeList::new(board),
            held: None,
            delivered: 0,
            open_queries: 0,
            unheard_events: 0,
        }
    }

    pub(super) const fn is_stalled(&self) -> bool {
        self.held.is_some()
    }

    /// Delivers the commands that have been read, until a queue is full.
    pub(super) fn deliver(&mut self, api: &mut Connection) -> Result<(), FrameError> {
        if let Some(command) = self.held.take() {
            self.route(command);
        }
        while !self.is_stalled() {
            match api.next_message() {
                Ok(Some(command)) => self.route(command),
                Ok(None) => break,
                Err(FrameError::Undecodable) => tracing::debug!("skipped a control frame of another version"),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Passes the workers' events to the API, or counts them lost if there is none.
    pub(super) fn collect(&mut self, mut api: Option<&mut Connection>) {
        // Taken first and sent last, so that metrics follow the answers to all earlier commands.
        let answers: Vec<_> = iter::from_fn(|| self.take_stats()).collect();
        let mut pass_on = |event: Event| match &mut api {
            Some(api) => api.queue(&event),
            None => self.unheard_events += 1,
        };
        for (worker, mailbox) in self.board.mailboxes.iter().enumerate() {
            let mut taken = 0;
            for event in iter::from_fn(|| mailbox.events.pop()).take(mailbox.events.capacity()) {
                pass_on(event);
                taken += 1;
            }
            if taken >= CONGESTED_EVENTS {
                self.to_wake.add(worker);
            }
        }
        answers.into_iter().for_each(pass_on);
    }

    /// Whether a worker has left something for `collect`.
    pub(super) fn has_events(&self) -> bool {
        self.has_stats() || self.board.mailboxes.iter().any(|mailbox| !mailbox.events.is_empty())
    }

    /// Returns how many commands they are woken for.
    pub(super) fn wake_workers(&mut self) -> usize {
        self.to_wake.wake(self.board);
        mem::take(&mut self.delivered)
    }

    fn route(&mut self, command: Command) {
        let mailboxes = &self.board.mailboxes;
        let owner = command.shard().map(|shard| owner(shard, mailboxes.len()));
        let workers = owner.map_or(0..mailboxes.len(), |owner| owner..owner + 1);
        let is_query = matches!(command, Command::QueryStats);
        let is_full = mailboxes[workers.clone()].iter().any(|mailbox| mailbox.commands.is_full());
        if is_full || (is_query && self.open_queries == SNAPSHOTS) {
            self.held = Some(command);
            return;
        }
        self.delivered += 1;
        self.open_queries += usize::from(is_query);
        for (worker, command) in workers.clone().zip(iter::repeat_n(command, workers.len())) {
            // Only this thread pushes, so the room seen above is still there.
            mailboxes[worker].commands.force_push(command);
            self.to_wake.add(worker);
        }
    }

    fn has_stats(&self) -> bool {
        self.board.mailboxes.iter().all(|mailbox| !mailbox.snapshots.is_empty())
    }

    fn take_stats(&mut self) -> Option<Event> {
        if !self.has_stats() {
            return None;
        }
        self.open_queries -= 1;
        let workers: Vec<_> =
            self.board.mailboxes.iter().filter_map(|mailbox| mailbox.snapshots.pop()).collect();
        let mut samples = stats::samples(&workers, self.unheard_events);
        samples.extend(gauges::samples(self.board, &self.sockets));
        Some(Event::Stats(samples))
    }
}
