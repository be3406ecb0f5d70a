//! Accepts connections, and serves each until it ends or is too slow.

use std::{
    convert::Infallible,
    future::poll_fn,
    io,
    pin::{Pin, pin},
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use axum::{Router, http::Request};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use muster_edge::{Pass, tcp::accept_tls};
use nix::sys::socket::{setsockopt, sockopt::TcpUserTimeout};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::{Instant, Sleep, sleep, timeout},
};
use tokio_rustls::TlsAcceptor;

use super::{ConnectionsConfig, Side, connection::Connection, counters::Cut, front::Front, pace::Pace};
use crate::app::App;

/// Lets descriptors come free, where trying again at once would spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(250);
/// Bounds a request's head, and so what a connection can make the API hold.
const BUFFER_BYTES: usize = 128 << 10;

/// Serves until the API stops and its connections have finished. Dropping it ends them.
pub(crate) async fn serve(listener: TcpListener, side: Side, routes: Router, app: Arc<App>) {
    let mounted = Arc::new(routes.clone());
    app.edge.routes[side as usize].get_or_init(|| Arc::downgrade(&mounted));
    let mut connections = JoinSet::new();
    let mut stopping = pin!(app.stopping());
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            Some(_) = connections.join_next() => continue,
            () = &mut stopping => break,
        };
        match accepted {
            Ok((stream, peer)) => {
                match app.edge.gate(side).admit(peer.ip().to_canonical(), app.settings().config.caps()) {
                    Ok(pass) => {
                        drop(connections.spawn(attend(stream, pass, side, routes.clone(), app.clone())))
                    }
                    Err(overflow) => app.edge.counters.cut(overflow.into()),
                }
            }
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection; if files are short, raise `ulimit -n`");
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
    drop(listener);
    while connections.join_next().await.is_some() {}
}

async fn attend(stream: TcpStream, pass: Pass, side: Side, routes: Router, app: Arc<App>) {
    let (acceptor, config) = {
        let settings = app.settings();
        (settings.edge.certificates.acceptor(side), settings.config.connections.clone())
    };
    if let Err(error) = tune(&stream, &config) {
        tracing::debug!(%error, "cannot set a connection's options");
    }
    let front = Front { app: app.clone(), side, routes, pass: Arc::new(pass), tls: acceptor.is_some() };
    let cut = match acceptor {
        None => converse(stream, front, &config).await,
        // Boxed, so that a plain connection's task does not reserve room for TLS.
        Some(acceptor) => Box::pin(converse_in_tls(stream, acceptor, front, &config)).await,
    };
    if let Some(cut) = cut {
        app.edge.counters.cut(cut);
    }
}

fn tune(stream: &TcpStream, config: &ConnectionsConfig) -> io::Result<()> {
    stream.set_nodelay(true)?;
    // An event stream's few bytes would never fill the buffer of a caller that has vanished. The kernel's
    // limit is the later one, so that a stall which the API can see is counted as one.
    Ok(setsockopt(stream, TcpUserTimeout, &((config.stall_seconds as u32 + 30) * 1000))?)
}

async fn converse_in_tls(
    stream: TcpStream,
    acceptor: TlsAcceptor,
    front: Front,
    config: &ConnectionsConfig,
) -> Option<Cut> {
    let handshake = accept_tls(stream, acceptor, "this port speaks TLS; use https:// in place of http://");
    let shaken = tokio::select! {
        shaken = timeout(Duration::from_secs(config.head_seconds), handshake) => shaken,
        () = front.app.stopping() => return None,
    };
    match shaken.unwrap_or_else(|elapsed| Err(elapsed.into())) {
        Ok(stream) => converse(stream, front, config).await,
        Err(error) => {
            tracing::debug!(%error, "a TLS handshake failed");
            Some(Cut::Handshake)
        }
    }
}

async fn converse<S>(stream: S, front: Front, config: &ConnectionsConfig) -> Option<Cut>
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let (front, pace) = (&front, Pace::new());
    let io = TokioIo::new(Connection::new(stream, pace.clone(), front.pass.clone()));
    let service = service_fn(|request: Request<Incoming>| {
        let answering = pace.answer();
        async move { Ok::<_, Infallible>(front.answer(request).await.map(|body| answering.until_end_of(body))) }
    });
    let mut http =
        pin!(http1::Builder::new().max_buf_size(BUFFER_BYTES).serve_connection(io, service).with_upgrades());
    let mut alarm = pin!(sleep(Duration::from_secs(config.head_seconds)));
    let mut drive = |http: Pin<&mut http1::UpgradeableConnection<_, _>>, context: &mut Context<'_>| {
        if http.poll(context).is_ready() {
            return Poll::Ready(None);
        }
        let Some((deadline, cut)) = pace.deadline(config) else { return Poll::Pending };
        poll_deadline(alarm.as_mut(), deadline, context).map(|()| Some(cut))
    };
    tokio::select! {
        biased;
        cut = poll_fn(|context| drive(http.as_mut(), context)) => return cut,
        () = front.app.stopping() => {}
    }
    http.as_mut().graceful_shutdown();
    poll_fn(|context| drive(http.as_mut(), context)).await
}

/// An alarm that is early is left to ring, so that a busy connection seldom touches the timer wheel.
fn poll_deadline(mut alarm: Pin<&mut Sleep>, deadline: Instant, context: &mut Context<'_>) -> Poll<()> {
    if deadline < alarm.deadline() {
        alarm.as_mut().reset(deadline);
    }
    loop {
        ready!(alarm.as_mut().poll(context));
        if alarm.deadline() >= deadline {
            return Poll::Ready(());
        }
        alarm.as_mut().reset(deadline);
    }
}
