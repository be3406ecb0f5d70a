//! Who gets in, and what those who do not are told.

use muster_load::service::Service;
use muster_sdk::{Asked, Decision, Event, HostOptions, Identity, JoinOptions, Outcome, SessionId};
use muster_shared::{Role, wire::NoticeBody};

use crate::{
    raw::{self, Bearer, Socket},
    rig::{self, Host, Player},
};

/// A host that rejects the first applicant to reach `stage`, and admits everyone else.
fn rejecting_once(service: &Service, stage: Asked) -> Host {
    let mut pending = Some(stage);
    Host::new(&rig::publisher(service), HostOptions::new("picky"), move |applicant| {
        pending.take_if(|stage| *stage == applicant.stage).map_or(Decision::Admit, |_| Decision::Reject)
    })
}

#[test]
fn a_rejection_at_either_stage_reaches_the_client() {
    let service = rig::service();
    let guest = rig::guest(&service);
    for stage in [Asked::BeforeIntroduction, Asked::WithTicket] {
        let host = rejecting_once(&service, stage);
        assert_eq!(host.join(&guest).err(), Some(Outcome::HostRejected));
        assert_eq!(rig::joined(&host.game), Err(Outcome::HostRejected));
        host.join(&guest).unwrap().exchange(&host, b"second try");
    }
}

/// Turns up at the mediator for a fresh attempt.
fn arrive(service: &Service, session: SessionId) -> (Socket, Bearer) {
    let mut punch = Bearer::punch(&raw::meeting(service, session), Role::Client);
    let socket = Socket::new(service, punch.clone());
    socket.take_challenge(&mut punch);
    socket.send(&punch.seal());
    (socket, punch)
}

#[test]
fn a_declined_client_learns_no_address() {
    let service = rig::service();
    let host = rejecting_once(&service, Asked::BeforeIntroduction);
    let (mut declined, mut punch) = arrive(&service, host.session);
    let mut received = vec![declined.receive()];
    declined.send(&punch.seal());

    let (admitted, honest) = arrive(&service, host.session);
    assert_eq!(admitted.introduction(&honest), [(service.udp.ip(), host.game.local_address().port()).into()]);

    received.extend(declined.drain());
    for datagram in received {
        assert_eq!(
            punch.open(&datagram).map(|notice| notice.body),
            Some(NoticeBody::Ended(Outcome::HostRejected))
        );
    }
}

#[test]
fn a_backend_asks_for_a_player_and_only_that_player_gets_in() {
    let service = rig::service();
    let (host, guest) = (Host::open(&rig::publisher(&service)), rig::guest(&service));
    let identity = Identity::generate();
    let grant = || raw::grant(&service, host.session, "player-17", identity.public_key());

    let stolen = Player::join(&guest, JoinOptions::grant(grant(), Identity::generate()));
    assert_eq!(stolen.err(), Some(Outcome::InvalidTicket));
    assert_eq!(rig::joined(&host.game), Err(Outcome::InvalidTicket));

    let player = Player::join(&guest, JoinOptions::grant(grant(), identity.clone())).unwrap();
    let seen = rig::event(&host.game, |event| match event {
        Event::Connected { subject, .. } => *subject,
        _ => None,
    });
    assert_eq!(seen, raw::call(&service, async |api| api.player_token("player-17").await).unwrap().subject);
    player.exchange(&host, b"it is me");
}

#[test]
fn another_game_version_is_incompatible() {
    let service = rig::service();
    let mut options = HostOptions::new("patched");
    options.version = "1.2".into();
    let host = Host::new(&rig::publisher(&service), options, |_| Decision::Admit);
    for (version, refusal) in [("1.1", Some(Outcome::Incompatible)), ("1.2", None)] {
        let mut options = JoinOptions::session(host.session);
        options.version = version.into();
        assert_eq!(Player::join(&rig::guest(&service), options).err(), refusal);
    }
}

#[test]
fn a_match_is_full_until_a_player_leaves() {
    let service = rig::service();
    let mut options = HostOptions::new("duel");
    options.capacity = Some(1);
    let (host, guest) =
        (Host::new(&rig::publisher(&service), options, |_| Decision::Admit), rig::guest(&service));
    let shows =
        |players| rig::eventually("the count is listed", || rig::listings(&guest)[0].players == players);

    let first = host.join(&guest).unwrap();
    assert_eq!(host.join(&guest).err(), Some(Outcome::Full));
    shows(1);
    assert_eq!(host.join(&guest).err(), Some(Outcome::Full));
    drop(first);
    shows(0);
    host.join(&guest).unwrap().exchange(&host, b"my turn");
}
