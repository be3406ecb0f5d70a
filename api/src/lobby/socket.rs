//! One lobby connection's WebSocket: its limits, its pings and its close.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use muster_shared::{
    Outcome,
    limits::{HANDSHAKE, HTTP_BODY_BYTES, PAGE_LISTINGS},
    lobby::{Limits, Response},
};
use tokio::{
    io::{self, AsyncReadExt, AsyncWriteExt},
    time::{Instant, timeout, timeout_at},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Bytes, Error, Message, Utf8Bytes,
        protocol::{CloseFrame, Role, WebSocketConfig, frame::coding::CloseCode},
    },
};

use super::LobbyConfig;
use crate::http::Refusal;

const SILENT_PINGS: u32 = 3;
const MINUTE: Duration = Duration::from_secs(60);
/// Closing with input unread resets a connection, and the client would lose the reason. So much is read first.
const LINGER: (Duration, u64) = (Duration::from_secs(2), 1 << 20);

/// Why a connection ends.
pub(super) enum End {
    /// The client has closed it, or cannot be reached.
    Gone,
    /// The client is told this.
    Refused(Refusal),
}

impl From<Refusal> for End {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

pub(super) struct Socket {
    stream: WebSocketStream<TokioIo<Upgraded>>,
    pub(super) limits: Limits,
    next_ping: Instant,
    silent_pings: u32,
    /// When the present minute began, and its messages so far.
    minute: (Instant, u32),
}

impl Socket {
    pub(super) async fn new(stream: Upgraded, config: &LobbyConfig) -> Self {
        let sizes = WebSocketConfig::default()
            .read_buffer_size(2048)
            .write_buffer_size(0)
            .max_frame_size(Some(HTTP_BODY_BYTES))
            .max_message_size(Some(HTTP_BODY_BYTES));
        let stream = WebSocketStream::from_raw_socket(TokioIo::new(stream), Role::Server, Some(sizes)).await;
        let limits = Limits {
            message_bytes: HTTP_BODY_BYTES,
            messages_per_minute: config.messages_per_minute,
            handshake_ms: HANDSHAKE.as_millis() as u64,
            ping_ms: config.ping_seconds * 1000,
            page_rooms: PAGE_LISTINGS,
        };
        let now = Instant::now();
        // The handshake has its own deadline.
        let next_ping = now + HANDSHAKE + Duration::from_secs(config.ping_seconds);
        Self { stream, limits, next_ping, silent_pings: 0, minute: (now, 0) }
    }

    /// The next text message. Cancelling it loses none.
    pub(super) async fn receive(&mut self) -> Result<Utf8Bytes, End> {
        loop {
            let Ok(received) = timeout_at(self.next_ping, self.stream.next()).await else {
                self.ping().await?;
                continue;
            };
            let message = received.ok_or(End::Gone)?.map_err(unreadable)?;
            self.count()?;
            match message {
                Message::Text(text) => return Ok(text),
                Message::Binary(_) => {
                    return Err(
                        Refusal::invalid("the lobby takes JSON in text messages, not binary ones").into()
                    );
                }
                Message::Close(_) => return Err(End::Gone),
                Message::Ping(_) | Message::Pong(_) | Message::Frame(_) => {}
            }
        }
    }

    pub(super) async fn send(&mut self, response: &Response) -> Result<(), End> {
        self.write(serde_json::to_string(response).expect("responses always encode").into()).await
    }

    pub(super) async fn close(mut self, end: End) {
        let closing = async {
            if let End::Refused(refusal) = end {
                let frame =
                    CloseFrame { code: close_code(refusal.code()), reason: refusal.code().as_str().into() };
                self.send(&refusal.into_message(None)).await.ok()?;
                self.stream.close(Some(frame)).await.ok()?;
            }
            // This sends the answer to a client's own close.
            let _ = self.stream.flush().await;
            let raw = self.stream.get_mut();
            raw.shutdown().await.ok()?;
            io::copy(&mut raw.take(LINGER.1), &mut io::sink()).await.ok()
        };
        let _ = timeout(LINGER.0, closing).await;
    }

    fn interval(&self) -> Duration {
        Duration::from_millis(self.limits.ping_ms)
    }

    async fn ping(&mut self) -> Result<(), End> {
        self.silent_pings += 1;
        if self.silent_pings > SILENT_PINGS {
            return Err(Refusal::new(
                Outcome::TimedOut,
                "three pings went unanswered; keep reading the socket",
            )
            .into());
        }
        self.next_ping = Instant::now() + self.interval();
        self.write(Message::Ping(Bytes::new())).await
    }

    /// A client that does not read is given as long as one that is silent.
    async fn write(&mut self, message: Message) -> Result<(), End> {
        let written = timeout(self.interval() * SILENT_PINGS, self.stream.send(message)).await;
        written.ok().and_then(Result::ok).ok_or(End::Gone)
    }

    fn count(&mut self) -> Result<(), Refusal> {
        let (now, most) = (Instant::now(), self.limits.messages_per_minute);
        self.silent_pings = 0;
        self.minute =
            if now < self.minute.0 + MINUTE { (self.minute.0, self.minute.1 + 1) } else { (now, 1) };
        if self.minute.1 <= most {
            return Ok(());
        }
        let detail = format!(
            "this connection is over its limit of {most} messages a minute (`api.lobby.messages_per_minute`)"
        );
        Err(Refusal::new(Outcome::RateLimited, detail))
    }
}

fn unreadable(error: Error) -> End {
    match error {
        Error::Capacity(_) => Refusal::new(
            Outcome::TooLarge,
            format!("the message is over the limit of {HTTP_BODY_BYTES} bytes"),
        )
        .into(),
        Error::Utf8(_) => Refusal::invalid("the message is not UTF-8").into(),
        Error::Protocol(error) => Refusal::invalid(format!("the WebSocket is malformed: {error}")).into(),
        _ => End::Gone,
    }
}

const fn close_code(outcome: Outcome) -> CloseCode {
    match outcome {
        Outcome::TooLarge => CloseCode::Size,
        Outcome::Unavailable | Outcome::Overloaded | Outcome::RateLimited => CloseCode::Again,
        _ => CloseCode::Policy,
    }
}
