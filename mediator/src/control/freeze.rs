//! Bringing the whole mediator to rest for an upgrade, and taking its connections up again.

use std::{
    io,
    os::fd::OwnedFd,
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    time::Duration,
};

use super::{Connection, Control, Unfinished};
use crate::{
    engine::{Space, State},
    stats::Traffic,
    worker::Pause,
};

/// How often events are collected while the workers come to rest, and how many times at most for each.
const COLLECT_EVERY: Duration = Duration::from_millis(1);
const MOST_COLLECTIONS: u32 = 20_000;

/// An order to stand still.
pub(crate) struct Freeze {
    /// One for each worker.
    pub(crate) spaces: Vec<Space>,
    pub(crate) frozen: Sender<io::Result<Frozen>>,
    /// All goes on when this closes, unless the mediator was stopped first.
    pub(crate) thaw: Receiver<()>,
}

pub(crate) struct Frozen {
    pub(crate) state: State,
    pub(crate) traffic: Vec<Traffic>,
    pub(crate) links: Links,
}

/// What the control thread holds.
#[derive(Default)]
pub(crate) struct Links {
    pub(crate) api: Option<(OwnedFd, Unfinished)>,
    pub(crate) callers: Vec<(OwnedFd, Unfinished)>,
    pub(crate) unheard_events: u64,
}

impl Control<'_> {
    pub(crate) fn with(mut self, links: Links) -> Self {
        self.api = links.api.map(Connection::resume);
        self.callers = links.callers.into_iter().map(Connection::resume).collect();
        self.router.unheard_events = links.unheard_events;
        self
    }

    /// No command is delivered meanwhile, so each is either in the state or still in the connection.
    pub(super) fn freeze(&mut self, freeze: Freeze) {
        let mut holds = Vec::new();
        if freeze.frozen.send(self.come_to_rest(freeze.spaces, &mut holds)).is_ok() {
            let _ = freeze.thaw.recv();
        }
    }

    /// The workers stay paused for as long as `holds` lives.
    fn come_to_rest(&mut self, spaces: Vec<Space>, holds: &mut Vec<Sender<()>>) -> io::Result<Frozen> {
        let (mut quiets, mut saves) = (Vec::new(), Vec::new());
        for (mailbox, space) in self.board.mailboxes.iter().zip(spaces) {
            let (quiet, all_quiet, saved) = (mpsc::channel(), mpsc::channel(), mpsc::channel());
            mailbox.pauses.force_push(Pause {
                quiet: quiet.0,
                all_quiet: all_quiet.1,
                space,
                saved: saved.0,
            });
            mailbox.waker.wake();
            quiets.push(quiet.1);
            holds.push(all_quiet.0);
            saves.push(saved.1);
        }
        quiets.iter().try_for_each(|quiet| self.collect_until(quiet))?;
        holds.iter().try_for_each(|hold| hold.send(()).map_err(io::Error::other))?;
        let (parts, traffic) =
            saves.iter().map(|saved| self.collect_until(saved)).collect::<io::Result<_>>()?;
        self.router.collect(self.api.as_mut());
        let links = Links {
            api: self.api.as_ref().map(|api| api.save(self.router.held.as_ref())).transpose()?,
            callers: self.callers.iter().map(|caller| caller.save(None)).collect::<io::Result<_>>()?,
            unheard_events: self.router.unheard_events,
        };
        Ok(Frozen { state: State::new(parts), traffic, links })
    }

    fn collect_until<T>(&mut self, answer: &Receiver<T>) -> io::Result<T> {
        for _ in 0..MOST_COLLECTIONS {
            self.router.collect(self.api.as_mut());
            match answer.recv_timeout(COLLECT_EVERY) {
                Ok(answer) => return Ok(answer),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        Err(io::Error::other("a worker does not answer"))
    }
}
