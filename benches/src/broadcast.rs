//! A bare WebSocket broadcast server, which marks the least that delivering a room message can cost.
//!
//! A connection's path names its room. Each binary message goes to the room's other members as it is, uncopied
//! until it is framed. Nothing is authenticated, decoded, limited or counted, so it listens only on loopback.

use std::{
    collections::HashMap,
    convert::Infallible,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use futures_util::{SinkExt, StreamExt, stream::SplitSink};
use parking_lot::Mutex;
use tokio::{
    net::{TcpListener, TcpStream},
    runtime,
    sync::Notify,
};
use tokio_tungstenite::{
    WebSocketStream, accept_hdr_async_with_config,
    tungstenite::{Bytes, Error, Message, handshake::server::Request, protocol::WebSocketConfig},
};

/// The library clears its whole read buffer before each read, so its default of 128 KiB would be most of the cost.
const READ_BUFFER_BYTES: usize = 1024;

type Rooms = Mutex<HashMap<String, Arc<Room>>>;
type Room = Mutex<Vec<Arc<Member>>>;

#[derive(Default)]
struct Member {
    waiting: Mutex<Vec<Bytes>>,
    woken: Notify,
}

/// Binds a free loopback port, tells `ready` of it, and serves on the gateway's kind of runtime.
pub fn broadcast(ready: impl FnOnce(SocketAddr)) -> io::Result<Infallible> {
    let mut runtime = match std::thread::available_parallelism()?.get() {
        1 => runtime::Builder::new_current_thread(),
        _ => runtime::Builder::new_multi_thread(),
    };
    runtime.enable_all().build()?.block_on(async {
        let (listener, rooms) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?, Arc::default());
        ready(listener.local_addr()?);
        loop {
            tokio::spawn(serve(listener.accept().await?.0, Arc::clone(&rooms)));
        }
    })
}

async fn serve(stream: TcpStream, rooms: Arc<Rooms>) -> Result<(), Error> {
    stream.set_nodelay(true)?;
    let (mut path, config) = (String::new(), WebSocketConfig::default().read_buffer_size(READ_BUFFER_BYTES));
    let note_path = |request: &Request, response| {
        request.uri().path().clone_into(&mut path);
        Ok(response)
    };
    let socket = Box::pin(accept_hdr_async_with_config(stream, note_path, Some(config))).await?;
    let (sink, mut messages) = socket.split();
    let (room, me) = (rooms.lock().entry(path).or_default().clone(), Arc::<Member>::default());
    room.lock().push(me.clone());
    // In a task of its own, so that a delivery never polls the reading half.
    let writer = tokio::spawn(write(sink, me.clone()));
    while let Some(Ok(message)) = messages.next().await {
        let Message::Binary(bytes) = message else { continue };
        room.lock().iter().filter(|other| !Arc::ptr_eq(other, &me)).for_each(|other| other.push(&bytes));
    }
    room.lock().retain(|other| !Arc::ptr_eq(other, &me));
    writer.abort();
    Ok(())
}

impl Member {
    fn push(&self, bytes: &Bytes) {
        let mut waiting = self.waiting.lock();
        waiting.push(bytes.clone());
        if waiting.len() == 1 {
            self.woken.notify_one();
        }
    }
}

/// All that is waiting leaves in one write.
async fn write(
    mut sink: SplitSink<WebSocketStream<TcpStream>, Message>,
    me: Arc<Member>,
) -> Result<(), Error> {
    let mut batch = Vec::new();
    loop {
        me.woken.notified().await;
        std::mem::swap(&mut batch, &mut me.waiting.lock());
        for bytes in batch.drain(..) {
            sink.feed(Message::Binary(bytes)).await?;
        }
        sink.flush().await?;
    }
}
