//! Whole joins on each driver and address family, through every worker.

use std::{
    collections::HashSet,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, UdpSocket},
};

use crate::rig::{self, Host};

const WORKERS: usize = 3;

fn lacks(what: &str) {
    assert!(std::env::var_os("CI").is_none(), "this machine has no {what}");
    eprintln!("SKIPPED: this machine has no {what}");
}

fn players_meet_through_every_worker(backend: &str, ip: IpAddr) {
    if UdpSocket::bind((ip, 0)).is_err() {
        return lacks(&format!("address {ip}"));
    }
    if backend == "io_uring" && rig::service().backend != backend {
        return lacks(backend);
    }
    let service = rig::with_workers(WORKERS).backend(backend).ip(ip).start().unwrap();
    assert_eq!(service.backend, backend);
    let metric = |name: &str| service.metric(&format!("muster_mediator_{name}")).unwrap();
    let idle = |name: &str| (0..WORKERS).any(|worker| metric(&format!("{name}{{worker=\"{worker}\"}}")) == 0);

    let (studio, mut hosts) = (rig::publisher(&service), Vec::new());
    while hosts.len() < 6 || idle("presences") {
        assert!(hosts.len() < 100, "a worker is given no sessions");
        hosts.push(Host::open(&studio));
    }
    for host in &hosts {
        let guest = rig::guest(&service);
        let players = [(); 2].map(|()| host.join(&guest).unwrap());
        let mut sources = HashSet::new();
        for (player, length) in players.iter().zip([1, 2048]) {
            let source = player.exchange(host, &vec![7; length]);
            assert_eq!(source, (ip, player.game.local_address().port()).into());
            assert!(sources.insert(source));
        }
    }
    assert!(!idle("datagrams_sent_total"));
    assert_eq!(metric("introductions_total"), 2 * hosts.len() as u64);
    assert_eq!(metric("hand_overs_total"), 0, "the kernel steers each datagram to its shard's worker");
}

#[test]
fn io_uring_over_ipv4() {
    players_meet_through_every_worker("io_uring", Ipv4Addr::LOCALHOST.into());
}

#[test]
fn io_uring_over_ipv6() {
    players_meet_through_every_worker("io_uring", Ipv6Addr::LOCALHOST.into());
}

#[test]
fn mmsg_over_ipv4() {
    players_meet_through_every_worker("mmsg", Ipv4Addr::LOCALHOST.into());
}

#[test]
fn mmsg_over_ipv6() {
    players_meet_through_every_worker("mmsg", Ipv6Addr::LOCALHOST.into());
}
