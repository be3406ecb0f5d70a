//! The lobby, rooms and the bridge under a private CA.

use std::{fs, net::UdpSocket};

use muster_load::service::Process;
use muster_sdk::{Decision, Event, HostOptions, JoinOptions, Origin, Outcome, Path, SharedSocket};

use crate::rig::{self, Member};

fn another_ca() -> String {
    let key = rcgen::KeyPair::generate().unwrap();
    let mut params = rcgen::CertificateParams::default();
    params.distinguished_name.push(rcgen::DnType::CommonName, "another CA");
    params.self_signed(&key).unwrap().pem()
}

/// One frame of a game whose UDP is all lost.
fn frame(game: &mut SharedSocket) -> Option<Event> {
    while game.poll_transmit().is_some() {}
    let event = game.poll_event();
    assert!(!matches!(event, Some(Event::Failed(_) | Event::JoinFailed { .. })), "{event:?}");
    event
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
    let sockets = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
    let [at_host, at_guest] = sockets.each_ref().map(|socket| socket.local_addr().unwrap());
    let studio = rig::trusting(&service, rig::as_studio(&service), &ca);
    let mut host = studio.host_shared(at_host, HostOptions::new("match"), |_| Decision::Admit);
    let code = rig::until("the match is listed", || match frame(&mut host)? {
        Event::Listed { code, .. } => Some(code),
        _ => None,
    });

    let client = rig::trusting(&service, rig::as_guest(&service), &ca);
    let mut guest = client.join_shared(at_guest, JoinOptions::code(code));
    let (peer, path) = rig::until("the guest is admitted", || {
        if let Some(Event::Datagram { peer, bytes }) = frame(&mut host) {
            host.redeem(Origin::Peer(peer), &bytes).unwrap();
        }
        match frame(&mut guest)? {
            Event::ShowTicket { peer, ticket, .. } => guest.send(peer, &ticket).unwrap(),
            Event::Connected { peer, path, .. } => return Some((peer, path)),
            _ => {}
        }
        None
    });
    assert_eq!(path, Path::WebSocket);
    rig::eventually("the host hears the guest", || {
        guest.send(peer, b"over wss").unwrap();
        frame(&mut guest);
        matches!(frame(&mut host), Some(Event::Datagram { bytes, .. }) if bytes == b"over wss")
    });
}
