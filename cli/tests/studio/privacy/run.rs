//! A run that takes every kind of credential through the service, rightly and wrongly.

use std::{
    collections::BTreeMap,
    fs,
    io::{Read, Write},
    net::{SocketAddr, TcpStream, UdpSocket},
    thread,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::*};
use muster_load::service::{DEADLINE, Options, Player, Process, Service};
use muster_sdk::{
    Client, Credential, Decision, Event, HostOptions, Identity, JoinOptions, Managed, RelayPolicy, SessionId,
    Token,
};
use muster_shared::room::AuthResult;
use ring::hmac;
use serde_json::{Value, json};

use super::secrets::Secrets;
use crate::{receiver::Receiver, tap::Tap};

const JWT_KEY: &str = "the-studio's-key-for-JWTs-which-is-long-enough";
const TICKET: &str = "a-platform's-ticket-14000000ab";
/// Some endpoints take a credential in their URL.
const URL_SECRET: &str = "a-secret-in-a-URL";

/// What a run leaves.
pub(super) struct Run {
    pub(super) secrets: Secrets,
    /// All that must hold none of them, by name.
    pub(super) records: BTreeMap<String, String>,
    /// The players' HTTP, which does hold them.
    pub(super) traffic: String,
}

struct Stage {
    service: Service,
    format: &'static str,
    /// Each in a network of its own: the hosts, a guest, a player with a JWT, and a careless caller.
    taps: [Tap; 4],
    run: Run,
}

impl Run {
    /// `format` is that of the logs.
    pub(super) fn whole(format: &'static str) -> Self {
        // Failures are what gets logged.
        let (webhook, verifier) = (Receiver::answering(500), Receiver::answering(500));
        let mut stage = Stage::new(format, &webhook, &verifier);
        for relay in [RelayPolicy::Never, RelayPolicy::Always] {
            stage.play(relay);
        }
        stage.use_rooms();
        stage.blunder();
        stage.use_commands();
        webhook.event("join.ended");
        stage.finish()
    }
}

impl Stage {
    fn new(format: &'static str, webhook: &Receiver, verifier: &Receiver) -> Self {
        let tenant = format!(
            r#"jwt = {{ issuer = "studio", audience = "game", algorithms = ["HS256"], secret = "jwt" }}
            verifier = {{ url = "{}{URL_SECRET}", secret = "hook", platforms = ["steam"] }}
            webhook = [{{ name = "stats", url = "{}?key={URL_SECRET}", secret = "hook" }}]"#,
            verifier.url, webhook.url
        );
        let service = Options::new(env!("CARGO_BIN_EXE_muster"))
            .workers(1)
            .edit(|text| text.replace("level = \"info\"", "level = \"trace\""))
            .edit(move |text| text.replace("format = \"text\"", &format!("format = '{format}'")))
            // The rotation waits for one lease.
            .set("[api]", "lease_seconds = 6")
            .set("[[tenant]]", &tenant)
            .secret("jwt", JWT_KEY)
            .secret("hook", &format!("whsec_{}", BASE64_STANDARD.encode(rand::random::<[u8; 32]>())))
            .start()
            .unwrap();
        let taps = [1, 2, 3, 4].map(|network| Tap::new(&service.api, [127, 77, network, 99].into()));
        let mut secrets = Secrets::default();
        secrets.add("a ticket", TICKET);
        secrets.add("a URL", URL_SECRET);
        secrets.add_files(&service.dir().join("secrets"));
        Self { service, format, taps, run: Run { secrets, records: BTreeMap::new(), traffic: String::new() } }
    }

