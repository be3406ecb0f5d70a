//! APIs with no mediator, whose fleets the tests use directly.

use std::{
    collections::BTreeMap,
    io,
    ops::Deref,
    sync::{Arc, Once},
    time::{Duration, Instant},
};

use muster_load::service::Store;
use muster_shared::{Secret, Token};
use parking_lot::Mutex;
use tempfile::TempDir;

use crate::{
    Api, Config, FleetConfig, Secrets, Setup, TenantConfig,
    app::App,
    fleet::{Fleet, NodeId},
};

pub(crate) const DEADLINE: Duration = Duration::from_secs(30);

/// Every test's errors. A subscriber for one thread would miss the runtime's others.
static LOG: Mutex<Vec<u8>> = Mutex::new(Vec::new());

pub(crate) struct Member {
    pub(super) api: Api,
    pub(crate) app: Arc<App>,
    pub(super) setup: Setup,
    _folder: TempDir,
}

impl Member {
    /// Its timeout outlasts any pause of a loaded machine.
    pub(crate) async fn start(store: &Store, name: &str, adjust: impl FnOnce(&mut Setup)) -> Self {
        static LOGGING: Once = Once::new();
        LOGGING.call_once(|| {
            tracing_subscriber::fmt()
                .with_max_level(tracing::Level::ERROR)
                .with_ansi(false)
                .with_writer(|| Log)
                .init();
        });
        let folder = tempfile::tempdir().unwrap();
        let (store_url, node) = (store.url(), Some(name.into()));
        let fleet = FleetConfig { store: store_url, node, node_timeout_ms: 20_000, ..FleetConfig::default() };
        let any_port = "127.0.0.1:0".parse().unwrap();
        let mut setup = Setup {
            config: Config {
                listen: any_port,
                operator_listen: any_port,
                fleet: Some(fleet),
                ..Config::default()
            },
            tenants: vec![TenantConfig { name: "demo/dev".into(), ..TenantConfig::default() }],
            operators: Vec::new(),
            secrets: Secrets {
                ticket_seeds: key(3).into(),
                token_keys: key(4).into(),
                subject_key: key(5),
                operator_key: Token::new("the-operator-key"),
                named: BTreeMap::new(),
            },
            control_socket: folder.path().join("control.sock"),
            control_shared: false,
            gateway_socket: None,
            state_dir: folder.path().into(),
            base_dir: folder.path().into(),
        };
        adjust(&mut setup);
        let api = Api::start(setup.clone()).await.unwrap();
        Self { app: api.app(), api, setup, _folder: folder }
    }

    /// Two nodes that know each other.
    pub(crate) async fn pair(store: &Store, adjust: impl Fn(&mut Setup)) -> [Self; 2] {
        let pair = [Self::start(store, "a", &adjust).await, Self::start(store, "b", &adjust).await];
        agree(&pair).await;
        pair
    }

    pub(super) fn knows(&self, node: NodeId) -> bool {
        self.nodes().borrow().iter().any(|known| known.id == node)
    }

    /// As if a heartbeat had come too late.
    pub(crate) async fn lapse(&self) {
        let before = self.lapses();
        let try_again = || {
            self.members.resign();
            false
        };
        until(|| self.lapses() > before || try_again()).await;
    }

    pub(super) fn resyncs(&self) -> u64 {
        *self.generation().borrow()
    }

    pub(super) fn count(&self, metric: &str, label: &str) -> u64 {
        let mut samples = self.samples().into_iter().filter(|sample| sample.name.ends_with(metric));
        samples.find(|sample| sample.labels[0].1 == label).unwrap().value
    }
}

impl Deref for Member {
    type Target = Fleet;

    fn deref(&self) -> &Fleet {
        self.app.fleet.as_ref().unwrap()
    }
}

pub(crate) fn table(setup: &mut Setup) -> &mut FleetConfig {
    setup.config.fleet.as_mut().unwrap()
}

pub(super) fn key(byte: u8) -> Secret {
    Secret::from_bytes([byte; 32])
}

pub(super) async fn agree(members: &[Member]) {
    let is_ready = |one: &Member| one.check().is_ok() && members.iter().all(|other| one.knows(other.me()));
    until(|| members.iter().all(is_ready)).await;
}

/// Waits until each notices `upset`, and is back in the fleet.
pub(super) async fn notice(members: &[Member], upset: impl FnOnce()) {
    let before: Vec<_> = members.iter().map(Member::resyncs).collect();
    upset();
    until(|| members.iter().zip(&before).all(|(member, &before)| member.resyncs() > before)).await;
    agree(members).await;
}

pub(crate) async fn until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < DEADLINE, "the condition never held; the log: {}", log());
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

pub(super) async fn await_log(words: &[&str]) {
    until(|| log().lines().any(|line| words.iter().all(|word| line.contains(word)))).await;
}

pub(super) fn log() -> String {
    String::from_utf8_lossy(&LOG.lock()).into_owned()
}

struct Log;

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        LOG.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
