//! Bare connections, for what an HTTP client would not do.

use std::net::SocketAddr;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
    time::timeout,
};

use crate::service::DEADLINE;

pub(super) const HEALTH: &str = "GET /healthz HTTP/1.1\r\n\r\n";

/// Connects from `127.0.0.host`, and sends `text`.
pub(super) async fn open(address: SocketAddr, host: u8, text: &str) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, host], 0).into()).unwrap();
    let mut stream = socket.connect(address).await.unwrap();
    // A connection that is turned away may be closed already, which reading shows.
    stream.write_all(text.as_bytes()).await.ok();
    stream
}

/// The next bytes to arrive; nothing once the API has closed the connection.
pub(super) async fn next(stream: &mut TcpStream) -> String {
    let mut bytes = Vec::with_capacity(1 << 16);
    timeout(DEADLINE, stream.read_buf(&mut bytes)).await.expect("the API neither answers nor closes").ok();
    String::from_utf8_lossy(&bytes).into()
}

/// All that arrives until the API closes the connection.
pub(super) async fn rest(mut stream: TcpStream) -> String {
    let mut bytes = Vec::new();
    timeout(DEADLINE, stream.read_to_end(&mut bytes)).await.expect("the API keeps the connection").ok();
    String::from_utf8_lossy(&bytes).into()
}
