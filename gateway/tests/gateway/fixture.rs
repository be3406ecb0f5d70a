//! A real gateway, a fake API on its control socket, and a player on a WebSocket.

use std::{
    collections::{BTreeMap, VecDeque},
    net::Ipv4Addr,
    path::Path,
    time::Duration,
};

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use muster_gateway::{Config, Gateway, Setup};
use muster_shared::{
    Subject, TenantId, Token,
    control::{self, Hello, Sample},
    gateway::{Command, Event, VERSION, Welcome},
    room::{AuthResult, Envelope, FromClient, FromGateway, Person, RoomId},
};
use ring::digest::{SHA256, digest};
use tempfile::TempDir;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    net::{TcpStream, UnixStream},
    sync::mpsc,
    task::JoinSet,
};
use tokio_tungstenite::{WebSocketStream, client_async, tungstenite::Message};

pub(crate) const TENANT: &str = "demo/dev";
/// Also served, with no guests.
pub(crate) const OTHER_TENANT: &str = "other/dev";

/// Fails the test rather than hang.
pub(crate) async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(30), future).await.expect("nothing happened in time")
}

pub(crate) struct Rig {
    pub(crate) gateway: Gateway,
    pub(crate) api: FakeApi,
    pub(crate) setup: Setup,
    _dir: TempDir,
}

impl Rig {
    pub(crate) async fn start() -> Self {
        Self::with(|_| {}).await
    }

    /// `edit` may write files into the setup's `base_dir`.
    pub(crate) async fn with(edit: impl FnOnce(&mut Setup)) -> Self {
        let dir = TempDir::new().unwrap();
        let mut setup = Setup {
            config: Config { listen: (Ipv4Addr::LOCALHOST, 0).into(), ..Config::default() },
            secrets: BTreeMap::new(),
            control_socket: dir.path().join("gateway.sock"),
            control_group: None,
            base_dir: dir.path().to_owned(),
        };
        edit(&mut setup);
        let gateway = Gateway::start(setup.clone()).await.unwrap();
        Self { gateway, api: FakeApi::connect(&setup.control_socket).await, setup, _dir: dir }
    }

