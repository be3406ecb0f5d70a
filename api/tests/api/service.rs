//! A running API with two tenants, and the steps that most tests begin with.

use std::{
    net::SocketAddr,
    sync::atomic::{AtomicUsize, Ordering},
    time::{Duration, Instant, SystemTime},
};

use futures_util::future::join_all;
use muster_api::{Api, Config, PublisherKey, Secrets, Setup, TenantConfig, new_publisher_key};
use muster_shared::{
    PeerKey, Secret, Timestamp, Token,
    control::{AttemptGrant, Command, Event},
    http::{JoinGrant, Registration},
};
use reqwest::{RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};
use tokio::net::UnixListener;

use crate::{fake_mediator::FakeMediator, suite::Deployment};

pub(crate) const DEADLINE: Duration = Duration::from_secs(30);
pub(crate) const HOST_KEY: PeerKey = PeerKey::from_bytes([1; 32]);
pub(crate) const CLIENT_KEY: PeerKey = PeerKey::from_bytes([2; 32]);
pub(crate) const OPERATOR_KEY: &str = "the-operator-key";

pub(crate) struct Service {
    pub(crate) api: Api,
    /// The rest of the fleet, if the test runs on one.
    others: Vec<Api>,
    /// As started; edit a copy to reload.
    pub(crate) setup: Setup,
    pub(crate) http: Http,
    pub(crate) mediator: FakeMediator,
    pub(crate) control: UnixListener,
    /// Of `demo/dev`, which has guests but lets no player host.
    pub(crate) key: Token,
    /// Of `other/dev`, which has no guests but lets players host.
    pub(crate) other_key: Token,
    _folder: tempfile::TempDir,
}

impl Service {
    pub(crate) async fn start() -> Self {
        Self::with(|_| ()).await
    }

    pub(crate) async fn with(adjust: impl FnOnce(&mut Config)) -> Self {
        Self::launch(|setup| adjust(&mut setup.config)).await
    }

    /// Adjusts `demo/dev`.
    pub(crate) async fn with_tenant(adjust: impl FnOnce(&mut TenantConfig)) -> Self {
        Self::launch(|setup| adjust(&mut setup.tenants[0])).await
    }

    pub(crate) async fn launch(adjust: impl FnOnce(&mut Setup)) -> Self {
        let any_port = "127.0.0.1:0".parse().unwrap();
        let config =
            Config { listen: any_port, operator_listen: any_port, lease_seconds: 600, ..Config::default() };

        let ((key, hash), (other_key, other_hash)) = (new_publisher_key(), new_publisher_key());
        let tenant = |name: &str, guests: bool, hash| TenantConfig {
            name: name.into(),
            guests,
            players_host: !guests,
            publisher_keys: vec![PublisherKey { name: "backend".into(), sha256: hash, scopes: None }],
            ..TenantConfig::default()
        };
        let tenants = vec![tenant("demo/dev", true, hash), tenant("other/dev", false, other_hash)];

        let [ticket_seed, token_key, subject_key] = [3, 4, 5].map(|byte| Secret::from_bytes([byte; 32]));
        let secrets = Secrets {
            ticket_seeds: ticket_seed.into(),
            token_keys: token_key.into(),
            named: Default::default(),
            subject_key,
            operator_key: Token::new(OPERATOR_KEY),
        };
        let folder = tempfile::tempdir().unwrap();
        let socket = folder.path().join("control.sock");
        let mut setup = Setup {
            config,
            tenants,
            operators: Vec::new(),
            secrets,
            control_socket: socket.clone(),
            gateway_socket: None,
            control_shared: false,
            state_dir: folder.path().into(),
            base_dir: folder.path().into(),
        };
        adjust(&mut setup);
        let control = UnixListener::bind(socket).unwrap();
        let mut others = Deployment::start(&setup).await;
        let mediator = FakeMediator::accept(&control).await;
        let http = Http::in_turn(others.iter().map(Api::public_address).collect(), [127, 0, 0, 1]);
        http.await_readiness(200).await;
        Deployment::await_agreement(&others).await;
        Self {
            api: others.remove(0),
            others,
            setup,
            http,
            mediator,
            control,
            key,
            other_key,
            _folder: folder,
        }
    }

    pub(crate) async fn guest(&self) -> Token {
        let answer = send(self.http.request("POST /v1/tokens").json(&json!({"tenant": "demo/dev"}))).await;
        Token::new(answer.expect(200)["token"].as_str().unwrap())
    }

    pub(crate) async fn register(&mut self, extra: Value) -> Registration {
        let body = merged(json!({"name": "Dust", "host_key": HOST_KEY}), extra);
        let answer = self.http.call("POST /v1/sessions", &self.key, body).await;
        let host: Registration = serde_json::from_value(answer.expect(201)).unwrap();
        let Command::GrantPresence(grant) = self.mediator.command().await else {
            panic!("no presence grant")
        };
        assert_eq!((&grant.capability, grant.expires_at), (&host.presence, host.renewal.lease_expires_at_ms));
        host
    }

