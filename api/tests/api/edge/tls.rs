//! Built-in TLS, and certificates that change while the API runs.

use std::fs;

use muster_api::{Api, Setup, TlsConfig};
use rcgen::{CertifiedKey, KeyPair};

use super::socket::{HEALTH, open, rest};
use crate::service::{DEADLINE, Service, until};

type Pair = CertifiedKey<KeyPair>;

/// Writes `NAME.crt`, as a Windows editor would, and `NAME.key`.
fn issue(setup: &Setup, name: &str) -> (Pair, Option<TlsConfig>) {
    let pair = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let config = TlsConfig { certificate: format!("{name}.crt").into(), key: format!("{name}.key").into() };
    let certificate = format!("\u{feff}{}", pair.cert.pem().replace('\n', "\r\n"));
    fs::write(setup.base_dir.join(&config.certificate), certificate).unwrap();
    fs::write(setup.base_dir.join(&config.key), pair.signing_key.serialize_pem()).unwrap();
    (pair, Some(config))
}

/// A setup in a folder of its own, whose API is no longer running.
async fn setup() -> (Setup, tempfile::TempDir) {
    let (mut setup, folder) = (Service::start().await.setup, tempfile::tempdir().unwrap());
    (setup.base_dir, setup.state_dir) = (folder.path().into(), folder.path().into());
    (setup, folder)
}

async fn serves(url: &str, pair: &Pair) -> bool {
    let root = reqwest::Certificate::from_der(pair.cert.der()).unwrap();
    let client =
        reqwest::Client::builder().no_proxy().tls_certs_only([root]).timeout(DEADLINE).build().unwrap();
    let answer = client.get(format!("{url}/openapi.json")).send().await;
    answer.is_ok_and(|answer| answer.status() == 200 && answer.url().scheme() == "https")
}

#[tokio::test]
async fn certificates_follow_their_files_and_reloads_and_a_bad_pair_keeps_the_old() {
    let (mut setup, _folder) = setup().await;
    let first;
    (first, setup.config.tls) = issue(&setup, "public");
    let api = Api::start(setup.clone()).await.unwrap();
    let (public, operator) = (api.public_url(), api.operator_url());
    assert!(serves(&public, &first).await && serves(&operator, &first).await);

    let (second, _) = issue(&setup, "public");
    until(async || serves(&public, &second).await).await;
    assert!(!serves(&operator, &first).await);

    let own;
    (own, setup.config.operator_tls) = issue(&setup, "operator");
    assert!(api.reload(&setup).unwrap().is_empty());
    assert!(serves(&operator, &own).await && serves(&public, &second).await);

    // Files are read in turn, so once the operator's next pair is served, the bad one has been seen.
    fs::write(setup.base_dir.join("public.key"), first.signing_key.serialize_pem()).unwrap();
    for _ in 0..2 {
        let (next, _) = issue(&setup, "operator");
        until(async || serves(&operator, &next).await).await;
    }
    assert_eq!(api.reload(&setup).unwrap_err().key, "api.tls.key");
    assert!(serves(&public, &second).await);
}

#[tokio::test]
async fn a_file_that_cannot_be_used_is_named() {
    let (mut setup, _folder) = setup().await;
    issue(&setup, "a");
    issue(&setup, "b");
    for (certificate, key, setting, cause) in [
        ("none.crt", "a.key", "api.tls.certificate", "none.crt cannot be read"),
        ("a.key", "a.crt", "api.tls.certificate", "a.key holds no whole certificate"),
        ("a.crt", "a.crt", "api.tls.key", "a.crt holds no private key"),
        ("a.crt", "b.key", "api.tls.key", "b.key is not the key of"),
    ] {
        setup.config.tls = Some(TlsConfig { certificate: certificate.into(), key: key.into() });
        let error = setup.validate().unwrap_err();
        assert!(error.key == setting && error.problem.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_tls_port_stays_one_and_says_so() {
    let (mut setup, _folder) = setup().await;
    let pair;
    (pair, setup.config.tls) = issue(&setup, "public");
    (setup.config.operator_plain_http, setup.config.connections.head_seconds) = (true, 2);
    let api = Api::start(setup.clone()).await.unwrap();
    assert!(api.operator_url().starts_with("http://"));
    let unfinished = open(api.public_address(), 1, "\x16\x03").await;
    assert!(rest(open(api.public_address(), 1, HEALTH).await).await.contains("use https://"));
    assert_eq!(rest(unfinished).await, "");

    setup.config.tls = None;
    assert_eq!(api.reload(&setup).unwrap(), ["api.tls"]);
    assert!(serves(&api.public_url(), &pair).await);
}
