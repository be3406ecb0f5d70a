//! An accepted connection's bytes, above any TLS.
//!
//! Hyper answers a request head that it cannot parse by itself, with a bare status and no hook to change it.
//! That answer is recognised on its way out, and replaced by a problem document.

use std::{
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use axum::http::StatusCode;
use muster_edge::{Pass, tcp::last_words};
use muster_shared::Outcome;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::pace::Pace;

pub(super) struct Connection<S> {
    stream: S,
    pace: Arc<Pace>,
    /// What is left to write in place of a bare refusal.
    replacement: Option<Vec<u8>>,
    /// Held here so that a connection still counts once it is upgraded.
    _pass: Arc<Pass>,
}

impl<S> Connection<S> {
    pub(super) fn new(stream: S, pace: Arc<Pace>, pass: Arc<Pass>) -> Self {
        Self { stream, pace, replacement: None, _pass: pass }
    }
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
    Some(last_words(status, code, detail))
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Connection<S> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let Self { stream, pace, replacement, .. } = self.get_mut();
        let mut write = |bytes: &[u8]| pace.wrote(Pin::new(&mut *stream).poll_write(context, bytes));
        *replacement = replacement.take().or_else(|| explain(bytes));
        let Some(rest) = replacement else { return write(bytes) };
        while !rest.is_empty() {
            match ready!(write(rest))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => drop(rest.drain(..written)),
            }
        }
        *replacement = None;
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self { stream, pace, .. } = self.get_mut();
        pace.wrote(Pin::new(stream).poll_flush(context))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self { stream, pace, .. } = self.get_mut();
        pace.wrote(Pin::new(stream).poll_shutdown(context))
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Connection<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        self.pace.heard();
        Poll::Ready(Ok(()))
    }
}
