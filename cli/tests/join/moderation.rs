//! Bans, revocations and closures end play, and keep it ended.

use muster_load::service::Service;
use muster_sdk::{Decision, Event, HostOptions, JoinOptions, Outcome, Path, RelayPolicy, Subject};
use muster_shared::{
    AttemptId, Role,
    wire::{DataHeader, NoticeBody, RelayHeader, Route},
};
use serde_json::json;

use crate::{
    raw::{self, Bearer, Socket},
    rig::{self, Host, Player},
};

fn relayed_host(client: &muster_sdk::Client) -> Host {
    let mut options = HostOptions::new("relayed");
    options.relay = Some(RelayPolicy::Always);
    Host::once_listed(client.host(options, |_| Decision::Admit).unwrap())
}

fn revoke(service: &Service, subject: Subject) {
    let body = json!({"subject": subject, "seconds": 600});
    raw::send(&service.api, "POST /v1/revocations", &service.key, &body.to_string());
}

#[test]
fn a_ban_ends_a_relayed_match_and_outlasts_a_relisting_until_it_is_lifted() {
    let service = rig::service();
    let (host, (pest, subject)) = (relayed_host(&rig::publisher(&service)), rig::player(&service, "pest"));
    let (player, bystander) = (host.join(&pest).unwrap(), host.join(&rig::guest(&service)).unwrap());
    assert_eq!(player.game.stats(player.host).unwrap().path, Path::Relay);

    host.game.ban(subject);
    assert_eq!(rig::disconnected(&player.game), Outcome::Banned);
    assert_eq!(rig::disconnected(&host.game), Outcome::Banned);
    assert_eq!(host.join(&pest).err(), Some(Outcome::Banned));
    bystander.game.send(bystander.host, b"still here").unwrap();
    assert_eq!(rig::datagram(&host.game).1, b"still here");

    rig::crash(&service, "api", service.pids.api);
    rig::event(&host.game, |event| matches!(event, Event::Delisted(_)).then_some(()));
    let host = Host::once_listed(host.game);
    assert_eq!(host.join(&pest).err(), Some(Outcome::Banned));
    let bans = || raw::get(&service, &format!("/v1/sessions/{}/bans", host.session), &service.key);
    rig::eventually("the API has the ban again", || bans().contains(&subject.to_string()));

    host.game.unban(subject);
    rig::eventually("the player is let in", || host.join(&pest).is_ok());
}

#[test]
fn a_host_on_its_own_socket_bans_too() {
    let (service, socket) = (rig::service(), rig::own_socket());
    let (pest, subject) = rig::player(&service, "pest");
    let (local, options) = (socket.local_addr().unwrap(), HostOptions::new("own"));
    let mut host = rig::publisher(&service).host_shared(local, options, |_| panic!("the game was asked"));
    host.ban(subject);
    rig::until("it is listed", || rig::frame(&socket, &mut host, true));
    let player = pest.join(JoinOptions::session(host.session().unwrap())).unwrap();
    let end =
        rig::until("the join ends", || rig::frame(&socket, &mut host, true).and(None).or(player.try_event()));
    assert!(matches!(&end, Event::Failed(error) if error.outcome() == Outcome::Banned), "{end:?}");
}

#[test]
fn a_revocation_ends_a_relayed_match_and_the_player_stays_out() {
    let service = rig::service();
    let (host, (cheat, subject)) = (relayed_host(&rig::publisher(&service)), rig::player(&service, "cheat"));
    let player = host.join(&cheat).unwrap();
    revoke(&service, subject);
    assert_eq!(rig::disconnected(&player.game), Outcome::Revoked);
    assert_eq!(rig::disconnected(&host.game), Outcome::Revoked);
    assert_eq!(host.join(&cheat).err(), Some(Outcome::Unauthorized));
    let fresh = raw::call(&service, async |api| api.player_token("cheat").await);
    assert_eq!(fresh.unwrap_err().outcome(), Outcome::Revoked);
}

