//! Accepted connections.
//!
//! Hyper answers a request head that it cannot parse by itself, with a bare status and no hook to change it.
//! That answer is recognised on its way out, and replaced by a problem document.

use std::{
    io,
    net::SocketAddr,
    pin::Pin,
    task::{Context, Poll, ready},
};

use axum::{http::StatusCode, serve::Listener};
use muster_shared::{Outcome, http::Problem};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::{TcpListener, TcpStream},
};

pub(crate) struct Connections(pub(crate) TcpListener);

impl Listener for Connections {
    type Io = Connection;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Connection, SocketAddr) {
        let (stream, source) = Listener::accept(&mut self.0).await;
        (Connection { stream, replacement: None }, source)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

pub(crate) struct Connection {
    pub(crate) stream: TcpStream,
    /// What is left to write in place of a bare refusal.
    replacement: Option<Vec<u8>>,
}

/// The problem document for `written`, if that is hyper's own refusal: the routes' all have a body.
fn explain(written: &[u8]) -> Option<Vec<u8>> {
    let (status, code, detail) = match written.strip_prefix(b"HTTP/1.1 ")?.first_chunk()? {
        b"400" => (
            StatusCode::BAD_REQUEST,
            Outcome::InvalidRequest,
            "the request line or a header is not valid HTTP/1.1",
        ),
        b"414" => (StatusCode::URI_TOO_LONG, Outcome::TooLarge, "the URL is too long"),
        b"431" => (
            StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE,
            Outcome::TooLarge,
            "the headers are too many or too large",
        ),
        _ => return None,
    };
    str::from_utf8(written)
        .ok()
        .filter(|head| head.ends_with("\r\n\r\n") && !head.contains("content-type:"))?;
    let title = status.canonical_reason()?.to_owned();
    let body =
        serde_json::to_string(&Problem { title, status: status.as_u16(), code, detail: detail.into() })
            .ok()?;
    let headers = "content-type: application/problem+json\r\nconnection: close\r\ncontent-length";
    Some(format!("HTTP/1.1 {status}\r\n{headers}: {}\r\n\r\n{body}", body.len()).into_bytes())
}

impl AsyncWrite for Connection {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let Self { stream, replacement } = self.get_mut();
        *replacement = replacement.take().or_else(|| explain(bytes));
        let Some(rest) = replacement else { return Pin::new(stream).poll_write(context, bytes) };
        while !rest.is_empty() {
            match ready!(Pin::new(&mut *stream).poll_write(context, rest))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => drop(rest.drain(..written)),
            }
        }
        *replacement = None;
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}
