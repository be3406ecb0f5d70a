//! The lobby, rooms and the bridge under a private CA.

use std::fs;

use muster_load::service::Process;
use muster_sdk::Outcome;

use crate::{
    bridged::Bridged,
    rig::{self, Member},
};

fn another_ca() -> String {
    let key = rcgen::KeyPair::generate().unwrap();
    let mut params = rcgen::CertificateParams::default();
    params.distinguished_name.push(rcgen::DnType::CommonName, "another CA");
    params.self_signed(&key).unwrap().pem()
}

#[test]
fn the_lobby_and_the_room_work_once_the_ca_is_trusted() {
    let (service, ca, _dir) = rig::service_over_tls();
    let join = || rig::trusting(&service, rig::as_guest(&service), &ca).lobby().join(&rig::named("arena"));
    let (first, second) = Member::pair(join(), join());
    first.reaches(&second);
}

#[test]
fn an_unknown_issuer_is_told_with_the_name_of_the_ca_setting() {
    let ((service, _, dir), ca) = (rig::service_over_tls(), another_ca());
    let lobby = rig::trusting(&service, rig::as_guest(&service), &ca).lobby();
    let error = lobby.ticket(&rig::named("arena")).unwrap_err();
    assert_eq!(error.outcome(), Outcome::Unavailable);
    assert!(["UnknownIssuer", "`ca_pem`"].iter().all(|words| error.to_string().contains(words)), "{error}");

    let file = dir.path().join("another.pem");
    fs::write(&file, ca).unwrap();
    let sessions = Process::spawn(service.command(&["sessions"]).env("MUSTER_CA_FILE", file)).unwrap();
    let said = sessions.event("failed").unwrap()["message"].to_string();
    assert!(said.contains("--ca-file (MUSTER_CA_FILE)"), "{said}");
    assert!(!said.contains("MUSTER_API") && !said.contains("ca_pem"), "{said}");
}

#[test]
fn peers_with_no_udp_play_through_the_bridge_over_wss() {
    let (service, ca, _dir) = rig::service_over_tls();
    let clients =
        [rig::as_studio(&service), rig::as_guest(&service)].map(|who| rig::trusting(&service, who, &ca));
    Bridged::pair(&clients[0], &clients[1]).exchange(b"over wss");
}
