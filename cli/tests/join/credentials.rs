//! Signing in with a studio's JWT or a platform's ticket, and trusting a private CA.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    thread,
    time::{SystemTime, UNIX_EPOCH},
};

use base64::{Engine, prelude::*};
use muster_load::service::{Process, Service};
use muster_sdk::{Browse, Client, ClientOptions, Credential, Event, Outcome, Subject, Token};
use ring::hmac;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    proxy::Proxy,
    rig::{self, Host},
};

const SECRET: &str = "a secret of the studio's, and long enough for HS256";

fn with_jwts() -> Service {
    let jwt =
        r#"jwt = { issuer = "studio", audience = "muster", algorithms = ["HS256"], secret = "jwt-key" }"#;
    rig::options().set("[[tenant]]", jwt).secret("jwt-key", SECRET).start().unwrap()
}

fn jwt(service: &Service, user: &str, secret: &str, seconds: u64) -> Credential {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let part = |json: Value| BASE64_URL_SAFE_NO_PAD.encode(json.to_string());
    let claims = json!({"iss": "studio", "aud": "muster", "sub": user, "iat": now, "exp": now + seconds});
    let signed = format!("{}.{}", part(json!({"alg": "HS256"})), part(claims));
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), signed.as_bytes());
    let jwt = Token::new(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(tag)));
    Credential::Jwt { tenant: service.tenant.clone(), jwt }
}

fn seen_as(host: &Host, client: &Client) -> Subject {
    let _player = host.join(client).unwrap();
    rig::event(&host.game, |event| match event {
        Event::Connected { subject, .. } => *subject,
        _ => None,
    })
}

#[test]
fn a_jwt_is_exchanged_once_and_can_be_replaced() {
    let service = with_jwts();
    let (host, proxy) = (Host::open(&rig::publisher(&service)), Proxy::before(&service));
    let client = Client::new(&proxy.url, jwt(&service, "ada", SECRET, 600)).unwrap();
    for _ in 0..2 {
        assert_eq!(seen_as(&host, &client), rig::player(&service, "ada").1);
    }
    assert_eq!(proxy.seen("POST /v1/tokens").len(), 1);

    client.set_credential(jwt(&service, "bo", "another secret", 600));
    assert_eq!(host.join(&client).err(), Some(Outcome::Unauthorized));
    client.set_credential(jwt(&service, "bo", SECRET, 600));
    assert_eq!(seen_as(&host, &client), rig::player(&service, "bo").1);
}

#[test]
fn a_token_is_not_used_past_its_jwt() {
    let service = with_jwts();
    let client = Client::new(&service.api, jwt(&service, "ada", SECRET, 4)).unwrap();
    assert_eq!(rig::listings(&client), []);
    let refusal = rig::until("the JWT has expired", || client.browse(&Browse::default()).err());
    assert_eq!(refusal.outcome(), Outcome::Unauthorized);
    client.set_credential(jwt(&service, "ada", SECRET, 600));
    assert_eq!(rig::listings(&client), []);
}

/// A verifier that vouches for one ticket, and is then gone.
fn verifier() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    thread::spawn(move || {
        let (mut api, body) = (listener.accept().unwrap().0, r#"{"user_id":"ada"}"#);
        let mut parts = BufReader::new(api.try_clone().unwrap()).split(b'"').map_while(Result::ok);
        assert!(parts.any(|text| text == b"good-once"));
        write!(api, "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
            .unwrap();
        parts.for_each(drop);
    });
    url
}

#[test]
fn a_platform_ticket_is_shown_only_once() {
    let table = format!(r#"verifier = {{ url = "{}", secret = "hook", platforms = ["steam"] }}"#, verifier());
    let key = format!("whsec_{}", BASE64_STANDARD.encode([7; 32]));
    let service = rig::options().set("[[tenant]]", &table).secret("hook", &key).start().unwrap();
    let (tenant, ticket) = (service.tenant.clone(), Token::new("good-once"));
    let credential = Credential::Platform { tenant, platform: "steam".into(), ticket };
    let (host, client) =
        (Host::open(&rig::publisher(&service)), Client::new(&service.api, credential).unwrap());
    for _ in 0..2 {
        assert_eq!(seen_as(&host, &client), rig::player(&service, "ada").1);
    }
}

#[test]
fn a_private_ca_is_trusted_only_when_it_is_given() {
    let certificate = || rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let (own, dir) = (certificate(), TempDir::new().unwrap());
    let (ca_file, key_file) = (dir.path().join("ca.pem"), dir.path().join("key.pem"));
    fs::write(&ca_file, own.cert.pem()).unwrap();
    fs::write(&key_file, own.signing_key.serialize_pem()).unwrap();
    let tls = format!("tls = {{ certificate = {ca_file:?}, key = {key_file:?} }}");
    let service = rig::options().set("[api]", &tls).start().unwrap();
    let trusting = |pem: String| {
        let mut options = ClientOptions::default();
        options.ca_pem = Some(pem);
        Client::with_options(&service.api, rig::key(&service), &options)
    };

    let client = trusting(format!("\u{feff}{}", own.cert.pem().replace('\n', "\r\n"))).unwrap();
    let host = Host::open(&client);
    host.join(&client).unwrap().exchange(&host, b"over TLS");
    let refusal = trusting(certificate().cert.pem()).unwrap().health().unwrap_err();
    assert!(refusal.to_string().contains("CA is trusted"), "{refusal}");
    assert_eq!(trusting("no PEM".into()).unwrap_err().outcome(), Outcome::InvalidRequest);

    let sessions = Process::spawn(service.command(&["sessions"]).env("MUSTER_CA_FILE", &ca_file)).unwrap();
    assert_eq!(sessions.event("session").unwrap()["name"], "match");
}
