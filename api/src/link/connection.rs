//! The task that keeps the control link up: it connects, resyncs, writes commands and reads events.

use std::{
    convert::Infallible,
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use muster_shared::{
    Outcome,
    control::{self, Event, FrameError, Hello, VERSION, Welcome},
    limits::HANDSHAKE,
};
use nix::unistd::geteuid;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::UnixStream,
    time::{Instant, sleep, timeout},
};

use crate::{
    app::{App, now},
    operations,
    store::{Observation, SessionKey, Store, StoreError},
};

const FIRST_RETRY: Duration = Duration::from_millis(10);
/// Connecting to a local socket is cheap, and joins fail until it succeeds.
const LAST_RETRY: Duration = Duration::from_millis(500);
/// The roles start together, so a mediator that is missing for less than this is not worth a warning.
const WARN_AFTER: Duration = Duration::from_secs(2);
const READ_BYTES: usize = 64 * 1024;
const ROOT: u32 = 0;

#[derive(Debug, thiserror::Error)]
enum LinkError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Frame(#[from] FrameError),
    #[error("cannot read the sessions to resync: {0}")]
    Store(#[from] StoreError),
    #[error("the mediator closed the link")]
    Closed,
    #[error("the mediator does not answer")]
    Stalled,
    #[error("the mediator speaks control version {0} and this API {VERSION}; run matching releases")]
    Version(u16),
    #[error(
        "user {0} listens on the control socket; run both roles as one user, or set mediator.control_group"
    )]
    Stranger(u32),
}

/// Runs until it is dropped.
pub(crate) async fn maintain(app: Arc<App>, socket: PathBuf, is_shared: bool) {
    loop {
        let (stream, inbox, welcome) = connect_patiently(&socket, is_shared).await;
        tracing::info!(backend = ?welcome.backend, "connected to the mediator");
        // The link goes up before the resync reads the store, so that no session falls between the two.
        let replay = app.link.open(welcome);
        let (reader, writer) = stream.into_split();
        let Err(error) = tokio::select! {
            ended = read_events(&app, reader, inbox) => ended,
            ended = write_commands(&app, writer, replay) => ended,
        };
        app.link.close();
        tracing::warn!(%error, "lost the mediator; joins are refused until it is back");
        sleep(FIRST_RETRY).await;
    }
}

async fn connect_patiently(socket: &Path, is_shared: bool) -> (UnixStream, Vec<u8>, Welcome) {
    let mut warn_at = Some(Instant::now() + WARN_AFTER);
    let mut pause = FIRST_RETRY;
    loop {
        let error = match timeout(HANDSHAKE, connect(socket, is_shared)).await {
            Ok(Ok(connected)) => return connected,
            Ok(Err(error)) => error,
            Err(_) => LinkError::Stalled,
        };
        if warn_at.take_if(|at| *at <= Instant::now()).is_some() {
            tracing::warn!(%error, ?socket, "cannot reach the mediator; check that it runs with this socket");
        }
        sleep(pause).await;
        pause = LAST_RETRY.min(pause * 2);
    }
}

/// Returns the stream, what was read beyond the greeting, and the greeting.
async fn connect(socket: &Path, is_shared: bool) -> Result<(UnixStream, Vec<u8>, Welcome), LinkError> {
    let mut stream = UnixStream::connect(socket).await?;
    check_peer(stream.peer_cred()?.uid(), geteuid().as_raw(), is_shared)?;
    let mut hello = Vec::new();
    control::encode(&Hello { min_version: VERSION, max_version: VERSION }, &mut hello);
    stream.write_all(&hello).await?;
    let mut inbox = Vec::new();
    loop {
        read_more(&mut stream, &mut inbox).await?;
        let mut rest = inbox.as_slice();
        let Some(frame) = control::next_frame(&mut rest)? else { continue };
        return match control::decode(frame)? {
            welcome @ Welcome { version: VERSION, .. } => Ok((stream, rest.to_vec(), welcome)),
            Welcome { version, .. } => Err(LinkError::Version(version)),
        };
    }
}

