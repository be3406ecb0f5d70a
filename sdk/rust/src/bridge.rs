//! The WebSocket that a node asks for when UDP does not reach the mediator. It runs on the SDK's thread.

use std::time::{Duration, Instant};

use futures_util::{Sink, SinkExt, StreamExt};
use muster_shared::limits::{HANDSHAKE, PROBED_DATAGRAM_BYTES};
use tokio::{runtime, sync::oneshot, time::timeout};
use tokio_tungstenite::tungstenite::{Message, protocol::WebSocketConfig};

use crate::{
    ClientOptions, Error,
    node::{BridgeNews, BridgeOrder},
    websocket::{self, WebSocket},
};

/// Each way: a frame's worth for the largest host. Beyond it datagrams are dropped, as a socket would.
const QUEUE: usize = 1024;
/// A datagram that has waited longer for the connection is of no use to a game.
const LONGEST_WAIT: Duration = Duration::from_millis(250);
/// How long the last datagrams, which tell the peers of a close, have to leave.
const FAREWELL: Duration = Duration::from_secs(1);

/// News, and the number of the connection that it is of.
pub(crate) type Dispatch = (u32, BridgeNews);

/// Carries out one node's [`BridgeOrder`]s.
pub(crate) struct Bridge {
    runtime: runtime::Handle,
    options: ClientOptions,
    pub(crate) news: flume::Receiver<Dispatch>,
    herald: flume::Sender<Dispatch>,
    connection: u32,
    /// Dropping it ends the connection's task.
    line: Option<Line>,
    /// Disconnects once the last task has ended.
    ended: Option<flume::Receiver<()>>,
}

struct Line {
    datagrams: flume::Sender<(Instant, Vec<u8>)>,
    _wanted: oneshot::Sender<()>,
}

pub(crate) struct Farewell(Option<flume::Receiver<()>>);

impl Farewell {
    pub(crate) fn wait(self) {
        if let Some(ended) = self.0 {
            let _ = ended.recv_timeout(FAREWELL);
        }
    }
}

impl Bridge {
    pub(crate) fn new(runtime: runtime::Handle, options: ClientOptions) -> Self {
        let (herald, news) = flume::bounded(QUEUE);
        Self { runtime, options, news, herald, connection: 0, line: None, ended: None }
    }

    pub(crate) fn obey(&mut self, now: Instant, order: BridgeOrder) {
        match order {
            BridgeOrder::Open(url) => self.open(url),
            BridgeOrder::Send(datagram) => {
                if let Some(line) = &self.line {
                    let _ = line.datagrams.try_send((now, datagram));
                }
            }
            BridgeOrder::Close => self.line = None,
        }
    }

    /// The news, unless it is of a connection that was given up.
    pub(crate) fn current(&self, (connection, news): Dispatch) -> Option<BridgeNews> {
        (connection == self.connection && self.line.is_some()).then_some(news)
    }

    /// What to wait on for the last datagrams to leave, once the node has closed.
    pub(crate) fn farewell(&mut self) -> Farewell {
        Farewell(self.ended.take())
    }

    fn open(&mut self, url: String) {
        let ((datagrams, outgoing), (wanted, unwanted)) = (flume::bounded(QUEUE), oneshot::channel());
        let (running, ended) = flume::bounded::<()>(0);
        self.connection = self.connection.wrapping_add(1);
        (self.line, self.ended) = (Some(Line { datagrams, _wanted: wanted }), Some(ended));
        let task = Task { connection: self.connection, herald: self.herald.clone(), outgoing };
        let options = self.options.clone();
        self.runtime.spawn(async move {
            task.run(&url, &options, unwanted).await;
            drop(running);
        });
    }
}

struct Task {
    connection: u32,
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
        .max_message_size(Some(PROBED_DATAGRAM_BYTES))
        .max_frame_size(Some(PROBED_DATAGRAM_BYTES));
    websocket::connect(url, options, config).await
}
