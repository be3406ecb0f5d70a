//! One WebSocket to a gateway, from `AUTH` to its close.

use std::time::Duration;

use futures_util::{
    SinkExt, StreamExt,
    stream::{SplitSink, SplitStream},
};
use muster_shared::{
    Outcome, Token,
    room::{AuthResult, Envelope, EnvelopeError, FromClient, FromGateway, Label, ParticipantId, RoomId},
};
use tokio::time::{MissedTickBehavior, interval, timeout};
use tokio_tungstenite::tungstenite::{Bytes, Message};

use super::outbox::Outbox;
use crate::{ClientOptions, Error, rooms::route, websocket::WebSocket};

/// Three pings fit in it, and most of the default grace is left for reconnecting.
const SILENCE: Duration = Duration::from_secs(10);
const PING_INTERVAL: Duration = Duration::from_secs(3);
const JOIN_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Connection {
    pub(super) reader: Reader,
    pub(super) writer: Writer,
    pub(super) seat: Seat,
}

pub(super) struct Seat {
    pub(super) room: RoomId,
    pub(super) participant: ParticipantId,
    pub(super) label: Label,
    pub(super) reconnect: Option<Token>,
    pub(super) grace: Duration,
}

pub(super) struct Reader {
    stream: SplitStream<WebSocket>,
    /// The rest of the latest message.
    unread: Bytes,
}

pub(super) struct Writer(SplitSink<WebSocket, Message>);

impl Connection {
    /// Shows a join ticket or a reconnect token, either of which leads to a seat.
    pub(super) async fn open(url: &str, token: &Token, options: &ClientOptions) -> Result<Self, Error> {
        let open = async {
            let (sink, stream) = route::connect(url, options).await?.split();
            let (mut reader, mut writer) = (Reader { stream, unread: Bytes::new() }, Writer(sink));
            writer.write([FromClient::Auth(token.clone()).encode()]).await?;
            Ok(Self { seat: reader.await_seat().await?, reader, writer })
        };
        let late = |_| Err(Error::new(Outcome::TimedOut, "the gateway did not give a seat in time"));
        timeout(JOIN_TIMEOUT, open).await.unwrap_or_else(late)
    }

    /// Drops the socket.
    pub(super) fn into_seat(self) -> Seat {
        self.seat
    }
}

impl Reader {
    pub(super) async fn next(&mut self) -> Result<FromGateway, Error> {
        loop {
            while self.unread.is_empty() {
                self.unread = self.next_message().await?;
            }
            let Envelope { kind, body } = Envelope::take(&mut self.unread).map_err(|_| garbled())?;
            match FromGateway::decode(kind, body) {
                Err(EnvelopeError::UnknownKind) => {}
                decoded => return decoded.map_err(|_| garbled()),
            }
        }
    }

    async fn next_message(&mut self) -> Result<Bytes, Error> {
        match timeout(SILENCE, self.stream.next()).await {
            Ok(Some(Ok(Message::Binary(bytes)))) => Ok(bytes),
            Ok(Some(Ok(Message::Close(_)) | Err(_)) | None) => Err(lost()),
            Ok(Some(Ok(_))) => Ok(Bytes::new()),
            Err(_) => Err(Error::new(Outcome::TimedOut, "the gateway has fallen silent")),
        }
    }

    async fn await_seat(&mut self) -> Result<Seat, Error> {
        let mut given = None;
        loop {
            match self.next().await? {
                FromGateway::AuthResult(AuthResult::Failed | AuthResult::Required) => {
                    // Game logic that turned the player away says why next.
                    if let Ok(FromGateway::Close { outcome, detail }) = self.next().await {
                        return Err(Error::new(outcome, detail));
                    }
                    let detail =
                        "the gateway refused the ticket: it has expired, or is spent; ask to join again";
                    return Err(Error::new(Outcome::InvalidTicket, detail));
                }
                FromGateway::AuthResult(AuthResult::Protocol) => {
                    return Err(Error::new(
                        Outcome::TimedOut,
                        "the ticket did not reach the gateway in time",
                    ));
                }
                FromGateway::RoomRefused { outcome, detail, .. } | FromGateway::Close { outcome, detail } => {
                    return Err(Error::new(outcome, detail));
                }
                FromGateway::Seat { participant, reconnect, grace } => {
                    given = Some((participant, reconnect, grace))
                }
                FromGateway::RoomLabel { room, label } => {
                    let (participant, reconnect, grace) = given.ok_or_else(garbled)?;
                    return Ok(Seat { room, participant, label, reconnect, grace });
                }
                _ => {}
            }
        }
    }
}

impl Writer {
    /// Sends what the game queues, and pings. Once the game has left, it sends the rest and frees the seat.
    pub(super) async fn serve(&mut self, outbox: &Outbox, room: RoomId) -> Result<(), Error> {
        let mut pings = interval(PING_INTERVAL);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        pings.reset();
        while !outbox.has_ended() {
            tokio::select! {
                () = outbox.changed() => self.write(outbox.take()).await?,
                _ = pings.tick() => self.write([FromClient::Ping(0).encode()]).await?,
            }
        }
        self.write(outbox.take().into_iter().chain([FromClient::RoomLeave(room).encode()])).await
    }

    pub(super) async fn close(&mut self) {
        let _ = self.0.close().await;
    }

    async fn write(&mut self, envelopes: impl IntoIterator<Item = Bytes>) -> Result<(), Error> {
        for envelope in envelopes {
            self.0.feed(Message::Binary(envelope)).await.map_err(|_| lost())?;
        }
        self.0.flush().await.map_err(|_| lost())
    }
}

fn lost() -> Error {
    Error::new(Outcome::Unavailable, "the connection to the gateway was lost")
}

fn garbled() -> Error {
    Error::new(Outcome::Incompatible, "the gateway sent what this SDK cannot read; check their versions")
}
