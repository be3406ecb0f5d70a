//! A player's stay in a room, over one connection after another.

use std::{sync::Arc, time::Duration};

use muster_shared::{
    Outcome, Subject,
    http::RoomTicket,
    lobby::JoinRoom,
    room::{FromGateway, Label},
};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::{
    CallId, FAREWELL, RoomEvent,
    connection::{Connection, Reader, Seat},
    inbox::Post,
    outbox::{Outbox, ROSTER_PING},
    roster::Roster,
};
use crate::{Error, http::Backoff, rooms::desk::Desk};

/// How long the lobby is asked for a new seat once the old one cannot be restored.
const LOBBY_PATIENCE: Duration = Duration::from_secs(30);

pub(in crate::rooms) enum Start {
    Ask(JoinRoom),
    Ticket(Box<RoomTicket>),
}

pub(super) struct Stay {
    pub(super) desk: Desk,
    pub(super) outbox: Arc<Outbox>,
    pub(super) post: Post,
}

/// What outlasts a connection.
struct Memory {
    url: String,
    subject: Subject,
    label: Label,
    roster: Roster,
}

enum End {
    /// The connection, but perhaps not the seat.
    Lost(Error),
    Final(Error),
}

impl Stay {
    pub(super) async fn run(self, start: Start) {
        let result = self.stay(start).await;
        self.outbox.end();
        if let Err(error) = result {
            self.post.push(RoomEvent::Failed(error));
        }
    }

    /// Returns `Ok` once the game has left.
    async fn stay(&self, start: Start) -> Result<(), Error> {
        let Some((mut connection, mut memory)) = self.unless_left(self.arrive(start)).await? else {
            return Ok(());
        };
        let Seat { room, participant, .. } = connection.seat;
        self.outbox.connected(room);
        self.post.push(RoomEvent::Joined { room, participant, label: memory.label.clone() });
        loop {
            let end = self.converse(&mut connection, &mut memory).await;
            self.outbox
                .disconnected()
                .into_iter()
                .for_each(|call| self.post.push(RoomEvent::Unanswered(call)));
            match end {
                _ if self.outbox.has_ended() => return Ok(()),
                End::Lost(cause) => self.post.push(RoomEvent::Reconnecting(cause)),
                End::Final(error) => return Err(error),
            }
            let seat = connection.into_seat();
            let Some(again) = self.unless_left(self.come_back(&seat, &mut memory)).await? else {
                return Ok(());
            };
            connection = again;
            memory.roster.doubt();
            self.outbox.connected(room);
            self.post.push(RoomEvent::Rejoined { participant: connection.seat.participant });
            memory.relabel(connection.seat.label.clone()).into_iter().for_each(|event| self.post.push(event));
        }
    }

    async fn unless_left<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<Option<T>, Error> {
        tokio::select! {
            biased;
            () = self.outbox.ended() => Ok(None),
            result = work => result.map(Some),
        }
    }

    async fn arrive(&self, start: Start) -> Result<(Connection, Memory), Error> {
        let ticket = match start {
            Start::Ask(request) if request.dedicated => return Err(no_websocket()),
            Start::Ask(request) => self.desk.ticket(request, None).await?,
            Start::Ticket(ticket) => *ticket,
        };
        let (connection, url) = self.enter(&ticket).await?;
        let label = connection.seat.label.clone();
        Ok((connection, Memory { url, subject: ticket.subject, label, roster: Roster::default() }))
    }

    async fn enter(&self, ticket: &RoomTicket) -> Result<(Connection, String), Error> {
        let url = ticket.endpoint.websocket.clone().ok_or_else(no_websocket)?;
        Ok((Connection::open(&url, &ticket.ticket, self.desk.api.options()).await?, url))
    }

    async fn come_back(&self, seat: &Seat, memory: &mut Memory) -> Result<Connection, Error> {
        if let Some(token) = &seat.reconnect {
            let restore = || Connection::open(&memory.url, token, self.desk.api.options());
            match persist(seat.grace, Error::is_passing, restore).await {
                Err(error) if is_worth_a_ticket(&error) => {}
                result => return result,
            }
        }
        let request = JoinRoom { room: Some(seat.room), ..JoinRoom::default() };
        let rejoin =
            || async { self.enter(&self.desk.ticket(request.clone(), Some(memory.subject)).await?).await };
        let (connection, url) = persist(LOBBY_PATIENCE, is_worth_a_ticket, rejoin).await?;
        memory.url = url;
        Ok(connection)
    }