#[test]
fn a_revocation_or_a_moderators_ban_ends_a_direct_match() {
    let service = rig::service();
    let mut options = HostOptions::new("direct");
    options.relay = Some(RelayPolicy::Never);
    let host = Host::once_listed(rig::publisher(&service).host(options, |_| Decision::Admit).unwrap());
    for outcome in [Outcome::Revoked, Outcome::Banned] {
        let (client, subject) = rig::player(&service, outcome.as_str());
        let player = host.join(&client).unwrap();
        if outcome == Outcome::Revoked {
            revoke(&service, subject);
        } else {
            let ban = format!("PUT /v1/sessions/{}/bans/{subject}", host.session);
            raw::send(&service.api, &ban, &service.key, "");
        }
        assert_eq!([rig::disconnected(&player.game), rig::disconnected(&host.game)], [outcome; 2]);
    }
}

#[test]
fn a_host_that_is_revoked_or_closed_stops_and_does_not_list_again() {
    let service = rig::options().set("[[tenant]]", "players_host = true").start().unwrap();
    let (cheat, subject) = rig::player(&service, "cheat");
    let (revoked, closed) = (Host::open(&cheat), Host::open(&rig::publisher(&service)));
    revoke(&service, subject);
    let close = format!("DELETE /v1/ops/sessions/{}", closed.session);
    raw::send(&service.operator, &close, &service.operator_key, "");
    assert_eq!(rig::stopped(&revoked.game), Outcome::Revoked);
    assert_eq!(rig::stopped(&closed.game), Outcome::Closed);
    let guest = rig::guest(&service);
    assert_eq!(rig::listings(&guest), []);
    assert_eq!(Player::join(&guest, JoinOptions::code(&closed.code)).err(), Some(Outcome::NotFound));
}

/// One end of a route, which sends on whatever it is told.
struct End {
    route: Route,
    counter: u32,
}

impl End {
    fn introduced(socket: &Socket, bearer: &Bearer) -> Self {
        let NoticeBody::Introduction(introduction) = bearer.open(&socket.receive()).unwrap().body else {
            panic!("no introduction came");
        };
        Self { route: introduction.binding.unwrap().route.unwrap(), counter: 0 }
    }

    fn reaches(&mut self, from: &mut Socket, to: &mut Socket) -> bool {
        let header =
            DataHeader { link: AttemptId::from_bytes(Default::default()).into(), counter: self.counter }
                .encode();
        let mut datagram = [0; RelayHeader::BYTES + DataHeader::BYTES + 32];
        datagram[RelayHeader::BYTES..][..DataHeader::BYTES].copy_from_slice(&header);
        RelayHeader::write(&mut datagram, self.route.id, &self.route.key, self.counter);
        self.counter += 1;
        from.send(&datagram);
        from.drain();
        to.drain().iter().any(|received| *received == datagram[RelayHeader::BYTES..])
    }
}

#[test]
fn the_relay_stops_forwarding_for_peers_that_ignore_the_notice() {
    for (outcome, refusal) in [(Outcome::Banned, Outcome::Banned), (Outcome::Revoked, Outcome::Unauthorized)]
    {
        let service = rig::with_workers(1).start().unwrap();
        let mut host = raw::Host::relaying(&service, RelayPolicy::Always);
        host.appear();
        let (host_punch, meeting) = host.await_client();
        let (mut socket, mut punch) = (host.stranger(), Bearer::punch(&meeting, Role::Client));
        socket.take_challenge(&mut punch);
        socket.send(&punch.seal());
        let (mut client, mut server) =
            (End::introduced(&socket, &punch), End::introduced(&host.socket, &host_punch));
        let (session, lease) = (host.registration.id, host.registration.lease.clone());
        let mut forwarded =
            || [client.reaches(&mut socket, &mut host.socket), server.reaches(&mut host.socket, &mut socket)];
        assert_eq!(forwarded(), [true, true]);

        let (player, subject) = rig::player(&service, "player");
        match outcome {
            Outcome::Banned => {
                raw::call(&service, async |api| api.ban(session, &lease, subject).await).unwrap()
            }
            _ => revoke(&service, subject),
        }
        rig::eventually("the route is cut", || forwarded() != [true, true]);
        (0..20).for_each(|_| assert_eq!(forwarded(), [false, false]));
        assert_eq!(Player::join(&player, JoinOptions::session(session)).err(), Some(refusal));
    }
}
