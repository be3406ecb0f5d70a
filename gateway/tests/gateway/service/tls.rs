//! WebSockets over the gateway's own TLS.

use std::{fs, path::Path, sync::Arc, time::Duration};

use futures_util::{SinkExt, StreamExt};
use muster_gateway::TlsConfig;
use muster_shared::{
    Token,
    room::{AuthResult, FromClient, FromGateway},
};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_tungstenite::{client_async, tungstenite::Message};

use super::http::ask;
use crate::fixture::{Rig, TENANT, soon};

/// Writes a new certificate, and returns a client that trusts it alone.
fn issue(dir: &Path) -> TlsConnector {
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    fs::write(dir.join("chain.pem"), identity.cert.pem()).unwrap();
    fs::write(dir.join("key.pem"), identity.signing_key.serialize_pem()).unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(identity.cert.der().clone()).unwrap();
    #[allow(deprecated, reason = "ring is the provider that Muster ships")]
    let builder = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().unwrap();
    Arc::new(builder.with_root_certificates(roots).with_no_client_auth()).into()
}

async fn admits_guest(rig: &Rig, client: &TlsConnector) -> bool {
    let stream = TcpStream::connect(rig.gateway.address()).await.unwrap();
    let Ok(stream) = client.connect("localhost".try_into().unwrap(), stream).await else { return false };
    let url = format!("{}/v1/rooms/{TENANT}", rig.gateway.addresses().websocket);
    let (mut socket, _) = client_async(url, stream).await.unwrap();
    socket.send(Message::Binary(FromClient::Auth(Token::new("")).encode())).await.unwrap();
    socket.next().await.unwrap().unwrap()
        == Message::Binary(FromGateway::AuthResult(AuthResult::Guest).encode())
}

#[tokio::test]
async fn the_certificate_follows_its_files_and_plain_callers_are_told() {
    let mut first = None;
    let rig = Rig::with(|setup| {
        first = Some(issue(&setup.base_dir));
        setup.config.tls = Some(TlsConfig { certificate: "chain.pem".into(), key: "key.pem".into() });
    })
    .await;
    assert!(rig.gateway.addresses().websocket.starts_with("wss://"));
    assert!(soon(admits_guest(&rig, &first.unwrap())).await);
    assert!(ask(&rig, "GET /healthz HTTP/1.1\r\n\r\n").await.1.contains("use wss://"));

    let second = issue(&rig.setup.base_dir);
    soon(async {
        while !admits_guest(&rig, &second).await {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    })
    .await;
}
