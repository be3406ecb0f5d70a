//! The UDP ports' settings, and QUIC's certificate.

use std::{fs, net::UdpSocket, path::Path, time::SystemTime};

use muster_gateway::{Gateway, TlsConfig};
use quinn::TransportConfig;
use rcgen::{CertificateParams, KeyPair};
use ring::digest::{SHA256, digest};

use super::{player::quic_address, quic_client};
use crate::fixture::{Rig, soon};

/// Writes a short-lived pair, which the test's client can then trust by this hash.
fn issue(dir: &Path) -> [u8; 32] {
    let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let mut params = CertificateParams::new(["localhost".into()]).unwrap();
    let (now, hour) = (SystemTime::now(), std::time::Duration::from_secs(3600));
    (params.not_before, params.not_after) = ((now - hour).into(), (now + hour).into());
    let certificate = params.self_signed(&key).unwrap();
    fs::write(dir.join("key.pem"), key.serialize_pem()).unwrap();
    fs::write(dir.join("chain.pem"), certificate.pem()).unwrap();
    digest(&SHA256, certificate.der()).as_ref().try_into().unwrap()
}

async fn presents(rig: &Rig, hash: [u8; 32]) -> bool {
    let tls = quic_client::tls(&[hash], "muster/1");
    soon(quic_client::raw(quic_address(rig), tls, TransportConfig::default())).await.is_ok()
}

#[tokio::test]
async fn the_api_is_told_the_hashes_of_this_certificate_and_the_next() {
    let rig = Rig::start().await;
    let [current, next] = rig.api.welcome.addresses.certificate_hashes[..] else { panic!("not two hashes") };
    assert!(presents(&rig, current).await);
    assert!(!presents(&rig, next).await);
}

#[tokio::test]
async fn the_operators_certificate_is_presented_and_followed_on_reload() {
    let mut first = [0; 32];
    let rig = Rig::with(|setup| {
        first = issue(&setup.base_dir);
        setup.config.tls = Some(TlsConfig { certificate: "chain.pem".into(), key: "key.pem".into() });
    })
    .await;
    assert!(rig.gateway.addresses().certificate_hashes.is_empty());
    assert!(presents(&rig, first).await);
    let second = issue(&rig.setup.base_dir);
    rig.gateway.reload(&rig.setup).unwrap();
    assert!(presents(&rig, second).await);
}

#[tokio::test]
async fn a_port_can_be_off_or_advertised_under_another_name() {
    let rig = Rig::with(|setup| {
        setup.config.quic.enabled = false;
        setup.config.enet.advertise = Some(" play.example.com:9000 ".into());
    })
    .await;
    let addresses = rig.gateway.addresses();
    assert_eq!((addresses.quic, addresses.certificate_hashes), (None, Vec::new()));
    assert_eq!(addresses.enet.as_deref(), Some("play.example.com:9000"));
}

#[tokio::test]
async fn a_bad_address_or_a_taken_port_is_named() {
    let rig = Rig::start().await;
    for text in ["play.example.com", "https://play.example.com:443", "0.0.0.0:7352", "::1:7352", "a:0", ""] {
        let mut setup = rig.setup.clone();
        setup.config.quic.advertise = Some(text.into());
        assert_eq!(setup.validate().unwrap_err().key, "gateway.quic.advertise", "{text}");
    }
    let (mut setup, taken) = (rig.setup.clone(), UdpSocket::bind(quic_client::ANY_PORT).unwrap());
    setup.control_socket.set_file_name("second.sock");
    setup.config.enet.listen = Some(taken.local_addr().unwrap());
    let error = Gateway::start(setup).await.err().unwrap().to_string();
    assert!(error.starts_with("gateway.enet.listen: cannot listen on"), "{error}");
}
