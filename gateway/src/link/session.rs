//! One API's connection.

use std::{convert::Infallible, io};

use muster_shared::{
    Epoch,
    control::{self, FrameError, Hello},
    gateway::{Addresses, Command, Event, VERSION, Welcome},
    limits::HANDSHAKE,
};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::UnixStream,
    sync::{Semaphore, mpsc},
    time::timeout,
};

use crate::app::App;

const READ_BYTES: usize = 16 * 1024;
const BATCH_EVENTS: usize = 256;

#[derive(Debug, thiserror::Error)]
pub(super) enum LinkError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Frame(#[from] FrameError),
    #[error("the API closed the link")]
    Closed,
    #[error("the API does not answer")]
    Stalled,
    #[error("the API speaks control versions {0} to {1}, and this gateway {VERSION}; run matching releases")]
    Version(u16, u16),
}

pub(super) struct Session {
    stream: UnixStream,
    inbox: Vec<u8>,
}

impl Session {
    /// Reads the API's hello.
    pub(super) async fn greet(mut stream: UnixStream) -> Result<Self, LinkError> {
        let mut inbox = Vec::new();
        let (Hello { min_version, max_version }, inbox) = loop {
            read_more(&mut stream, &mut inbox).await?;
            let mut rest = inbox.as_slice();
            if let Some(frame) = control::next_frame(&mut rest)? {
                break (control::decode(frame)?, rest.to_vec());
            }
        };
        if (min_version..=max_version).contains(&VERSION) {
            return Ok(Self { stream, inbox });
        }
        // It learns the version, so that its own log can name the mismatch too.
        let epoch = Epoch::random(&mut rand::rng());
        stream.write_all(&welcome(epoch, Addresses::default())).await?;
        Err(LinkError::Version(min_version, max_version))
    }

    pub(super) async fn run(
        mut self,
        app: &App,
        events: &mut mpsc::Receiver<Event>,
    ) -> Result<Infallible, LinkError> {
        // What was meant for an earlier API would answer this one's questions wrongly.
        while events.try_recv().is_ok() {}
        let (reader, writer) = self.stream.split();
        let scrapes = Semaphore::new(0);
        tokio::select! {
            biased;
            ended = write_events(app, writer, events, &scrapes) => ended,
            ended = read_commands(app, reader, self.inbox, &scrapes) => ended,
        }
    }
}

fn welcome(epoch: Epoch, addresses: Addresses) -> Vec<u8> {
    let mut frame = Vec::new();
    control::encode(&Welcome { version: VERSION, epoch, addresses }, &mut frame);
    frame
}

/// `scrapes` has a permit for each `QueryStats` that is yet to be answered.
async fn write_events(
    app: &App,
    mut writer: impl AsyncWrite + Unpin,
    events: &mut mpsc::Receiver<Event>,
    scrapes: &Semaphore,
) -> Result<Infallible, LinkError> {
    let (mut moves, mut leaving) = (app.udp.addresses(), app.leaving.subscribe());
    leaving.mark_changed();
    let mut bytes = welcome(app.epoch, app.addresses());
    app.hub.link_up();
    let mut batch = Vec::new();
    loop {
        timeout(HANDSHAKE, writer.write_all(&bytes)).await.map_err(|_| LinkError::Stalled)??;
        bytes.clear();
        tokio::select! {
            1.. = events.recv_many(&mut batch, BATCH_EVENTS) => {}
            Ok(()) = moves.changed() => batch.push(Event::Moved(app.addresses())),
            Ok(()) = leaving.changed() => batch.extend(leaving.borrow_and_update().then_some(Event::Leaving)),
            Ok(scrape) = scrapes.acquire() => {
                scrape.forget();
                batch.push(Event::Stats(app.samples().await));
            }
        }
        batch.drain(..).for_each(|event| control::encode(&event, &mut bytes));
    }
}

async fn read_commands(
    app: &App,
    mut reader: impl AsyncRead + Unpin,
    mut inbox: Vec<u8>,
    scrapes: &Semaphore,
) -> Result<Infallible, LinkError> {
    loop {
        let mut rest = inbox.as_slice();
        while let Some(frame) = control::next_frame(&mut rest)? {
            match control::decode(frame) {
                Ok(Command::QueryStats) => scrapes.add_permits(1),
                Ok(command) => app.obey(command),
                Err(error) => tracing::debug!(%error, "skipped a command from the API"),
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
