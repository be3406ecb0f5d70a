//! Lets a test play the mediators of several nodes as one. An event goes only to the node that granted what it
//! is about, so a grant at the wrong node fails the test.

use std::{collections::HashMap, path::PathBuf};

use futures_util::{Stream, StreamExt, stream};
use muster_shared::{
    AttemptId, SessionId,
    control::{self, Command, Event, Hello, Welcome},
};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    io::{self, AsyncReadExt, AsyncWriteExt},
    net::{
        UnixListener, UnixStream,
        unix::{OwnedReadHalf, OwnedWriteHalf},
    },
};

#[derive(Default)]
struct Homes {
    sessions: HashMap<SessionId, usize>,
    attempts: HashMap<AttemptId, usize>,
}

impl Homes {
    /// Whether a service of one node would send this too.
    fn note(&mut self, node: usize, command: &Command) -> bool {
        match command {
            Command::GrantPresence(grant) => drop(self.sessions.insert(grant.session, node)),
            Command::OpenAttempt(grant) => drop(self.attempts.insert(grant.attempt, node)),
            // Every mediator gets each cut.
            Command::Cut(cut) => {
                return node == *cut.session.and_then(|id| self.sessions.get(&id)).unwrap_or(&0);
            }
            Command::SetStandbys(_) | Command::Evacuate(_) => return false,
            _ => {}
        }
        true
    }

    fn of(&self, event: &Event) -> Option<usize> {
        match event {
            Event::PresenceSeen { session, .. } => self.sessions.get(session).copied(),
            Event::AttemptOpened(attempt)
            | Event::Introduced(attempt)
            | Event::AttemptRefused { attempt, .. }
            | Event::AttemptExpired { attempt, .. } => self.attempts.get(attempt).copied(),
            other => panic!("no node is known to wait for {other:?}"),
        }
    }
}

pub(super) async fn run(nodes: Vec<UnixListener>, mediator: PathBuf) -> Option<()> {
    let (mut from_mediator, mut to_mediator) = UnixStream::connect(mediator).await.unwrap().into_split();
    let (mut commands, mut to_nodes, mut welcome) = (stream::SelectAll::new(), Vec::new(), None::<Welcome>);
    for (node, listener) in nodes.iter().enumerate() {
        let (mut from_node, mut to_node) = listener.accept().await.unwrap().0.into_split();
        let hello: Hello = read_frame(&mut from_node).await.ok()?;
        if welcome.is_none() {
            write_frame(&mut to_mediator, &hello).await.ok()?;
            welcome = read_frame(&mut from_mediator).await.ok();
        }
        write_frame(&mut to_node, welcome.as_ref()?).await.ok()?;
        commands.push(frames::<Command>(from_node).map(move |command| (node, command)));
        to_nodes.push(to_node);
    }
    let (mut events, mut homes) = (frames::<Event>(from_mediator), Homes::default());
    loop {
        tokio::select! {
            // A grant that is on its way must be known before an event about it.
            biased;
            Some((node, command)) = commands.next() => if command == Command::QueryStats {
                write_frame(&mut to_nodes[node], &Event::Stats(Vec::new())).await.ok()?;
            } else if homes.note(node, &command) {
                write_frame(&mut to_mediator, &command).await.ok()?;
            },
            event = events.next() => {
                let event = event?;
                let node = homes.of(&event).expect("the test tells of something that no node granted");
                write_frame(&mut to_nodes[node], &event).await.ok()?;
            }
        }
    }
}

async fn read_frame<T: DeserializeOwned>(from: &mut OwnedReadHalf) -> io::Result<T> {
    let mut body = vec![0; from.read_u32().await? as usize];
    from.read_exact(&mut body).await?;
    Ok(control::decode(&body).unwrap())
}

async fn write_frame(to: &mut OwnedWriteHalf, message: &impl Serialize) -> io::Result<()> {
    let mut frame = Vec::new();
    control::encode(message, &mut frame);
    to.write_all(&frame).await
}

/// Unlike a single read, it loses nothing when it is not awaited to the end.
fn frames<T: DeserializeOwned + Send>(half: OwnedReadHalf) -> impl Stream<Item = T> + Unpin {
    Box::pin(stream::unfold(half, async |mut half| Some((read_frame(&mut half).await.ok()?, half))))
}
