//! Joins and rooms through real nginx with TLS, set up from the shipped example.

use std::{
    fs,
    io::{Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    path::PathBuf,
    process::Command,
};

use muster_load::service::{DEADLINE, Player, Process, Service};
use rustls::{
    ClientConfig, ClientConnection, RootCertStore, StreamOwned,
    pki_types::{CertificateDer, pem::PemObject},
};
use serde_json::{Value, json};
use socket2::{Domain, Socket, Type};

use crate::rig::{self, have, replace, run};

/// Where Debian puts it, which is not on every user's path.
const NGINX: &str = "/usr/sbin/nginx";
/// No other test listens here, so a port that was free stays free until nginx has it.
const FRONT: &str = "127.0.44.3";
/// nginx calls the API from another network than its callers', so that a timeline tells the two apart.
const PROXY: &str = "127.9.9.9";
const PROXY_NETWORK: &str = "127.9.9.0/24";
const CALLER_NETWORK: &str = "127.0.0.0/24";

struct Proxied {
    _nginx: Process,
    service: Service,
    url: String,
    certificate: PathBuf,
}

impl Proxied {
    fn start(trusted: &str) -> Option<Self> {
        if !(have(&[NGINX, "-v"]) && have(&["curl", "--version"])) {
            return None;
        }
        let address = TcpListener::bind((FRONT, 0)).unwrap().local_addr().unwrap().to_string();
        let gateway =
            format!("public_url = 'wss://{address}'\nconnections = {{ per_address = 2, exempt = [] }}");
        let options = rig::options().set("[api]", &format!("trusted_proxies = [{trusted:?}]"));
        let service = options.set("[gateway]", &gateway).start().unwrap();
        let dir = service.dir();
        let identity = rcgen::generate_simple_self_signed([FRONT.to_owned()]).unwrap();
        let certificate = dir.join("fullchain.pem");
        fs::write(&certificate, identity.cert.pem()).unwrap();
        fs::write(dir.join("privkey.pem"), identity.signing_key.serialize_pem()).unwrap();

        fs::write(dir.join("nginx.conf"), configuration(&service, &address)).unwrap();
        let mut command = Command::new(NGINX);
        let nginx =
            Process::spawn(command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(dir)).unwrap();
        rig::eventually("nginx listened", || {
            assert!(!nginx.log().contains("[emerg]"), "{}", nginx.log());
            TcpStream::connect(&address).is_ok()
        });
        Some(Self { _nginx: nginx, service, url: format!("https://{address}"), certificate })
    }

    fn play(&self) {
        rig::play_relayed(|args| {
            let mut command = self.service.command(args);
            command.env("MUSTER_API", &self.url).env("MUSTER_CA_FILE", &self.certificate);
            command
        });
    }

    /// A guest at the address `from`, who follows the URL that `up` announced.
    fn guest(&self, from: [u8; 4]) -> anyhow::Result<Player<impl Read + Write + use<>>> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(&self.certificate)?)?;
        #[allow(deprecated, reason = "ring is the provider that Muster ships")]
        let builder = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let config = builder
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
        socket.bind(&SocketAddr::from((from, 0)).into())?;
        socket.set_read_timeout(Some(DEADLINE))?;
        socket.connect(&self.url.trim_start_matches("https://").parse::<SocketAddr>()?.into())?;
        let tls = StreamOwned::new(
            ClientConnection::new(config.into(), FRONT.try_into()?)?,
            TcpStream::from(socket),
        );
        let mut player = Player::over(&self.service.realtime, tls)?;
        player.authenticate("")?;
        player.enter("arena")?;
        Ok(player)
    }

    /// Asks `base` for a match that does not exist, claiming to forward for someone else.
    fn join_with_forged_headers(&self, base: &str) {
        let post = |route: &str, key: &str, body: Value| {
            let mut command = curl(&format!("{base}{route}"), key);
            command.args(["-H", "X-Forwarded-For: 203.0.113.7", "-H", "Forwarded: for=203.0.113.7"]);
            command.args(["-H", "Content-Type: application/json", "--data", &body.to_string()]);
            answer(command.arg("--cacert").arg(&self.certificate))
        };
        let token = post("/v1/tokens", &self.service.key, json!({"user_id": "forger"}));
        let request = json!({"session": "1".repeat(32), "client_key": "2".repeat(64), "version": ""});
        let refusal = post("/v1/joins", token["token"].as_str().unwrap(), request);
        assert_eq!(refusal["code"], "not_found", "{refusal}");
    }

    /// Where each join was requested from, once there are `count`.
    fn sources(&self, count: usize) -> Vec<Value> {
        let mut joins = Vec::new();
        rig::eventually("every join had a timeline", || {
            let url = format!("{}/v1/ops/joins", self.service.operator);
            joins = answer(&mut curl(&url, &self.service.operator_key))["joins"].as_array().unwrap().clone();
            joins.len() == count
        });
        joins.iter().rev().map(|join| join["requested_from"].clone()).collect()
    }
}