/// Whoever listens is sent every capability. A mediator admits its own user and root, so an API that runs as
/// root cannot tell it from another user's process, and relies on the permissions of the socket's folder.
/// So does one whose socket is shared with a group.
fn check_peer(peer: u32, own: u32, is_shared: bool) -> Result<(), LinkError> {
    if is_shared || peer == own || peer == ROOT || own == ROOT {
        Ok(())
    } else {
        Err(LinkError::Stranger(peer))
    }
}

async fn write_commands(
    app: &App,
    mut writer: impl AsyncWrite + Unpin,
    mut resync: Vec<u8>,
) -> Result<Infallible, LinkError> {
    super::terms(&app.settings()).for_each(|terms| control::encode(&terms, &mut resync));
    for session in app.store.sessions(now()).await? {
        control::encode(&session.presence_grant(app.settings().config.presence()), &mut resync);
    }
    write_batch(&mut writer, &resync).await?;
    drop(resync);
    let mut batch = Vec::new();
    loop {
        let swapped = app.link.connected(|connection| std::mem::swap(&mut connection.outbox, &mut batch));
        swapped.ok_or(LinkError::Stalled)?;
        if batch.is_empty() {
            app.link.writer.notified().await;
        } else {
            write_batch(&mut writer, &batch).await?;
            batch.clear();
        }
    }
}

/// The timer is armed only by a write that would block.
async fn write_batch(writer: &mut (impl AsyncWrite + Unpin), mut batch: &[u8]) -> Result<(), LinkError> {
    while !batch.is_empty() {
        match timeout(HANDSHAKE, writer.write(batch)).await.map_err(|_| LinkError::Stalled)?? {
            0 => return Err(LinkError::Closed),
            written => batch = &batch[written..],
        }
    }
    Ok(())
}

async fn read_events(
    app: &App,
    mut reader: impl AsyncRead + Unpin,
    mut inbox: Vec<u8>,
) -> Result<Infallible, LinkError> {
    loop {
        let mut rest = inbox.as_slice();
        while let Some(frame) = control::next_frame(&mut rest)? {
            match control::decode(frame) {
                Ok(event) => dispatch(app, event).await,
                Err(error) => tracing::debug!(%error, "skipped an event from the mediator"),
            }
        }
        inbox.drain(..inbox.len() - rest.len());
        read_more(&mut reader, &mut inbox).await?;
    }
}

async fn read_more(reader: &mut (impl AsyncRead + Unpin), inbox: &mut Vec<u8>) -> Result<(), LinkError> {
    inbox.reserve(READ_BYTES);
    match reader.read_buf(inbox).await? {
        0 => Err(LinkError::Closed),
        _ => Ok(()),
    }
}

async fn dispatch(app: &App, event: Event) {
    operations::witness(app, &event);
    let stored = match event {
        Event::AttemptOpened(attempt) => return app.link.answer_opening(attempt, Ok(())),
        Event::AttemptRefused { attempt, outcome } => return app.link.answer_opening(attempt, Err(outcome)),
        Event::Arrivals { .. } => return,
        Event::Stats(samples) => return app.link.answer_scrapes(&samples),
        Event::PresenceSeen { tenant, session, fresh_until } => {
            app.store.presence_seen(SessionKey { tenant, id: session }, fresh_until, now()).await
        }
        Event::Introduced(attempt) => app.store.observe(attempt, Observation::Introduced).await,
        Event::AttemptExpired { attempt, host_arrived, client_arrived } => {
            let only_host = host_arrived && !client_arrived;
            let cause = if only_host { Outcome::MediatorUnreachable } else { Outcome::HostUnreachable };
            app.store.observe(attempt, Observation::Expired(cause)).await
        }
    };
    // A mediator that outlived an API still reports on what that API granted.
    if let Err(error) = stored {
        tracing::debug!(%error, "ignored an event from the mediator");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_users_process_is_not_taken_for_the_mediator() {
        assert!(matches!(check_peer(1001, 1000, false), Err(LinkError::Stranger(1001))));
        for (peer, own) in [(1000, 1000), (ROOT, 1000), (1000, ROOT)] {
            assert!(check_peer(peer, own, false).is_ok());
        }
    }

    #[test]
    fn with_a_control_group_the_mediator_may_be_another_user() {
        assert!(check_peer(1001, 1000, true).is_ok());
    }
}
