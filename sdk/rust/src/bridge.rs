//! The WebSockets that a node asks for when UDP does not reach the mediator. They run on the SDK's thread.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use futures_util::{Sink, SinkExt, StreamExt};
use muster_shared::{limits::HANDSHAKE, wire::BridgeMessage};
use tokio::{runtime, sync::oneshot, time::timeout};
use tokio_tungstenite::tungstenite::{Message, protocol::WebSocketConfig};

use crate::{
    ClientOptions, Error,
    node::{BridgeId, BridgeNews, BridgeOrder},
    websocket::{self, WebSocket},
};

/// Each way: a frame's worth for the largest host. Beyond it datagrams are dropped, as a socket would.
const QUEUE: usize = 1024;
/// A datagram that has waited longer for the connection is of no use to a game.
const LONGEST_WAIT: Duration = Duration::from_millis(250);
/// How long the last datagrams, which tell the peers of a close, have to leave.
const FAREWELL: Duration = Duration::from_secs(1);

/// News, and the connection that it is of.
pub(crate) type Dispatch = (BridgeId, BridgeNews);

/// Carries out one node's [`BridgeOrder`]s.
pub(crate) struct Bridge {
    runtime: runtime::Handle,
    options: ClientOptions,
    pub(crate) news: flume::Receiver<Dispatch>,
    herald: flume::Sender<Dispatch>,
    /// Dropping one ends its connection's task.
    lines: BTreeMap<BridgeId, Line>,
    /// Each disconnects once its task has ended.
    ended: Vec<flume::Receiver<()>>,
}

struct Line {
    datagrams: flume::Sender<(Instant, Vec<u8>)>,
    _wanted: oneshot::Sender<()>,
}

pub(crate) struct Farewell(Vec<flume::Receiver<()>>);

impl Farewell {
    pub(crate) fn wait(self) {
        for ended in self.0 {
            let _ = ended.recv_timeout(FAREWELL);
        }
    }
}

impl Bridge {
    pub(crate) fn new(runtime: runtime::Handle, options: ClientOptions) -> Self {
        let (herald, news) = flume::bounded(QUEUE);
        Self { runtime, options, news, herald, lines: BTreeMap::new(), ended: Vec::new() }
    }

    pub(crate) fn obey(&mut self, now: Instant, (id, order): (BridgeId, BridgeOrder)) {
        match order {
            BridgeOrder::Open(url) => self.open(id, url),
            BridgeOrder::Send(datagram) => {
                if let Some(line) = self.lines.get(&id) {
                    let _ = line.datagrams.try_send((now, datagram));
                }
            }
            BridgeOrder::Close => drop(self.lines.remove(&id)),
        }
    }

    /// What to wait on for the last datagrams to leave, once the node has closed.
    pub(crate) fn farewell(&mut self) -> Farewell {
        Farewell(std::mem::take(&mut self.ended))
    }

    fn open(&mut self, connection: BridgeId, url: String) {
        let ((datagrams, outgoing), (wanted, unwanted)) = (flume::bounded(QUEUE), oneshot::channel());
        let (running, ended) = flume::bounded::<()>(0);
        self.lines.insert(connection, Line { datagrams, _wanted: wanted });
        self.ended.retain(|ended| !ended.is_disconnected());
        self.ended.push(ended);
        let task = Task { connection, herald: self.herald.clone(), outgoing };
        let options = self.options.clone();
        self.runtime.spawn(async move {
            task.run(&url, &options, unwanted).await;
            drop(running);
        });
    }
}

struct Task {
    connection: BridgeId,
    herald: flume::Sender<Dispatch>,
    outgoing: flume::Receiver<(Instant, Vec<u8>)>,
}

impl Task {
    async fn run(&self, url: &str, options: &ClientOptions, mut unwanted: oneshot::Receiver<()>) {
        let opened = tokio::select! {
            opened = timeout(HANDSHAKE, connect(url, options)) => opened,
            _ = &mut unwanted => return,
        };
        let serve = async {
            match opened {
                Ok(Ok(socket)) => self.carry(socket).await,
                Ok(Err(error)) => tracing::debug!(%error, "cannot reach a bridge"),
                Err(_) => tracing::debug!("a bridge did not answer in time"),
            }
            if !self.outgoing.is_disconnected() {
                self.tell(BridgeNews::Closed).await;
            }
        };
        let overdue = async {
            let _ = unwanted.await;
            tokio::time::sleep(FAREWELL).await;
        };
        tokio::select! {
            () = serve => {}
            () = overdue => {}
        }
    }

    async fn tell(&self, news: BridgeNews) {
        let _ = self.herald.send_async((self.connection, news)).await;
    }

    async fn carry(&self, socket: WebSocket) {
        self.tell(BridgeNews::Opened).await;
        let (sink, mut stream) = socket.split();
        let read = async {
            while let Some(Ok(message)) = stream.next().await {
                if let Message::Binary(datagram) = message {
                    let _ = self.herald.try_send((self.connection, BridgeNews::Received(datagram.into())));
                }
            }
        };
        // Reading on after the close keeps unread data from turning it into a reset, which could overtake it.
        let write = async {
            if self.write(sink).await.is_ok() {
                std::future::pending::<()>().await;
            }
        };
        tokio::select! {
            () = read => {}
            () = write => {}
        }
    }

    async fn write<S: Sink<Message> + Unpin>(&self, mut sink: S) -> Result<(), S::Error> {
        while let Ok((since, datagram)) = self.outgoing.recv_async().await {
            if since.elapsed() <= LONGEST_WAIT {
                sink.feed(Message::binary(datagram)).await?;
            }
            if self.outgoing.is_empty() {
                sink.flush().await?;
            }
        }
        sink.close().await
    }
}

pub(crate) async fn connect(url: &str, options: &ClientOptions) -> Result<WebSocket, Error> {
    let config = WebSocketConfig::default()
        .read_buffer_size(16 * 1024)
        .write_buffer_size(8 * 1024)
        .max_message_size(Some(BridgeMessage::MAX_BYTES))
        .max_frame_size(Some(BridgeMessage::MAX_BYTES));
    websocket::connect(url, options, config).await
}