    fn jwt(&mut self, user: &str, key: &str) -> String {
        let now = jiff::Timestamp::now().as_second();
        let part = |json: Value| BASE64_URL_SAFE_NO_PAD.encode(json.to_string());
        let claims = json!({"iss": "studio", "aud": "game", "sub": user, "iat": now, "exp": now + 600});
        let signed = format!("{}.{}", part(json!({"alg": "HS256"})), part(claims));
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), signed.as_bytes());
        let tag = BASE64_URL_SAFE_NO_PAD.encode(tag);
        self.run.secrets.add("a JWT", &tag);
        format!("{signed}.{tag}")
    }

    /// A request of the backend's, which must succeed.
    fn backend(&self, request: &str, body: Value) -> Value {
        let (status, answer) = http(&self.taps[0].url, request, &self.service.key, &body.to_string());
        assert_eq!(status / 100, 2, "{request}: {answer}");
        serde_json::from_str(&answer).unwrap_or_default()
    }

    fn host(&self, relay: RelayPolicy) -> (Managed, SessionId) {
        let client =
            Client::new(&self.taps[0].url, Credential::Token(Token::new(&self.service.key))).unwrap();
        let mut options = HostOptions::new("match");
        (options.relay, options.bind) = (Some(relay), Some(SocketAddr::new(self.taps[0].ip, 0)));
        let game = client.host(options, |_| Decision::Admit).unwrap();
        let session = event(&game, |event| match event {
            Event::Listed { session, .. } => Some(session),
            _ => None,
        });
        (game, session)
    }

    /// A guest, a player with a JWT and one with a backend's grant play; one is banned and one revoked.
    fn play(&mut self, relay: RelayPolicy) {
        let (tenant, user) = (self.service.tenant.clone(), format!("ada-{relay:?}"));
        let jwt = Credential::Jwt { tenant: tenant.clone(), jwt: Token::new(self.jwt(&user, JWT_KEY)) };
        let (host, session) = self.host(relay);
        let bo = self.backend("POST /v1/tokens", json!({"user_id": "bo"}));
        let (identity, bo_token) = (Identity::generate(), bo["token"].as_str().unwrap());
        let join =
            json!({"session": session, "user_id": "bo", "client_key": identity.public_key(), "seats": 2});
        let grant = Token::new(self.backend("POST /v1/joins", join.clone())["grant"].as_str().unwrap());

        let _players = [
            (&self.taps[2], Credential::Token(Token::new(bo_token)), JoinOptions::grant(grant, identity)),
            (&self.taps[1], Credential::Guest { tenant }, JoinOptions::session(session)),
            (&self.taps[2], jwt, JoinOptions::session(session)),
        ]
        .map(|(tap, credential, mut options)| {
            options.bind = Some(SocketAddr::new(tap.ip, 0));
            let game = Client::new(&tap.url, credential).unwrap().join(options).unwrap();
            let peer = event(&game, |event| match event {
                Event::Connected { peer, .. } => Some(peer),
                _ => None,
            });
            game.send(peer, b"hello").unwrap();
            event(&host, |event| matches!(event, Event::Datagram { .. }).then_some(()));
            game
        });

        self.backend(
            &format!("PUT /v1/sessions/{session}/bans/{}", bo["subject"].as_str().unwrap()),
            json!({}),
        );
        assert_eq!(http(&self.taps[2].url, "POST /v1/joins", &self.service.key, &join.to_string()).0, 403);
        self.backend("POST /v1/revocations", json!({"user_id": user, "seconds": 60}));
    }

    /// A user plays in a room, loses the connection and comes back; a careless one sends secrets astray.
    fn use_rooms(&mut self) {
        let token =
            self.backend("POST /v1/tokens", json!({"user_id": "di"}))["token"].as_str().unwrap().to_owned();
        let tap = Tap::new(&format!("http://{}", self.service.gateway), self.taps[2].ip);
        let url = format!("{}/v1/rooms/{}", tap.url.replace("http", "ws"), self.service.tenant);
        let admitted = |token: &str| {
            let mut player = Player::connect(&url).unwrap();
            (player.authenticate(token).unwrap() != AuthResult::Failed).then_some(player)
        };
        let reconnect = admitted(&token).unwrap().enter("arena").unwrap();
        let renewed = admitted(reconnect.expose()).unwrap().take_seat().unwrap();
        for secret in
            [reconnect.expose(), &format!("{}x", renewed.expose()), &format!("{token}x"), &self.service.key]
        {
            assert!(admitted(secret).is_none());
            assert!(Player::connect(&format!("{url}/{secret}")).is_err());
            Player::connect(&format!("{url}?token={secret}")).unwrap().socket.send(secret.into()).unwrap();
        }
        for token in [reconnect, renewed] {
            self.run.secrets.add("a reconnect token", token.expose());
        }
    }

    /// Puts secrets where they do not belong, as a careless caller does.
    fn blunder(&mut self) {
        let (wrong_jwt, good_jwt) = (self.jwt("cy", "another key"), self.jwt("cy", JWT_KEY));
        let token = self.backend("POST /v1/tokens", json!({}))["token"].as_str().unwrap().to_owned();
        let Service { key, operator_key, tenant, operator, udp, .. } = &self.service;
        let (tap, client_key) = (&self.taps[3], Identity::generate().public_key());
        let operators = Tap::new(operator, tap.ip);
        let refused = |url: &str, request: &str, credential: &str, body: &str| {
            let (status, answer) = http(url, request, credential, body);
            assert!(status >= 400, "{request} with {body}: {answer}");
        };
        let ticket = json!({"tenant": tenant, "platform": "steam", "ticket": TICKET});
        refused(&tap.url, "POST /v1/tokens", "", &ticket.to_string());
        refused(&tap.url, "POST /v1/tokens", "", &json!({"tenant": tenant, "jwt": wrong_jwt}).to_string());
        let forwarded = format!("{token}x\r\nX-Forwarded-For: {}", self.taps[1].ip);
        refused(&tap.url, "GET /v1/sessions", &forwarded, "");

        for secret in [key, operator_key, &token, &good_jwt] {
            refused(&tap.url, "GET /v1/sessions", &format!("{secret}x"), "");
            refused(&tap.url, &format!("GET /v1/sessions/{secret}"), key, "");
            refused(&tap.url, &format!("GET /v1/sessions?access_token={secret}"), "", "");
            refused(&tap.url, &format!("{secret} / /"), "", "");
            refused(&tap.url, "POST /v1/tokens", "", &json!({"tenant": secret}).to_string());
            refused(&tap.url, "POST /v1/tokens", "", &format!("{{\"jwt\":\"{secret}"));
            let platform = json!({"tenant": tenant, "platform": secret, "ticket": secret});
            refused(&tap.url, "POST /v1/tokens", "", &platform.to_string());
            for field in ["code", "session", "reservation", "seats", secret] {
                let body = json!({"client_key": client_key, field: secret});
                refused(&tap.url, "POST /v1/joins", key, &body.to_string());
            }
            let terms = json!({"client_key": client_key, "match": {"regions": [secret]}, "version": secret});
            refused(&tap.url, "POST /v1/joins", &token, &terms.to_string());
            refused(&operators.url, "GET /metrics", &format!("{secret}x"), "");
            refused(&operators.url, &format!("DELETE /v1/ops/sessions/{secret}"), operator_key, "");
            let revocation = json!({"tenant": secret, "user_id": secret});
            refused(&operators.url, "POST /v1/ops/revocations", operator_key, &revocation.to_string());
            UdpSocket::bind((tap.ip, 0)).unwrap().send_to(secret.as_bytes(), udp).unwrap();
        }

        // A version is the caller's own text, and a mismatch is explained in a timeline.
        let (_host, session) = self.host(RelayPolicy::Never);
        let mismatch = json!({"client_key": client_key, "session": session, "version": "2"});
        refused(&tap.url, "POST /v1/joins", &token, &mismatch.to_string());
    }

    fn spawn(&self, args: &[&str], key: &str) -> Process {
        let mut command = self.service.command(args);
        command.env("MUSTER_API", &self.taps[1].url).env("MUSTER_KEY", key);
        Process::spawn(command.env("MUSTER_LOG", "trace").env("MUSTER_LOG_FORMAT", self.format)).unwrap()
    }

    /// Keeps what a command logs and prints, after `first`, which has been read already.
    fn keep(&mut self, name: &str, first: &Value, mut process: Process) {
        let events = json!([first, process.rest().unwrap()]);
        process.wait().unwrap();
        self.run
            .records
            .entry(format!("muster {name}"))
            .or_default()
            .push_str(&format!("{events}\n{}", process.log()));
    }

    /// The client commands, with a reload and a rotation under a running tunnel.
    fn use_commands(&mut self) {
        let (key, dir) = (self.service.key.clone(), self.service.dir().to_str().unwrap().to_owned());
        let server = UdpSocket::bind("127.0.0.1:0").unwrap();
        let mut host = self.spawn(&["host", "--forward", &server.local_addr().unwrap().to_string()], &key);
        let listed = host.event("listed").unwrap();
        let mut guest = self.spawn(&["join", listed["code"].as_str().unwrap(), "--listen", "0"], &key);
        let connected = guest.event("connected").unwrap();

        for args in [&["reload"][..], &["keys", "rotate"], &["keys", "list"], &["check"]] {
            let mut process = self.spawn(&[args, &["--dir", &dir]].concat(), &key);
            assert!(process.wait().unwrap().success(), "{}", process.log());
            self.keep(args[0], &Value::Null, process);
        }
        for (name, key) in
            [("sessions", &key), ("sessions", &format!("{key}x")), ("doctor", &key), ("trace", &key)]
        {
            let args = if name == "trace" { &[name, "--limit=200"][..] } else { &[name] };
            self.keep(name, &Value::Null, self.spawn(args, key));
        }
        guest.stop().unwrap();
        host.stop().unwrap();
        self.keep("join", &connected, guest);
        self.keep("host", &listed, host);
    }

    fn finish(mut self) -> Run {
        let Run { secrets, records, traffic } = &mut self.run;
        let service = &mut self.service;
        let get = |path: &str| {
            let (status, page) = http(&service.operator, &format!("GET {path}"), &service.operator_key, "");
            assert_eq!(status, 200, "{path}: {page}");
            page
        };
        for path in ["/metrics", "/v1/ops/overview", "/v1/ops/usage", "/v1/ops/sessions"] {
            records.insert(path.into(), get(path));
        }
        for path in ["/v1/ops/joins", "/v1/ops/audit"] {
            let page = get(&format!("{path}?limit=200"));
            assert_eq!(serde_json::from_str::<Value>(&page).unwrap()["next"], Value::Null);
            records.insert(path.into(), page);
        }
        let deadline = Instant::now() + DEADLINE;
        while !service.up.log().contains("webhook") && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(10));
        }
        service.up.stop().unwrap();
        records.insert("the service's log".into(), service.up.log());
        records.insert("the service's events".into(), json!(service.up.rest().unwrap()).to_string());
        for file in fs::read_dir(service.dir().join("state")).unwrap().map(Result::unwrap) {
            records.insert(file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap());
        }

        secrets.add_files(&service.dir().join("secrets"));
        for tap in &self.taps {
            secrets.add_address(tap.ip);
            *traffic += &tap.traffic();
        }
        secrets.add_traffic(traffic);
        self.run
    }
}

/// Skips to the first event that `pick` takes.
#[track_caller]
fn event<T>(game: &Managed, mut pick: impl FnMut(Event) -> Option<T>) -> T {
    let mut seen = Vec::new();
    while let Some(event) = game.wait_event(DEADLINE) {
        seen.push(format!("{event:?}"));
        if let Some(found) = pick(event) {
            return found;
        }
    }
    panic!("the event did not come, only {seen:?}");
}

/// The status and the body of the answer to `request`, a method and a path.
fn http(url: &str, request: &str, credential: &str, body: &str) -> (u16, String) {
    let (host, mut answer) = (url.trim_start_matches("http://"), String::new());
    let mut stream = TcpStream::connect(host).unwrap();
    stream.set_read_timeout(Some(DEADLINE)).unwrap();
    let bearer =
        if credential.is_empty() { String::new() } else { format!("Authorization: Bearer {credential}\r\n") };
    let head = format!("{request} HTTP/1.0\r\nHost: {host}\r\n{bearer}Content-Length: {}", body.len());
    stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
    stream.read_to_string(&mut answer).unwrap();
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    (head.split(' ').nth(1).unwrap().parse().unwrap(), body.to_owned())
}
