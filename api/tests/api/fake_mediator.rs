//! The mediator's end of the control link, played by the test.

use muster_shared::{
    Epoch,
    control::{self, Command, Event, Hello, VERSION, Welcome},
};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{UnixListener, UnixStream},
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

    /// The next command but for the tenants' terms, which come with every connection and reload.
    pub(crate) async fn command(&mut self) -> Command {
        loop {
            match self.any_command().await {
                Command::SetTerms { .. } => {}
                command => return command,
            }
        }
    }

    pub(crate) async fn any_command(&mut self) -> Command {
        self.read().await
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
        let mut frame = Vec::new();
        control::encode(message, &mut frame);
        self.stream.write_all(&frame).await.unwrap();
    }
}