    pub(crate) async fn report_presence(&mut self, host: &Registration, fresh_seconds: u64) {
        let fresh_until = Timestamp::from(SystemTime::now()) + Duration::from_secs(fresh_seconds);
        self.mediator
            .tell(Event::PresenceSeen { tenant: host.tenant_id, session: host.id, fresh_until })
            .await;
    }

    /// A session that can be joined.
    pub(crate) async fn listed(&mut self, extra: Value) -> Registration {
        let host = self.register(extra).await;
        self.report_presence(&host, 600).await;
        self.await_visibility(&host, 200).await;
        self.settle().await;
        host
    }

    /// Waits until every node's index has caught up. Each listing's home is among them, and is never behind.
    pub(crate) async fn settle(&self) {
        if self.others.is_empty() {
            return;
        }
        let route = "GET /v1/sessions?limit=200";
        let page = async |node| send(self.http.request_at(node, route).bearer_auth(self.key.expose())).await;
        until(async || {
            let pages = join_all((0..=self.others.len()).map(page)).await;
            pages.iter().all(|page| page.expect(200) == pages[0].expect(200))
        })
        .await;
    }

    pub(crate) async fn await_visibility(&self, host: &Registration, status: u16) {
        let route = format!("GET /v1/sessions/{}", host.id);
        until(async || self.http.bare(&route, &self.key).await.status == status).await;
    }

    /// A join that the mediator opens.
    pub(crate) async fn join(&mut self, credential: &Token, target: Value) -> (JoinGrant, AttemptGrant) {
        let open = async {
            let Command::OpenAttempt(opened) = self.mediator.command().await else { panic!("no attempt") };
            self.mediator.tell(Event::AttemptOpened(opened.attempt)).await;
            opened
        };
        let ask = async { self.http.ask_to_join(credential, target).await.expect(201) };
        let (response, opened) = tokio::join!(ask, open);
        (JoinGrant::decode(response["grant"].as_str().unwrap()).unwrap(), opened)
    }
}

pub(crate) struct Http {
    client: reqwest::Client,
    addresses: Vec<SocketAddr>,
    turn: AtomicUsize,
}

impl Http {
    pub(crate) fn new(address: SocketAddr, source: [u8; 4]) -> Self {
        Self::in_turn(vec![address], source)
    }

    /// Sends each request to the next of `addresses`.
    fn in_turn(addresses: Vec<SocketAddr>, source: [u8; 4]) -> Self {
        // Whichever test comes first installs it.
        #[allow(deprecated, reason = "reqwest needs a provider, though these tests use no TLS")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(DEADLINE);
        let client = client.local_address(std::net::IpAddr::from(source)).build().unwrap();
        Self { client, addresses, turn: AtomicUsize::new(0) }
    }

    /// `route` is a method and a path.
    pub(crate) fn request(&self, route: &str) -> RequestBuilder {
        self.request_at(self.turn.fetch_add(1, Ordering::Relaxed) % self.addresses.len(), route)
    }

    fn request_at(&self, node: usize, route: &str) -> RequestBuilder {
        let (method, path) = route.split_once(' ').unwrap();
        self.client.request(method.parse().unwrap(), format!("http://{}{path}", self.addresses[node]))
    }

    pub(crate) async fn bare(&self, route: &str, credential: &Token) -> Answer {
        send(self.request(route).bearer_auth(credential.expose())).await
    }

    pub(crate) async fn call(&self, route: &str, credential: &Token, body: Value) -> Answer {
        send(self.request(route).bearer_auth(credential.expose()).json(&body)).await
    }

    pub(crate) async fn ask_to_join(&self, credential: &Token, target: Value) -> Answer {
        self.call("POST /v1/joins", credential, merged(json!({"client_key": CLIENT_KEY}), target)).await
    }

    pub(crate) async fn await_readiness(&self, status: u16) {
        for node in 0..self.addresses.len() {
            until(async || send(self.request_at(node, "GET /readyz")).await.status == status).await;
        }
    }
}

pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
}

impl Answer {
    #[track_caller]
    pub(crate) fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        if status == 204 {
            return Value::Null;
        }
        assert_eq!(self.headers["cache-control"], "no-store");
        serde_json::from_str(&self.text).unwrap()
    }

    #[track_caller]
    pub(crate) fn refused(&self, status: u16, code: &str, cause: &str) {
        let problem = self.expect(status);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        assert_eq!((&problem["status"], &problem["code"]), (&json!(status), &json!(code)));
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem} does not name {cause}");
    }
}

pub(crate) async fn send(request: RequestBuilder) -> Answer {
    let response = request.send().await.unwrap();
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    Answer { status, headers, text: response.text().await.unwrap() }
}

pub(crate) async fn until(mut holds: impl AsyncFnMut() -> bool) {
    let start = Instant::now();
    while !holds().await {
        assert!(start.elapsed() < DEADLINE, "the condition never held");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

pub(crate) fn merged(mut object: Value, extra: Value) -> Value {
    object.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    object
}
