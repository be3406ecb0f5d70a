//! Misused capabilities introduce nobody, and leave the honest ones working.

use std::{
    thread::sleep,
    time::{Duration, SystemTime},
};

use muster_load::service::Service;
use muster_shared::{
    Role, TenantId, Timestamp,
    http::Meeting,
    wire::{Kind, NoticeBody},
};

use crate::{
    raw::{Bearer, Host, Socket},
    rig,
};

/// An attempt whose host has turned up, and whose client has its cookie and is one datagram from doing so.
struct Scene<'a> {
    host: Host<'a>,
    host_punch: Bearer,
    meeting: Meeting,
    client: Socket,
    punch: Bearer,
}

impl<'a> Scene<'a> {
    fn new(service: &'a Service) -> Self {
        Self::with(Host::listed(service))
    }

    fn with(mut host: Host<'a>) -> Self {
        let (host_punch, meeting) = host.await_client();
        let (client, mut punch) = (host.stranger(), Bearer::punch(&meeting, Role::Client));
        client.take_challenge(&mut punch);
        Self { host, host_punch, meeting, client, punch }
    }

    /// Sends the client's punch with `change` made to it.
    #[track_caller]
    fn assert_ignored(&mut self, change: impl FnOnce(&mut Bearer)) {
        let mut forged = self.punch.clone();
        change(&mut forged);
        self.client.assert_ignored(&forged.seal());
        self.host.socket.assert_silent();
    }

    /// Sends the honest punch, and returns it.
    #[track_caller]
    fn assert_introduced(&mut self) -> Vec<u8> {
        let datagram = self.punch.seal();
        self.client.send(&datagram);
        assert_eq!(self.client.introduction(&self.punch), [self.host.socket.address()]);
        assert_eq!(self.host.socket.introduction(&self.host_punch), [self.client.address()]);
        datagram
    }
}

#[test]
fn a_spent_capability_cannot_be_replayed() {
    let service = rig::service();
    let mut scene = Scene::new(&service);
    let (mut thief, older) = (scene.host.stranger(), scene.punch.seal());
    let spent = scene.assert_introduced();
    thief.assert_ignored(&spent);
    thief.assert_ignored(&scene.punch.clone().seal());
    scene.client.assert_ignored(&older);

    // A repeat from the same endpoint gets the same answer, and is no second introduction.
    scene.client.send(&spent);
    assert_eq!(scene.client.introduction(&scene.punch), [scene.host.socket.address()]);
    scene.host.socket.assert_silent();
    assert_eq!(service.metric("muster_mediator_introductions_total").unwrap(), 1);
}

#[test]
fn a_restarted_mediator_takes_no_spent_capability_and_no_recorded_presence() {
    let service = rig::service();
    let mut scene = Scene::new(&service);
    let (spent, presence) = (scene.assert_introduced(), scene.host.presence.seal());
    rig::crash(&service, "mediator", service.pids.mediator);
    let count = |name| service.metric(&format!("muster_mediator_{name}")).ok();
    rig::eventually("the API has granted the presence again", || {
        count("introductions_total") == Some(0) && count("presences") == Some(1)
    });

    scene.client.assert_ignored(&spent);
    scene.client.assert_ignored(&scene.punch.seal());
    scene.host.socket.assert_ignored(&scene.host_punch.seal());
    scene.host.socket.send(&presence);
    let answer = scene.host.presence.open(&scene.host.socket.receive()).unwrap();
    assert!(matches!(answer.body, NoticeBody::Challenge { .. }), "{answer:?}");
}

#[test]
fn a_capability_stays_spent_when_the_api_restarts() {
    let service = rig::service();
    let mut scene = Scene::new(&service);
    let (mut thief, spent) = (scene.host.stranger(), scene.assert_introduced());
    rig::crash(&service, "api", service.pids.api);
    let introductions = || service.metric("muster_mediator_introductions_total").ok();
    rig::eventually("the API has found the mediator", || introductions() == Some(1));

    thief.assert_ignored(&spent);
    thief.assert_ignored(&scene.punch.seal());
    scene.host.socket.assert_silent();
    assert_eq!(introductions(), Some(1));
}

#[test]
fn an_expired_capability_introduces_nobody() {
    let service = rig::options().set("[api]", "attempt_seconds = 10").start().unwrap();
    let mut scene = Scene::new(&service);
    // The margin covers the mediator's clock, which is read once for each batch.
    let expiry = scene.meeting.expires_at_ms + Duration::from_millis(200);
    sleep(expiry.since(Timestamp::from(SystemTime::now())));
    scene.host.report_presence();
    scene.assert_ignored(|_| {});
    Scene::with(scene.host).assert_introduced();
}

#[test]
fn a_capability_is_good_in_its_own_tenant_only() {
    let service = rig::with_other_tenant();
    let mut scene = Scene::new(&service);
    scene.assert_ignored(|forged| forged.request.tenant = TenantId::of(rig::OTHER_TENANT));
    scene.assert_introduced();
}

#[test]
fn a_capability_is_good_in_its_own_role_only() {
    let service = rig::service();
    let mut scene = Scene::new(&service);
    let (presence, host_punch) = (scene.host.presence.clone(), scene.host_punch.capability.clone());
    scene.assert_ignored(|forged| forged.request.role = Role::Host);
    scene.assert_ignored(|forged| forged.capability = host_punch.clone());
    scene.assert_ignored(|forged| (forged.capability.id, forged.request.role) = (host_punch.id, Role::Host));
    scene.assert_ignored(|forged| (forged.kind, forged.request.role) = (Kind::Presence, Role::Host));
    scene.assert_ignored(|forged| *forged = Bearer { kind: Kind::Punch, ..presence });
    scene.assert_introduced();
}

/// The copy draws one challenge, which is smaller than itself and which only the owner could read.
#[track_caller]
fn assert_only_challenged(thief: &mut Socket, owner: &Bearer) {
    let copy = owner.clone().seal();
    thief.send(&copy);
    let [answer] = &thief.drain()[..] else { panic!("expected one answer") };
    assert!(answer.len() < copy.len());
    assert!(matches!(owner.open(answer).unwrap().body, NoticeBody::Challenge { .. }));
}

#[test]
fn a_punch_copied_to_another_address_introduces_nobody() {
    let service = rig::service();
    let mut scene = Scene::new(&service);
    let mut thief = scene.host.stranger();
    assert_only_challenged(&mut thief, &scene.punch);
    scene.host.socket.assert_silent();
    scene.assert_introduced();
    thief.assert_silent();
}

#[test]
fn a_presence_copied_to_another_address_moves_nothing() {
    let service = rig::service();
    let mut host = Host::listed(&service);
    assert_only_challenged(&mut host.stranger(), &host.presence);
    host.report_presence();
}
