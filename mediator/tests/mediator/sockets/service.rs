//! A running mediator, the API's end of its control link, and peers on real sockets.

use std::{
    io::{Read, Write},
    net::{SocketAddr, UdpSocket},
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use muster_mediator::{Config, Mediator};
use muster_shared::{
    Timestamp,
    control::{self, Command, Event, Hello, PresenceGrant, RelayTerms, VERSION, Welcome},
    wire::NoticeBody,
};
use rand::{SeedableRng, rngs::StdRng};
use serde::{Serialize, de::DeserializeOwned};
use tempfile::TempDir;

use crate::grants::{self, GRANT_KEY, Holder};

pub(super) const PATIENCE: Duration = Duration::from_secs(20);

#[expect(clippy::disallowed_methods, reason = "the daemon runs on the real clock")]
pub(super) fn now() -> Timestamp {
    SystemTime::now().into()
}

pub(super) struct Api(pub(super) UnixStream);

impl Api {
    pub(super) fn dial(path: &Path) -> Self {
        let stream = UnixStream::connect(path).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_write_timeout(Some(PATIENCE)).unwrap();
        Self(stream)
    }

    pub(super) fn connect(path: &Path) -> (Self, Welcome) {
        let mut api = Self::dial(path);
        api.send(&Hello { min_version: VERSION, max_version: VERSION + 1 });
        let welcome = api.read();
        (api, welcome)
    }

    pub(super) fn send(&mut self, message: &impl Serialize) {
        let mut frame = Vec::new();
        control::encode(message, &mut frame);
        self.0.write_all(&frame).unwrap();
    }

    pub(super) fn read<T: DeserializeOwned>(&mut self) -> T {
        let mut length = [0; 4];
        self.0.read_exact(&mut length).unwrap();
        let mut body = vec![0; u32::from_be_bytes(length) as usize];
        self.0.read_exact(&mut body).unwrap();
        control::decode(&body).unwrap()
    }

    pub(super) fn await_event(&mut self, wanted: &Event) {
        while self.read::<Event>() != *wanted {}
    }

    /// The values of a metric, or of those with one label value. All earlier commands have been applied.
    pub(super) fn metric(&mut self, name: &str, label: Option<&str>) -> Vec<u64> {
        self.send(&Command::QueryStats);
        loop {
            let Event::Stats(mut samples) = self.read() else { continue };
            samples.retain(|sample| sample.name.strip_prefix("muster_mediator_") == Some(name));
            samples.retain(|sample| label.is_none_or(|label| sample.labels[0].1 == label));
            return samples.iter().map(|sample| sample.value).collect();
        }
    }

    pub(super) fn await_close(&mut self) {
        self.0.read_to_end(&mut Vec::new()).unwrap();
    }
}

/// Its socket is connected, so it hears only what leaves from the address that it sends to.
pub(super) struct Peer {
    pub(super) socket: UdpSocket,
    pub(super) holder: Holder,
}

impl Peer {
    pub(super) fn new(holder: Holder, mediator: SocketAddr) -> Self {
        let socket = UdpSocket::bind(if mediator.is_ipv4() { "127.0.0.1:0" } else { "[::1]:0" }).unwrap();
        socket.connect(mediator).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        Self { socket, holder }
    }

    pub(super) fn address(&self) -> SocketAddr {
        self.socket.local_addr().unwrap()
    }

    pub(super) fn send(&mut self) {
        self.socket.send(&self.holder.seal()).unwrap();
    }

    pub(super) fn hear(&self) -> muster_shared::wire::Notice {
        let mut buffer = [0; 2048];
        let length = self.socket.recv(&mut buffer).unwrap();
        self.holder.open(&buffer[..length]).unwrap()
    }

    pub(super) fn prove(&mut self) {
        self.send();
        self.holder.take_cookie(&self.hear().body);
        self.send();
    }

    pub(super) fn assert_present(&self) {
        assert_eq!(self.hear().body, NoticeBody::Present { observed: self.address() });
    }
}

pub(super) struct Service {
    pub(super) mediator: Mediator,
    pub(super) api: Api,
    pub(super) welcome: Welcome,
    pub(super) path: PathBuf,
    pub(super) rng: StdRng,
    _folder: TempDir,
}

impl Service {
    pub(super) fn start(config: &Config) -> Self {
        eprintln!("on {} with {:?} workers", config.backend, config.workers);
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("control.sock");
        let mediator = Mediator::start(config, &GRANT_KEY.into(), &path).unwrap();
        let (api, welcome) = Api::connect(&path);
        Self { mediator, api, welcome, path, rng: StdRng::seed_from_u64(4), _folder: folder }
    }

    pub(super) fn address(&self) -> SocketAddr {
        self.mediator.addresses()[0]
    }

    pub(super) fn grant_presence(&mut self, shard: u8) -> PresenceGrant {
        let life = Duration::from_secs(600);
        let grant = grants::presence(shard, now() + life, life, &mut self.rng);
        self.api.send(&Command::GrantPresence(grant.clone()));
        self.api.metric("presences", None);
        grant
    }

    pub(super) fn present_host(&mut self, shard: u8) -> (PresenceGrant, Peer) {
        let grant = self.grant_presence(shard);
        let mut host = Peer::new(Holder::of_presence(&grant), self.address());
        host.prove();
        host.assert_present();
        (grant, host)
    }

    /// Opens an attempt for a host and a client that send to these addresses.
    pub(super) fn open_attempt(&mut self, presence: &PresenceGrant, via: [SocketAddr; 2]) -> [Peer; 2] {
        self.open_attempt_on(RelayTerms::default(), presence, via)
    }

    pub(super) fn open_attempt_on(
        &mut self,
        relay: RelayTerms,
        presence: &PresenceGrant,
        via: [SocketAddr; 2],
    ) -> [Peer; 2] {
        let mut grant = grants::attempt(presence, self.welcome.epoch, now() + PATIENCE, &mut self.rng);
        grant.relay = relay;
        self.api.send(&Command::OpenAttempt(grant.clone()));
        self.api.await_event(&Event::AttemptOpened(grant.attempt));
        let [host, client] = Holder::of_attempt(&grant);
        [Peer::new(host, via[0]), Peer::new(client, via[1])]
    }

    pub(super) fn join(&mut self, shard: u8, via: [SocketAddr; 2]) {
        let (presence, _) = self.present_host(shard);
        assert_meet(&mut self.open_attempt(&presence, via));
    }

    /// Polls until the values of a metric add up to `wanted`.
    pub(super) fn await_total(&mut self, name: &str, label: Option<&str>, wanted: u64) {
        let deadline = now() + PATIENCE;
        while self.api.metric(name, label).iter().sum::<u64>() != wanted {
            assert!(now() < deadline, "{name} is {:?}, not {wanted}", self.api.metric(name, label));
        }
    }
}

pub(super) fn assert_meet(peers: &mut [Peer; 2]) {
    peers.iter_mut().for_each(Peer::prove);
    for (peer, other) in peers.iter().zip(peers.iter().rev()) {
        let NoticeBody::Introduction(introduction) = peer.hear().body else { panic!("no introduction") };
        assert_eq!(introduction.peer.endpoints[..], [other.address()]);
    }
}
