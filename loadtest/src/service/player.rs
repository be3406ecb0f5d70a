//! A player on a plain, blocking WebSocket, with none of the SDK between it and the gateway.

use std::{
    io::{Read, Write},
    net::TcpStream,
    time::Instant,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use muster_shared::{
    Token,
    room::{AuthResult, Envelope, FromClient, FromGateway, RoomId},
};
use tokio_tungstenite::tungstenite::{Message, WebSocket, client};

use super::DEADLINE;

/// One connection to a gateway's rooms. Each wait for the gateway ends after [`DEADLINE`].
pub struct Player<S = TcpStream> {
    /// For what no envelope can say.
    pub socket: WebSocket<S>,
}

impl Player {
    /// Connects to a `ws://` URL, and says nothing yet.
    pub fn connect(url: &str) -> Result<Self> {
        let stream = TcpStream::connect(url.split('/').nth(2).context("the URL has no host")?)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(DEADLINE))?;
        stream.set_write_timeout(Some(DEADLINE))?;
        Self::over(url, stream)
    }

    /// A guest who is ready in the room `name`.
    pub fn guest_in(url: &str, name: &str) -> Result<Self> {
        let mut player = Self::connect(url)?;
        player.authenticate("")?;
        player.enter(name)?;
        Ok(player)
    }
}

impl<S: Read + Write> Player<S> {
    /// Opens the WebSocket on a stream of the caller's, with the caller's timeouts.
    pub fn over(url: &str, stream: S) -> Result<Self> {
        Ok(Self { socket: client(url, stream).map_err(|error| anyhow!("{error}"))?.0 })
    }

    /// Sends one envelope.
    pub fn send(&mut self, envelope: FromClient) -> Result<()> {
        Ok(self.socket.send(Message::Binary(envelope.encode()))?)
    }

    /// The next envelope, or `None` if the gateway closes properly.
    pub fn receive(&mut self) -> Result<Option<FromGateway>> {
        let deadline = Instant::now() + DEADLINE;
        loop {
            ensure!(Instant::now() < deadline, "the gateway sent only pings");
            match self.socket.read()? {
                Message::Binary(mut message) => {
                    let Envelope { kind, body } = Envelope::take(&mut message)?;
                    return Ok(Some(FromGateway::decode(kind, body)?));
                }
                Message::Close(_) => return Ok(None),
                _ => {}
            }
        }
    }

    /// The first envelope that `pick` takes. Those before it are dropped.
    pub fn until<T>(&mut self, mut pick: impl FnMut(FromGateway) -> Option<T>) -> Result<T> {
        loop {
            if let Some(picked) = pick(self.receive()?.context("the gateway closed the connection")?) {
                return Ok(picked);
            }
        }
    }

    /// Presents `token`, which is empty for a guest.
    pub fn authenticate(&mut self, token: &str) -> Result<AuthResult> {
        self.send(FromClient::Auth(Token::new(token)))?;
        match self.receive()? {
            Some(FromGateway::AuthResult(result)) => Ok(result),
            other => bail!("AUTH was answered by {other:?}"),
        }
    }

    /// Creates or joins a room, and returns the reconnect token once the room's traffic has started.
    pub fn enter(&mut self, name: &str) -> Result<Token> {
        self.send(FromClient::RoomCreate(name.into()))?;
        self.take_seat()
    }

    /// Waits to be seated, and returns the reconnect token once the room's traffic has started.
    pub fn take_seat(&mut self) -> Result<Token> {
        let room: RoomId = self.until(|envelope| match envelope {
            FromGateway::RoomJoined { room, .. } => Some(room),
            _ => None,
        })?;
        let token = self.until(|envelope| match envelope {
            FromGateway::Seat { reconnect, .. } => reconnect,
            _ => None,
        })?;
        self.send(FromClient::RoomMapReady(room))?;
        // An RPC goes through the room, so its answer follows the MAP_READY.
        self.send(FromClient::RpcRequest {
            id: u64::MAX,
            method: "sync".into(),
            payload: Vec::new().into(),
        })?;
        self.until(|envelope| {
            matches!(envelope, FromGateway::RpcResponse { id: u64::MAX, .. }).then_some(token.clone())
        })
    }

    /// Sends a position, and waits until `other` has it.
    pub fn reach(&mut self, other: &mut Player<impl Read + Write>) -> Result<()> {
        let position = rand::random::<[u8; 8]>();
        self.send(FromClient::Position(position.to_vec().into()))?;
        other.until(|envelope| {
            matches!(envelope, FromGateway::PeerPosition { body, .. } if body[..] == position).then_some(())
        })
    }
}
