//! One WebSocket in a room, at the gateway or at the bare server.

use std::{
    net::{Ipv4Addr, SocketAddr},
    num::NonZeroU64,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use futures_util::{
    SinkExt, StreamExt,
    stream::{SplitSink, SplitStream},
};
use muster_shared::{
    Token,
    room::{AuthResult, Envelope, FromClient, FromGateway, ParticipantId},
};
use serde::{Deserialize, Serialize};
use tokio::net::{TcpSocket, TcpStream};
use tokio_tungstenite::{
    WebSocketStream, client_async_with_config,
    tungstenite::{Message, protocol::WebSocketConfig},
};

/// Well under one address's ephemeral ports, also while an earlier run's are in TIME_WAIT.
const PER_SOURCE: u32 = 2000;
/// The library clears the whole buffer before each read.
const READ_BUFFER_BYTES: usize = 2048;

type Socket = WebSocketStream<TcpStream>;

/// Who joins which server.
#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    pub(super) url: String,
    /// One for each participant. The bare server needs none.
    pub(super) tokens: Option<Vec<Token>>,
    pub(super) participants: u32,
    pub(super) room_size: u32,
    pub(super) payload: u16,
}

pub(super) struct Speaker {
    pub(super) sink: SplitSink<Socket, Message>,
    payload: usize,
    /// The bare server adds no sender, so its participants do, and both servers deliver the same bytes.
    names_itself: bool,
}

pub(super) struct Listener(SplitStream<Socket>);

impl Plan {
    pub(super) async fn join(&self, number: u32) -> Result<(Speaker, Listener)> {
        let room = number / self.room_size;
        let token = self.tokens.as_ref().map(|tokens| tokens[number as usize].clone());
        let url = if token.is_some() { self.url.clone() } else { format!("{}/{room}", self.url) };
        let (sink, stream) = connect(&url, number).await?.split();
        let mut speaker = Speaker { sink, payload: self.payload.into(), names_itself: token.is_none() };
        let mut listener = Listener(stream);
        if let Some(token) = token {
            speaker.say([FromClient::Auth(token), FromClient::RoomCreate(format!("room {room}"))]).await?;
            loop {
                match listener.next().await? {
                    FromGateway::RoomJoined { room, .. } => {
                        speaker.say([FromClient::RoomMapReady(room), FromClient::Ping(0)]).await?;
                    }
                    FromGateway::Pong(_) => break,
                    _ => {}
                }
            }
        }
        Ok((speaker, listener))
    }
}

async fn connect(url: &str, number: u32) -> Result<Socket> {
    let server: SocketAddr = url.split('/').nth(2).context("the server's URL has no address")?.parse()?;
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::from_bits(Ipv4Addr::LOCALHOST.to_bits() + number / PER_SOURCE), 0).into())?;
    let stream = socket.connect(server).await?;
    stream.set_nodelay(true)?;
    let config = WebSocketConfig::default().read_buffer_size(READ_BUFFER_BYTES);
    Ok(client_async_with_config(url, stream, Some(config)).await?.0)
}

impl Speaker {
    /// A position that carries the time at which it was due.
    pub(super) fn position(&self, due: Duration) -> Message {
        let mut body = (due.as_nanos() as u64).to_be_bytes().to_vec();
        body.resize(self.payload, 0);
        Message::Binary(match self.names_itself {
            true => {
                FromGateway::PeerPosition { from: ParticipantId(NonZeroU64::MIN), body: body.into() }.encode()
            }
            false => FromClient::Position(body.into()).encode(),
        })
    }

    async fn say(&mut self, envelopes: [FromClient; 2]) -> Result<()> {
        for envelope in envelopes {
            self.sink.feed(Message::Binary(envelope.encode())).await?;
        }
        Ok(self.sink.flush().await?)
    }
}

impl Listener {
    /// When the next position was due.
    pub(super) async fn next_position(&mut self) -> Result<Duration> {
        loop {
            if let FromGateway::PeerPosition { body, .. } = self.next().await? {
                let due = body.first_chunk().context("a position is cut short")?;
                return Ok(Duration::from_nanos(u64::from_be_bytes(*due)));
            }
        }
    }

    async fn next(&mut self) -> Result<FromGateway> {
        loop {
            let Message::Binary(mut bytes) = self.0.next().await.context("the server hung up")?? else {
                continue;
            };
            let Envelope { kind, body } = Envelope::take(&mut bytes)?;
            match FromGateway::decode(kind, body)? {
                FromGateway::RoomRefused { outcome, detail, .. } | FromGateway::Close { outcome, detail } => {
                    bail!("the gateway said {outcome}: {detail}")
                }
                FromGateway::AuthResult(AuthResult::Failed | AuthResult::Required | AuthResult::Protocol) => {
                    bail!("the gateway refused a player token")
                }
                envelope => return Ok(envelope),
            }
        }
    }
}
