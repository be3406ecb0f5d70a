//! What a dedicated server embeds.

#![expect(clippy::disallowed_methods, reason = "a driver")]

mod tenure;
mod terms;
mod upkeep;

use std::{
    collections::VecDeque,
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use muster_shared::{Outcome, Subject, http::RegisterServer, room::RoomId, ticket::TicketError};

pub use self::terms::{Admitted, ServerEvent, ServerOptions};
use self::{
    tenure::Tenure,
    upkeep::{News, Orders, Upkeep},
};
use crate::{
    Client, Identity, Transmit,
    node::{Mode, Node, Output},
};

/// How long dropping waits for the registration's removal.
const FAREWELL: Duration = Duration::from_secs(2);
/// While the game stalls, the rest wait at the API.
const UNREAD_NEWS: usize = 4096;

/// A dedicated server's tie to the lobby, on the socket that its players connect to. [`Client::dedicated`] gives it.
///
/// Each frame, hand every datagram that arrives to [`Self::receive`], drain [`Self::poll_event`], and send all
/// that [`Self::poll_transmit`] returns. Dropping it removes the server and its rooms, and waits up to 2 s for that.
pub struct Dedicated {
    /// Proves the socket's presence, as a host's does. It is offered no attempts.
    node: Node,
    tenure: Option<Tenure>,
    events: VecDeque<ServerEvent>,
    /// Disconnects when the upkeep has ended.
    news: flume::Receiver<(Instant, News)>,
    orders: Arc<Orders>,
    _thread: Client,
}

impl Dedicated {
    pub(crate) fn new(client: Client, options: ServerOptions) -> Self {
        let api = client.api().clone();
        let request = RegisterServer { max_rooms: options.max_rooms, modes: options.modes };
        let ((sender, news), orders) = (flume::bounded(UNREAD_NEWS), Arc::<Orders>::default());
        client.runtime.spawn(Upkeep { api, request, orders: orders.clone(), news: sender }.run());
        let node = Node::new(Instant::now(), Mode::SharedSocket, Identity::generate(), rand::random());
        Self { node, tenure: None, events: VecDeque::new(), news, orders, _thread: client }
    }

    /// Takes in a datagram, and says whether it was Muster's. If not, it is for the game's own transport.
    pub fn receive(&mut self, from: SocketAddr, datagram: &[u8]) -> bool {
        self.node.receive(Instant::now(), from, datagram)
    }

    /// The next datagram to send from the game's socket.
    pub fn poll_transmit(&mut self) -> Option<Transmit> {
        self.node.poll_transmit().or_else(|| {
            self.catch_up();
            self.node.poll_transmit()
        })
    }

    /// The next event.
    pub fn poll_event(&mut self) -> Option<ServerEvent> {
        self.catch_up();
        self.events.pop_front()
    }

    /// Verifies and spends a join ticket, with no request, and seats its player. Treat no connection as a player's
    /// until this has returned `Ok`. If the player has an older connection to the room, drop that one without
    /// calling [`Self::leave`].
    pub fn admit(&mut self, ticket: &str) -> Result<Admitted, TicketError> {
        self.catch_up();
        let admitted = self.tenure.as_mut().ok_or(TicketError::WrongHost)?.admit(Instant::now(), ticket);
        match admitted {
            Ok(Admitted { room, .. }) => self.report(room),
            Err(TicketError::UnknownKey) => self.orders.renew_early.notify_one(),
            Err(_) => {}
        }
        admitted
    }

    /// Frees a player's seat. A room closes once nobody is seated in it or expected.
    pub fn leave(&mut self, room: RoomId, subject: Subject) {
        self.tenure.iter_mut().for_each(|tenure| tenure.leave(room, subject));
        self.report(room);
    }

    /// Says whether the lobby may give new players tickets to a room.
    pub fn set_open(&mut self, room: RoomId, open: bool) {
        self.tenure.iter_mut().for_each(|tenure| tenure.set_open(room, open));
        self.report(room);
    }

    fn report(&self, room: RoomId) {
        if let Some(report) = self.tenure.as_ref().and_then(|tenure| tenure.report(room)) {
            self.orders.set(room, report);
        }
    }

    fn catch_up(&mut self) {
        let now = Instant::now();
        self.node.advance(now);
        while let Ok((at, news)) = self.news.try_recv() {
            self.hear(at, news);
        }
        while let Some(output) = self.node.poll_output() {
            if output == Output::PresenceLost {
                self.events.push_back(ServerEvent::Delisted(Outcome::MediatorUnreachable.into()));
            }
        }
        self.wind_down(now);
    }

    fn hear(&mut self, at: Instant, news: News) {
        match news {
            News::Registered(registration) => {
                self.tenure = Some(Tenure::new(at, &registration));
                self.node.serve(at, &registration);
            }
            News::Renewed(renewal) => {
                self.tenure.iter_mut().for_each(|tenure| tenure.renewed(at, &renewal));
                self.node.renewed(at, &renewal);
            }
            News::Event(event) => {
                self.events.extend(self.tenure.as_mut().and_then(|tenure| tenure.follow(at, event)))
            }
            News::Delayed(cause) => self.events.push_back(ServerEvent::Delisted(cause)),
            News::Lapsed(cause) => {
                self.node.close(at);
                self.tenure.iter_mut().for_each(|tenure| tenure.lapsed = true);
                self.events.push_back(ServerEvent::Delisted(cause));
            }
            News::Failed(error) => {
                self.node.close(at);
                self.tenure = None;
                self.events.push_back(ServerEvent::Failed(error));
            }
        }
    }

    /// The lobby has forgotten a lapsed registration's rooms. They play on, and the server registers again only
    /// once they are empty, or it could be given more than it holds.
    fn wind_down(&mut self, now: Instant) {
        let Some(tenure) = self.tenure.as_mut().filter(|tenure| tenure.lapsed) else { return };
        for room in tenure.empty_rooms() {
            tenure.close(now, room);
            self.events.push_back(ServerEvent::RoomClosed(room));
        }
        if !tenure.has_rooms() {
            self.tenure = None;
            self.orders.register_again.notify_one();
        }
    }
}

impl Drop for Dedicated {
    fn drop(&mut self) {
        self.orders.stop.notify_one();
        let deadline = Instant::now() + FAREWELL;
        while self.news.recv_deadline(deadline).is_ok() {}
    }
}
