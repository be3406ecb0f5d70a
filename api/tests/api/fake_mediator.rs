//! The mediator's end of the control link, played by the test.

use muster_shared::{
    Epoch,
    control::{self, Command, Event, Hello, VERSION, Welcome},
};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        UnixListener, UnixStream,
        unix::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::mpsc,
    time::timeout,
};

use crate::service::DEADLINE;

pub(crate) struct FakeMediator {
    stream: UnixStream,
    pub(crate) epoch: Epoch,
}

impl FakeMediator {
    pub(crate) async fn accept(listener: &UnixListener) -> Self {
        let (stream, _) = timeout(DEADLINE, listener.accept()).await.unwrap().unwrap();
        let mut mediator = Self { stream, epoch: Epoch::random(&mut rand::rng()) };
        assert_eq!(mediator.read::<Hello>().await.max_version, VERSION);
        let (epoch, addresses) = (mediator.epoch, vec!["127.0.0.1:9".parse().unwrap()]);
        mediator
            .write(&Welcome {
                version: VERSION,
                epoch,
                local: Vec::clone(&addresses),
                addresses,
                observers: vec![],
                backend: "mmsg".into(),
            })
            .await;
        mediator
    }

    /// The next command but for the tenants' terms and the standbys, which come with every connection and reload.
    pub(crate) async fn command(&mut self) -> Command {
        loop {
            match self.any_command().await {
                Command::SetTerms { .. } | Command::SetStandbys(_) | Command::Evacuate(false) => {}
                command => return command,
            }
        }
    }

    pub(crate) async fn any_command(&mut self) -> Command {
        self.read().await
    }

    /// From now on each `QueryStats` gets an empty answer, and is not given to the test. A fleet's node sends
    /// them all the time.
    pub(crate) fn answer_scrapes(&mut self) {
        let (outer, inner) = UnixStream::pair().unwrap();
        let (from_api, to_api) = std::mem::replace(&mut self.stream, outer).into_split();
        let (from_test, to_test) = inner.into_split();
        let (events, commands) = (writer(to_api), writer(to_test));
        let (answers, query) = (events.clone(), frame_of(&Command::QueryStats));
        let of_api = each_frame(from_api, move |frame| match frame == query {
            true => drop(answers.send(frame_of(&Event::Stats(Vec::new())))),
            false => drop(commands.send(frame)),
        });
        let of_test = each_frame(from_test, move |frame| drop(events.send(frame)));
        tokio::spawn(async {
            tokio::select! { _ = of_api => (), _ = of_test => () }
        });
    }

    pub(crate) async fn tell(&mut self, event: Event) {
        self.write(&event).await;
    }

    pub(crate) async fn hang_up(&mut self) {
        self.stream.shutdown().await.unwrap();
    }

    async fn read<T: DeserializeOwned>(&mut self) -> T {
        let length = timeout(DEADLINE, self.stream.read_u32()).await.unwrap().unwrap();
        let mut body = vec![0; length as usize];
        self.stream.read_exact(&mut body).await.unwrap();
        control::decode(&body).unwrap()
    }

    async fn write(&mut self, message: &impl Serialize) {
        self.stream.write_all(&frame_of(message)).await.unwrap();
    }
}

fn frame_of(message: &impl Serialize) -> Vec<u8> {
    let mut frame = Vec::new();
    control::encode(message, &mut frame);
    frame
}

async fn each_frame(mut stream: OwnedReadHalf, take: impl Fn(Vec<u8>)) -> std::io::Result<()> {
    loop {
        let length = stream.read_u32().await?;
        let mut frame = length.to_be_bytes().to_vec();
        frame.resize(4 + length as usize, 0);
        stream.read_exact(&mut frame[4..]).await?;
        take(frame);
    }
}

fn writer(mut stream: OwnedWriteHalf) -> mpsc::UnboundedSender<Vec<u8>> {
    let (sender, mut frames) = mpsc::unbounded_channel::<Vec<u8>>();
    tokio::spawn(async move {
        while let Some(frame) = frames.recv().await
            && stream.write_all(&frame).await.is_ok()
        {}
    });
    sender
}
