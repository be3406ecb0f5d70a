//! When a listing can be seen, by whom, and what it gives away.

use muster_load::service::Service;
use muster_sdk::{Applicant, Decision, Event, HostOptions, JoinOptions, Outcome, RelayPolicy, Update};

use crate::{
    raw,
    rig::{self, Host, Player},
};

fn renew(service: &Service, host: &raw::Host<'_>) -> Result<(), Outcome> {
    let renewed =
        raw::call(service, async |api| api.renew(host.registration.id, &host.registration.lease).await);
    renewed.map(drop).map_err(|error| error.outcome())
}

#[test]
fn a_listing_shows_only_while_its_presence_is_fresh() {
    let service = rig::options().set("[api]", "presence_seconds = 1").start().unwrap();
    let (mut host, guest) = (raw::Host::registered(&service), rig::guest(&service));
    assert_eq!(rig::listings(&guest), []);
    host.appear();
    for _ in 0..2 {
        rig::eventually("it is shown", || {
            host.report_presence();
            rig::listings(&guest).len() == 1
        });
        rig::eventually("it is hidden", || rig::listings(&guest).is_empty());
        assert_eq!(renew(&service, &host), Ok(()));
        assert_eq!(rig::listings(&guest), []);
        let join = Player::join(&guest, JoinOptions::session(host.registration.id));
        assert_eq!(join.err(), Some(Outcome::HostUnreachable));
    }
}

#[test]
fn a_listing_goes_with_its_lease_though_the_presence_is_fresh() {
    let options = rig::options().set("[api]", "lease_seconds = 3").set("[api]", "presence_seconds = 600");
    let service = options.start().unwrap();
    let (guest, host) = (rig::guest(&service), raw::Host::listed(&service));
    assert_eq!(rig::listings(&guest).len(), 1);
    rig::eventually("it is gone", || rig::listings(&guest).is_empty());
    assert_eq!(renew(&service, &host), Err(Outcome::Unauthorized));
    assert_eq!(
        Player::join(&guest, JoinOptions::session(host.registration.id)).err(),
        Some(Outcome::NotFound)
    );
}

#[test]
fn a_listing_holds_no_address_and_no_secret() {
    let service = rig::service();
    let host = raw::Host::listed(&service);
    let id = host.registration.id;
    let listing = serde_json::json!({
        "id": id, "name": "raw", "version": "", "capacity": 256, "players": 0, "attributes": {},
        "free": 256, "visibility": "public", "region": "default", "revision": 1,
        "created_at_ms": rig::listings(&rig::guest(&service))[0].created_at_ms,
    });
    let get = |path: &str| raw::get(&service, path, &service.key).parse::<serde_json::Value>().unwrap();
    assert_eq!(get("/v1/sessions"), serde_json::json!({"sessions": [listing], "next": null}));
    assert_eq!(get(&format!("/v1/sessions/{id}")), listing);
}

#[test]
fn another_tenant_can_neither_see_nor_join_a_match() {
    let service = rig::with_other_tenant();
    let (host, outsider) =
        (Host::open(&rig::publisher(&service)), rig::guest_of(&service, rig::OTHER_TENANT));
    assert_eq!(rig::listings(&outsider), []);
    assert_eq!(host.join(&outsider).err(), Some(Outcome::NotFound));
    assert_eq!(Player::join(&outsider, JoinOptions::session(host.session)).err(), Some(Outcome::NotFound));

    let insider = rig::guest(&service);
    assert_eq!(rig::listings(&insider)[0].id, host.session);
    host.join(&insider).unwrap().exchange(&host, b"one of us");
}

#[test]
fn a_dropped_host_removes_its_listing_and_tells_its_players() {
    // The lease outlasts the test, so only a removal can end the listing.
    let options = rig::options().set("[api]", "lease_seconds = 600").set("[api]", "presence_seconds = 600");
    let service = options.start().unwrap();
    let (host, guest) = (Host::open(&rig::publisher(&service)), rig::guest(&service));
    let player = host.join(&guest).unwrap();
    assert_eq!(rig::listings(&guest).len(), 1);
    drop(host);
    rig::eventually("it is gone", || rig::listings(&guest).is_empty());
    assert_eq!(rig::disconnected(&player.game), Outcome::Closed);
}

#[test]
fn a_host_that_stops_hearing_the_mediator_is_told_and_told_again_when_it_is_back() {
    let service = rig::options().set("[api]", "presence_seconds = 2").start().unwrap();
    let socket = rig::own_socket();
    let mut options = HostOptions::new("match");
    // With the relay, the host would stay listed through the bridge.
    options.relay = Some(RelayPolicy::Never);
    let admit = |_: &Applicant| Decision::Admit;
    let mut host = rig::publisher(&service).host_shared(socket.local_addr().unwrap(), options, admit);
    let mut next_event =
        |hearing| rig::until("there is an event", || rig::frame(&socket, &mut host, hearing));

    let listed = next_event(true);
    assert!(matches!(listed, Event::Listed { .. }), "{listed:?}");
    assert_eq!(next_event(false), Event::Delisted(Outcome::MediatorUnreachable.into()));
    assert_eq!(next_event(true), listed);
}

#[test]
fn a_refused_change_to_a_listing_has_no_effect_and_holds_back_no_other() {
    let service = rig::service();
    let (host, guest) = (Host::open(&rig::publisher(&service)), rig::guest(&service));
    let (mut bad, mut good) = (Update::default(), Update::default());
    (bad.capacity, good.name) = (Some(0), Some("renamed".into()));
    host.game.update(bad);
    rig::event(&host.game, |event| matches!(event, Event::UpdateRefused(_)).then_some(()));
    host.game.update(good);
    rig::eventually("the name is new", || rig::listings(&guest)[0].name == "renamed");
    assert_eq!(host.join(&guest).map(drop), Ok(()));
}