    /// A WebSocket at `path`.
    pub(crate) async fn open(&self, path: &str) -> WebSocketStream<TcpStream> {
        let address = self.gateway.address();
        let stream = TcpStream::connect(address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        soon(client_async(format!("ws://{address}{path}"), stream)).await.unwrap().0
    }

    /// A player of [`TENANT`] who has said nothing yet.
    pub(crate) async fn connect(&self) -> Player {
        Player(self.open(&format!("/v1/rooms/{TENANT}")).await)
    }

    /// The user `name`, admitted, and ready in the room `room`.
    pub(crate) async fn member(&self, name: &str, room: &str) -> (Player, RoomId) {
        let mut player = self.connect().await;
        assert_eq!(player.authenticate(&format!("mp1.{name}")).await, AuthResult::User(name.into()));
        let room = player.enter(room).await;
        (player, room)
    }
}

/// Serves both tenants. It admits `mp1.NAME` as the user NAME, and guests of [`TENANT`].
pub(crate) struct FakeApi {
    pub(crate) welcome: Welcome,
    commands: mpsc::UnboundedSender<Command>,
    events: mpsc::UnboundedReceiver<Event>,
    unread: VecDeque<Event>,
    _tasks: JoinSet<()>,
}

impl FakeApi {
    pub(crate) async fn connect(socket: &Path) -> Self {
        let (mut reader, mut writer) = UnixStream::connect(socket).await.unwrap().into_split();
        writer.write_all(&framed(&Hello { min_version: VERSION, max_version: VERSION })).await.unwrap();
        let welcome = control::decode(&soon(frame(&mut reader)).await.unwrap()).unwrap();
        let ((commands, mut queued), (seen, events)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let (mut tasks, verdicts) = (JoinSet::new(), commands.clone());
        tasks.spawn(async move {
            while let Some(command) = queued.recv().await {
                let _ = writer.write_all(&framed(&command)).await;
            }
        });
        tasks.spawn(async move {
            while let Some(frame) = frame(&mut reader).await {
                match control::decode(&frame).unwrap() {
                    Event::Authenticate { request, tenant, token, .. } => {
                        let _ = verdicts.send(Command::Verdict { request, admitted: judge(tenant, &token) });
                    }
                    event => drop(seen.send(event)),
                }
            }
        });
        let mut api = Self { welcome, commands, events, unread: VecDeque::new(), _tasks: tasks };
        let tenants = vec![TENANT.into(), OTHER_TENANT.into()];
        api.send(Command::Serve { tenants, mediators: Vec::new(), draining: false });
        api.settle().await;
        api
    }

    pub(crate) fn send(&self, command: Command) {
        self.commands.send(command).unwrap();
    }

    /// The first event that `pick` takes. Those before it are dropped.
    pub(crate) async fn event<T>(&mut self, mut pick: impl FnMut(Event) -> Option<T>) -> T {
        loop {
            let event = match self.unread.pop_front() {
                Some(event) => event,
                None => soon(self.events.recv()).await.expect("the link closed"),
            };
            if let Some(picked) = pick(event) {
                return picked;
            }
        }
    }

    /// Returns the metrics, once the gateway has read every command so far. Other events stay to be read.
    pub(crate) async fn settle(&mut self) -> Vec<Sample> {
        self.send(Command::QueryStats);
        loop {
            match soon(self.events.recv()).await.expect("the link closed") {
                Event::Stats(samples) => break samples,
                other => self.unread.push_back(other),
            }
        }
    }

    /// The sum of the series of `muster_gateway_NAME` that have every one of these label values.
    pub(crate) async fn metric(&mut self, name: &str, values: &[&str]) -> u64 {
        let has = |sample: &Sample, wanted: &&str| sample.labels.iter().any(|(_, value)| value == wanted);
        let samples = self.settle().await.into_iter().filter(|sample| {
            sample.name == format!("muster_gateway_{name}") && values.iter().all(|value| has(sample, value))
        });
        samples.map(|sample| sample.value).reduce(|a, b| a + b).expect("no series matches")
    }
}

/// Who the fake API says that the user `name` is.
pub(crate) fn person(name: &str) -> Person {
    let subject = hex::encode(&digest(&SHA256, name.as_bytes()).as_ref()[..16]).parse().unwrap();
    Person { subject, user_id: Some(name.into()) }
}

fn judge(tenant: Option<TenantId>, token: &Token) -> Option<(TenantId, Person)> {
    let usual = TenantId::of(TENANT);
    match token.expose() {
        "" if tenant == Some(usual) => {
            Some((usual, Person { subject: Subject::random(&mut rand::rng()), user_id: None }))
        }
        token => Some((tenant.unwrap_or(usual), person(token.strip_prefix("mp1.")?))),
    }
}

pub(crate) fn framed(message: &impl serde::Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    control::encode(message, &mut bytes);
    bytes
}

/// The body of the next control frame.
pub(crate) async fn frame(reader: &mut (impl AsyncRead + Unpin)) -> Option<Vec<u8>> {
    let mut body = vec![0; reader.read_u32().await.ok()? as usize];
    reader.read_exact(&mut body).await.ok().map(|_| body)
}

pub(crate) struct Player(pub(crate) WebSocketStream<TcpStream>);

impl Player {
    pub(crate) async fn send(&mut self, envelope: FromClient) {
        self.0.send(Message::Binary(envelope.encode())).await.unwrap();
    }

    /// The next envelope, or `None` once the connection has ended.
    pub(crate) async fn next(&mut self) -> Option<FromGateway> {
        let mut message: Bytes = loop {
            match soon(self.0.next()).await?.ok()? {
                Message::Binary(message) => break message,
                Message::Close(_) => return None,
                _ => {}
            }
        };
        let Envelope { kind, body } = Envelope::take(&mut message).unwrap();
        assert!(message.is_empty(), "a message held more than one envelope");
        Some(FromGateway::decode(kind, body).unwrap())
    }

    /// The first envelope that `pick` takes. Those before it are dropped.
    pub(crate) async fn until<T>(&mut self, mut pick: impl FnMut(FromGateway) -> Option<T>) -> T {
        loop {
            if let Some(picked) = pick(self.next().await.expect("the connection ended")) {
                return picked;
            }
        }
    }

    pub(crate) async fn authenticate(&mut self, token: &str) -> AuthResult {
        self.send(FromClient::Auth(Token::new(token))).await;
        match self.next().await {
            Some(FromGateway::AuthResult(result)) => result,
            other => panic!("AUTH was answered by {other:?}"),
        }
    }

    /// Creates or joins the room, and returns once its traffic has started.
    pub(crate) async fn enter(&mut self, name: &str) -> RoomId {
        self.send(FromClient::RoomCreate(name.into())).await;
        let joined =
            |envelope| if let FromGateway::RoomJoined { room, .. } = envelope { Some(room) } else { None };
        let room = self.until(joined).await;
        self.send(FromClient::RoomMapReady(room)).await;
        // An RPC goes through the room, so its answer follows the MAP_READY.
        self.send(FromClient::RpcRequest { id: u64::MAX, method: "sync".into(), payload: Bytes::new() })
            .await;
        self.until(|envelope| {
            matches!(envelope, FromGateway::RpcResponse { id: u64::MAX, .. }).then_some(())
        })
        .await;
        room
    }
}
