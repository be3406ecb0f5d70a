//! The control thread: the mediator's end of the link to the API.

mod connection;
mod freeze;
mod gauges;
mod listener;
mod router;

use std::{collections::VecDeque, io, mem, os::fd::AsFd, sync::Arc, thread, time::Duration};

use muster_shared::control::{Hello, VERSION, Welcome};
use nix::{
    errno::Errno,
    poll::{PollFd, PollFlags, PollTimeout, poll},
};

use self::{connection::Connection, router::Router};
pub(crate) use self::{
    connection::Unfinished,
    freeze::{Freeze, Frozen, Links},
    listener::Listener,
};
use crate::{driver::Socket, pacer::Pacer, worker::mailbox::Switchboard};

/// How many connections may be yet to say hello. One more closes the oldest.
const MAX_CALLERS: usize = 8;
/// Keeps a failure that lasts, such as a lack of descriptors, from filling the log and the core.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// A command is part of an HTTP request, which can bear a longer wait than a game's datagram.
const BUDGETS_PER_BATCH: u32 = 6;

pub(crate) struct Control<'a> {
    board: &'a Switchboard,
    listener: Arc<Listener>,
    welcome: Welcome,
    router: Router<'a>,
    /// Only a hello displaces the API, so a mere probe of the socket disturbs nothing.
    callers: VecDeque<Connection>,
    api: Option<Connection>,
    warned_of_private_sources: bool,
}

impl<'a> Control<'a> {
    pub(crate) fn new(
        board: &'a Switchboard,
        listener: Arc<Listener>,
        welcome: Welcome,
        sockets: Vec<Arc<[Socket]>>,
    ) -> Self {
        Self {
            board,
            listener,
            welcome,
            router: Router::new(board, sockets),
            callers: VecDeque::new(),
            api: None,
            warned_of_private_sources: false,
        }
    }

    /// Serves until the mediator stops.
    pub(crate) fn run(mut self, budget: Duration) -> io::Result<()> {
        let mut pacer = Pacer::new(budget * BUDGETS_PER_BATCH);
        // A connection that was handed over may hold whole commands already.
        self.board.control_waker.wake();
        while !self.board.is_stopping() {
            let ready = self.wait()?;
            if ready.waker {
                self.board.control_waker.clear();
            }
            if let Some(freeze) = self.board.freezes.pop() {
                self.freeze(freeze);
                self.board.control_waker.wake();
                continue;
            }
            if ready.listener {
                self.accept();
            }
            if !self.api.as_ref().is_some_and(Connection::is_backed_up) {
                self.router.collect(self.api.as_mut());
            }
            mem::take(&mut self.callers).into_iter().for_each(|caller| self.greet(caller));
            if let Err(error) = self.serve_api(ready.api) {
                tracing::info!("the API's control link ended: {error}");
                self.api = None;
            }
            pacer.looked(self.router.wake_workers());
            self.warn_of_private_sources();
            if !self.router.is_stalled() {
                pacer.rest();
            }
        }
        Ok(())
    }

    fn warn_of_private_sources(&mut self) {
        if self.board.has_private_sources() && !mem::replace(&mut self.warned_of_private_sources, true) {
            tracing::warn!(
                "a peer arrived from a private address though the advertised one is public; if a proxy is \
                 rewriting sources, direct paths will fail and only the relay works: let UDP reach the \
                 mediator unproxied (with Docker, use host networking)"
            );
        }
    }

    fn wait(&self) -> io::Result<Ready> {
        let api = self.api.as_ref().and_then(|api| api.interest(!self.router.is_stalled()));
        let polls_api = api.is_some();
        let own = [self.board.control_waker.as_fd(), self.listener.as_fd()];
        let own = own.map(|file| PollFd::new(file, PollFlags::POLLIN));
        let callers = self.callers.iter().filter_map(|caller| caller.interest(true));
        let mut files: Vec<_> = own.into_iter().chain(api).chain(callers).collect();
        // Events that were left while the link was backed up bring no second wake-up.
        let has_work = self.router.has_events() && !self.api.as_ref().is_some_and(Connection::is_backed_up);
        match poll(&mut files, if has_work { PollTimeout::ZERO } else { PollTimeout::NONE }) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(errno) => return Err(errno.into()),
        }
        let ready = |index: usize| files[index].any().unwrap_or(true);
        Ok(Ready { waker: ready(0), listener: ready(1), api: polls_api && ready(2) })
    }

    fn accept(&mut self) {
        match self.listener.accept() {
            Ok(stream) => {
                if self.callers.len() == MAX_CALLERS {
                    self.callers.pop_front();
                }
                self.callers.push_back(Connection::new(stream));
            }
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(error) => {
                tracing::warn!("refused a control connection: {error}");
                thread::sleep(ACCEPT_PAUSE);
            }
        }
    }

    fn greet(&mut self, mut caller: Connection) {
        if caller.read().is_err() {
            return;
        }
        match caller.next_message() {
            Ok(None) => self.callers.push_back(caller),
            Ok(Some(hello)) => self.welcome(caller, hello),
            Err(error) => tracing::warn!("closed a control connection that did not say hello: {error}"),
        }
    }

    fn welcome(&mut self, mut caller: Connection, Hello { min_version, max_version }: Hello) {
        caller.queue(&self.welcome);
        if !(min_version..=max_version).contains(&VERSION) {
            tracing::warn!(
                "an API speaks control versions {min_version} to {max_version} and this mediator {VERSION}; \
                 run matching releases"
            );
            // The welcome tells the API why, if it is still there to read it.
            let _ = caller.flush();
        } else if self.api.replace(caller).is_some() {
            tracing::info!("a newer API connection took over the control link");
        }
    }

    fn serve_api(&mut self, is_ready: bool) -> io::Result<()> {
        let Some(api) = &mut self.api else { return Ok(()) };
        self.router.deliver(api).map_err(io::Error::other)?;
        if is_ready && !self.router.is_stalled() {
            api.read()?;
            self.router.deliver(api).map_err(io::Error::other)?;
        }
        api.flush()
    }
}

/// Which files have something to do.
struct Ready {
    waker: bool,
    listener: bool,
    api: bool,
}
