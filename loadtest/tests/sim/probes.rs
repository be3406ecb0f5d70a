//! What traversal sends, and to whom.

use std::{collections::BTreeSet, time::Duration};

use muster_load::sim::{NatKind, Packet, Tenant, World};
use muster_sdk::{Path, RelayPolicy, node::Mode};
use muster_shared::{
    Mapping, Role,
    http::Traversal,
    wire::{Envelope, Kind, Nat, Notice, NoticeBody, Report, Request, Stage},
};
use rand::{SeedableRng, rngs::StdRng};

use crate::duel::{Duel, SECOND, is_between_peers};

/// Half a minute of a pair that tries all it may, and gets nowhere.
fn in_vain(traversal: Traversal, mode: Mode, client: NatKind) -> Duel {
    let tenant = Tenant { relay: RelayPolicy::Fallback, traversal };
    let mut duel = Duel::within(World::new(1, tenant), mode, NatKind::PortRestricted, client);
    duel.world.block(is_between_peers);
    duel.connect(Path::Relay);
    duel.world.run(30 * SECOND);
    duel
}

/// How many ports the host probed, and the most sockets that the client had.
fn effort(duel: &Duel) -> (usize, usize) {
    let at_client = duel.captured(Kind::Signal).filter(|packet| {
        is_between_peers(packet) && duel.world.site_of(packet.to.ip()) == Some(duel.sites[1])
    });
    let ports: BTreeSet<_> = at_client.map(|packet| packet.to.port()).collect();
    (ports.len(), duel.world[duel.players[1]].most_sockets)
}

#[test]
fn probes_go_only_to_the_peers_address_and_are_paced_and_capped() {
    let duel =
        in_vain(Traversal { port_prediction: true, many_sockets: true }, Mode::Managed, NatKind::Sequential);
    let probes: Vec<_> = duel.world.capture().iter().filter(|(_, packet)| is_between_peers(packet)).collect();
    let pairs: BTreeSet<_> = probes.iter().map(|(_, packet)| (packet.from.ip(), packet.to.ip())).collect();
    let [(host, client), back] = Vec::from_iter(pairs).try_into().unwrap();
    assert_eq!(back, (client, host));
    for sender in [host, client] {
        let times: Vec<_> =
            probes.iter().filter(|(_, packet)| packet.from.ip() == sender).map(|(at, _)| *at).collect();
        assert!((500..5000).contains(&times.len()), "{}", times.len());
        assert!(times.windows(100).all(|run| run[99] - run[0] >= Duration::from_millis(16)));
    }
    assert!(probes.iter().all(|(_, packet)| packet.to.port() >= 1024 && packet.bytes.len() < 100));
}

#[test]
fn a_peer_that_keeps_asking_for_rounds_draws_only_so_many_probes() {
    let mut duel = Duel::new(RelayPolicy::Fallback, NatKind::PortRestricted, NatKind::Random);
    duel.world.block(is_between_peers);
    duel.connect(Path::Relay);
    let meeting = duel.world[duel.players[1]].meetings[0].clone();
    let introduced = duel.captured(Kind::Notice).find_map(|packet| {
        let notice = Notice::open(&Envelope::parse(&packet.bytes).ok()?, &meeting.capability.secret).ok()?;
        let NoticeBody::Introduction(introduction) = notice.body else { return None };
        Some((packet.clone(), introduction.binding?.grant))
    });
    let (notice, grant) = introduced.unwrap();
    for round in 1..=12 {
        let nat = Nat { mapping: Mapping::Random, next_port: 0, many_sockets: true };
        let request = Request {
            sequence: 1000 + u32::from(round),
            purpose: Default::default(),
            role: Role::Client,
            tenant: meeting.tenant_id,
            cookie: Default::default(),
            report: Report { round: round * 10, stage: Stage::Opened, nat, ..Report::default() },
        };
        let bytes = request.seal_bind(&grant, &mut StdRng::seed_from_u64(round.into())).to_vec();
        duel.world.inject(Packet { from: notice.to, to: notice.from, ttl: 64, bytes });
        duel.world.run(SECOND * 12 / 5);
    }
    let at_client = |packet: &&Packet| is_between_peers(packet) && packet.to.ip() == notice.to.ip();
    let probes = duel.captured(Kind::Signal).filter(at_client).count();
    assert!((3 * 2048..7 * 2048).contains(&probes), "{probes}");
}

#[test]
fn ports_are_predicted_only_if_the_tenant_allows_it() {
    let with = |port_prediction| {
        effort(&in_vain(
            Traversal { port_prediction, many_sockets: false },
            Mode::Managed,
            NatKind::Sequential,
        ))
    };
    assert_eq!(with(false), (1, 1));
    assert!(matches!(with(true), (17..=64, 1)), "{:?}", with(true));
}

#[test]
fn many_sockets_are_opened_only_if_the_tenant_allows_it_and_the_sdk_owns_the_socket() {
    let with = |many_sockets, mode| {
        effort(&in_vain(Traversal { port_prediction: true, many_sockets }, mode, NatKind::Random))
    };
    assert_eq!(with(false, Mode::Managed), (1, 1));
    assert_eq!(with(true, Mode::SharedSocket), (1, 1));
    assert!(matches!(with(true, Mode::Managed), (1000.., 257)));
}

#[test]
fn extra_sockets_are_closed_after_a_failure() {
    let duel =
        in_vain(Traversal { port_prediction: false, many_sockets: true }, Mode::Managed, NatKind::Random);
    let client = &duel.world[duel.players[1]];
    assert_eq!((client.most_sockets, client.open_sockets()), (257, 1));
}

#[test]
fn only_the_winning_socket_stays_open_and_only_until_the_peer_leaves() {
    let mut duel = Duel::new(RelayPolicy::Fallback, NatKind::Random, NatKind::PortRestricted);
    let [host, client] = duel.players;
    duel.connect(Path::Direct);
    duel.world.run(10 * SECOND);
    assert_eq!(duel.world[host].open_sockets(), 2);
    let now = duel.world.instant();
    duel.world[client].node.close(now);
    duel.world.run(SECOND);
    assert_eq!(duel.world[host].open_sockets(), 1);
}