/// The example, with only its addresses and paths changed.
fn configuration(service: &Service, address: &str) -> String {
    let dir = service.dir().to_str().unwrap();
    let changes = [
        ("listen 443 ", &*format!("listen {address} ")),
        ("listen [::]:443 ssl;", ""),
        ("127.0.0.1:7350", service.api.trim_start_matches("http://")),
        ("127.0.0.1:7352", &service.gateway.to_string()),
        ("/etc/ssl/muster", dir),
        ("/var/log/nginx", dir),
    ];
    let site =
        changes.iter().fold(rig::read("nginx/muster.conf"), |text, (old, new)| replace(&text, old, new));
    let folders =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path {kind};"));
    format!(
        "daemon off; master_process off; pid nginx.pid; events {{}}\nhttp {{ proxy_bind {PROXY}; {}\n{site}}}",
        folders.join(" ")
    )
}

fn curl(url: &str, key: &str) -> Command {
    let mut command = Command::new("curl");
    command.args(["--disable", "--silent", "--show-error", "--noproxy", "*", "--max-time", "30"]);
    command.args(["--oauth2-bearer", key, url]);
    command
}

fn answer(curl: &mut Command) -> Value {
    serde_json::from_str(&run(curl)).unwrap()
}

#[test]
fn behind_a_trusted_proxy_a_join_works_and_shows_the_callers_network() {
    let Some(proxied) = Proxied::start(PROXY) else { return };
    proxied.play();
    proxied.join_with_forged_headers(&proxied.url);
    proxied.join_with_forged_headers(&proxied.service.api);
    assert_eq!(proxied.sources(3), [CALLER_NETWORK; 3]);
}

#[test]
fn a_room_works_through_the_proxy_and_each_player_has_their_own_address() {
    let Some(proxied) = Proxied::start(PROXY) else { return };
    assert!(proxied.service.realtime.starts_with(&proxied.url.replace("https", "wss")));
    let [mut one, _two, mut three] = [2, 2, 3].map(|host| proxied.guest([127, 0, 0, host]).unwrap());
    one.reach(&mut three).unwrap();
    let refusal = proxied.guest([127, 0, 0, 2]).err().unwrap().to_string();
    assert!(refusal.contains("429"), "{refusal}");

    let mut rooms = curl(&format!("{}/v1/rooms", proxied.url), &proxied.service.key);
    rooms.arg("--cacert").arg(&proxied.certificate);
    rig::eventually("the API listed the room", || answer(&mut rooms).to_string().contains("arena"));
}

#[test]
fn the_header_of_an_unlisted_proxy_changes_nothing() {
    let Some(proxied) = Proxied::start("127.8.8.8") else { return };
    proxied.play();
    proxied.join_with_forged_headers(&proxied.url);
    assert_eq!(proxied.sources(2), [PROXY_NETWORK; 2]);
}