    async fn converse(&self, connection: &mut Connection, memory: &mut Memory) -> End {
        let Connection { reader, writer, seat } = connection;
        let write = async {
            // Even a broken connection is read to its end, which may say why. After a leave, the gateway's
            // answer proves that all before it has arrived.
            let _ = writer.serve(&self.outbox, seat.room).await;
            std::future::pending().await
        };
        let give_up = async {
            self.outbox.ended().await;
            sleep(FAREWELL).await;
        };
        let end = tokio::select! {
            end = self.read(reader, memory) => end,
            end = write => end,
            () = give_up => End::Final(Outcome::Closed.into()),
        };
        // A proper close frees the seat, so a connection that is only lost is dropped without one.
        if matches!(end, End::Final(_)) {
            let _ = timeout(FAREWELL, writer.close()).await;
        }
        end
    }

    async fn read(&self, reader: &mut Reader, memory: &mut Memory) -> End {
        let mut dismissal = Error::new(Outcome::Closed, "the room has let this player go");
        loop {
            match reader.next().await {
                Ok(FromGateway::RoomRefused { request: 0, outcome, detail }) => {
                    dismissal = Error::new(outcome, detail)
                }
                Ok(FromGateway::RoomLeave(_)) => return End::Final(dismissal),
                Ok(FromGateway::Close { outcome, detail }) => return End::of(Error::new(outcome, detail)),
                Ok(FromGateway::Pong(ROSTER_PING)) => {
                    memory.roster.settle().into_iter().for_each(|event| self.post.push(event));
                }
                Ok(envelope) => {
                    self.event(envelope, memory).into_iter().for_each(|event| self.post.push(event))
                }
                Err(error) => return End::of(error),
            }
            if let Err(error) = self.post.check_backlog() {
                return End::Final(error);
            }
        }
    }

    fn event(&self, envelope: FromGateway, memory: &mut Memory) -> Option<RoomEvent> {
        Some(match envelope {
            FromGateway::PeerPosition { from, body } => RoomEvent::Position { from, bytes: body.to_vec() },
            FromGateway::Message { from, kind, body } => {
                RoomEvent::Message { from: Some(from), kind, bytes: body.to_vec() }
            }
            FromGateway::Game { kind, body } => RoomEvent::Message { from: None, kind, bytes: body.to_vec() },
            FromGateway::RpcResponse { id, result } if self.outbox.answered(CallId(id)) => {
                RoomEvent::Answer { call: CallId(id), result: result.map(Vec::from).map_err(Vec::from) }
            }
            FromGateway::RoomRefused { outcome, detail, .. } => {
                RoomEvent::Refused(Error::new(outcome, detail))
            }
            FromGateway::RoomLabel { label, .. } => memory.relabel(label)?,
            FromGateway::PeerJoined { participant, subject } => memory.roster.joined(participant, subject)?,
            FromGateway::PeerLeft { participant, why } => memory.roster.left(participant, why)?,
            FromGateway::PeerAway(participant) => memory.roster.set_away(participant, true)?,
            FromGateway::PeerBack(participant) => memory.roster.set_away(participant, false)?,
            _ => return None,
        })
    }
}

impl Memory {
    fn relabel(&mut self, label: Label) -> Option<RoomEvent> {
        (std::mem::replace(&mut self.label, label.clone()) != label).then_some(RoomEvent::Label(label))
    }
}

impl End {
    fn of(error: Error) -> Self {
        if error.is_passing() { Self::Lost(error) } else { Self::Final(error) }
    }
}

/// Tries until `patience` is spent. It waits before the first try too, as a whole gateway's players may be lost at once.
async fn persist<T, F: Future<Output = Result<T, Error>>>(
    patience: Duration,
    may_pass: fn(&Error) -> bool,
    attempt: impl Fn() -> F,
) -> Result<T, Error> {
    let (deadline, mut backoff, mut failure) = (Instant::now() + patience, Backoff::new(), None);
    while timeout_at(deadline, backoff.wait(failure.as_ref())).await.is_ok() {
        match attempt().await {
            Err(error) if may_pass(&error) => failure = Some(error),
            result => return result,
        }
    }
    Err(failure.unwrap_or_else(|| Error::new(Outcome::TimedOut, "the seat's grace is over")))
}

fn is_worth_a_ticket(error: &Error) -> bool {
    error.is_passing() || error.outcome() == Outcome::InvalidTicket
}

fn no_websocket() -> Error {
    let detail = "a dedicated server's room has no WebSocket; use Lobby::ticket, and connect with ENet";
    Error::new(Outcome::Incompatible, detail)
}
