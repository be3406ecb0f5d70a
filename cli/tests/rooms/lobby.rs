//! Finding rooms, and getting seats in them.

use std::fs;

use muster_sdk::{
    ClientOptions, Credential, Outcome, Token,
    rooms::{Label, Lobby, RoomId, RoomOptions, RoomQuery, RoomTerms},
};

use crate::rig::{self, Member};

#[test]
fn a_room_is_created_listed_and_joined_by_its_id_until_it_is_full() {
    let service = rig::service();
    let label = Label { map: "dunes".into(), mode: "ctf".into(), capacity: 2, open: true };
    let lobby = rig::guest(&service);
    let first = Member::of(lobby.join(&RoomOptions::create("arena", label.clone()))).unwrap();
    assert_eq!(first.label, label);
    let _other = Member::of(lobby.join(&rig::named("other"))).unwrap();

    let mut query = RoomQuery::default();
    query.filter.mode = Some("ctf".into());
    let rooms = lobby.list(&query).unwrap().rooms;
    assert_eq!(
        rooms.iter().map(|room| (room.info.id, &*room.info.name)).collect::<Vec<_>>(),
        [(first.room_id, "arena")]
    );

    let join = |room| Member::of(rig::guest(&service).join(&RoomOptions::id(room)));
    let second = join(first.room_id).unwrap();
    assert_eq!(first.met(), second.id);
    assert_eq!(join(first.room_id).err(), Some(Outcome::Full));
    assert_eq!(join(RoomId(7)).err(), Some(Outcome::NotFound));
}

#[test]
fn matching_puts_like_with_like() {
    let service = rig::service();
    let [first, other, second] = ["ctf", "race", "ctf"].map(|mode| {
        let terms = RoomTerms { mode: Some(mode.into()), ..RoomTerms::default() };
        Member::of(rig::guest(&service).join(&RoomOptions::quick(terms))).unwrap()
    });
    assert_eq!(first.room_id, second.room_id);
    assert_ne!(first.room_id, other.room_id);
    assert_eq!(other.label.mode, "race");
}

#[test]
fn a_ticket_works_once_and_a_bad_credential_gets_none() {
    let service = rig::service();
    let lobby = rig::guest(&service);
    let ticket = lobby.ticket(&rig::named("arena")).unwrap();
    let _seated = Member::of(lobby.enter(ticket.clone())).unwrap();
    assert_eq!(Member::of(lobby.enter(ticket)).err(), Some(Outcome::InvalidTicket));

    lobby.set_credential(Credential::Token(Token::new("mp1.forged")));
    assert_eq!(Member::of(lobby.join(&rig::named("arena"))).err(), Some(Outcome::Unauthorized));
}

#[test]
fn the_lobby_and_the_room_work_over_tls_once_the_ca_is_trusted() {
    let dir = tempfile::tempdir().unwrap();
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let (certificate, key) = (dir.path().join("chain.pem"), dir.path().join("key.pem"));
    fs::write(&certificate, identity.cert.pem()).unwrap();
    fs::write(&key, identity.signing_key.serialize_pem()).unwrap();
    let tls = format!("tls = {{ certificate = {certificate:?}, key = {key:?} }}");
    let service = rig::options().set("[api]", &tls).set("[gateway]", &tls).start().unwrap();
    assert!(service.api.starts_with("https:") && service.realtime.starts_with("wss:"));

    let join = |ca_pem| {
        let (mut options, guest) =
            (ClientOptions::default(), Credential::Guest { tenant: service.tenant.clone() });
        options.ca_pem = Some(ca_pem);
        Lobby::with_options(&service.api, guest, &options).unwrap().join(&rig::named("arena"))
    };
    let (first, second) = Member::pair(join(identity.cert.pem()), join(identity.cert.pem()));
    first.reaches(&second);
    let stranger = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    assert_eq!(Member::of(join(stranger.cert.pem())).err(), Some(Outcome::Unavailable));
}
