//! The relay and the observers on real sockets.

use std::{
    net::{SocketAddr, UdpSocket},
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
};

use muster_shared::{
    RelayPolicy,
    control::RelayTerms,
    wire::{NoticeBody, Purpose, RelayHeader},
};
use nix::sys::socket::{setsockopt, sockopt::UdpGsoSegment};

use super::{
    service::{PATIENCE, Peer, now},
    *,
};
use crate::grants::Player;

/// Under `always` the mediator pushes no news, so a peer hears only answers and relayed datagrams.
pub(super) const RELAYED: RelayTerms =
    RelayTerms { policy: RelayPolicy::Always, route_bytes_per_s: 0, tenant_bytes_per_s: 0 };

pub(super) struct End {
    pub(super) socket: UdpSocket,
    pub(super) player: Player,
}

impl End {
    pub(super) fn meet(mut peers: [Peer; 2]) -> [Self; 2] {
        peers.iter_mut().for_each(Peer::prove);
        peers.map(|peer| Self {
            player: Player::introduced(&peer.holder, peer.hear().body),
            socket: peer.socket,
        })
    }

    /// Binds from a new socket.
    pub(super) fn rebind(&mut self, mediator: SocketAddr) {
        let mut peer = Peer::new(self.player.holder.clone(), mediator);
        peer.prove();
        let bound = peer.hear().body;
        (self.socket, self.player.holder) = (peer.socket, peer.holder);
        self.player.take_binding(bound);
    }

    pub(super) fn assert_hears(&self, datagram: &[u8]) {
        let mut buffer = [0; 2048];
        let length = self.socket.recv(&mut buffer).unwrap();
        assert_eq!(buffer[..length], datagram[RelayHeader::BYTES..]);
    }
}

/// Sends a burst each way, from the largest size down, and checks that it arrives whole and in order.
pub(super) fn assert_play(ends: &mut [End; 2]) {
    for (from, to) in [(0, 1), (1, 0)] {
        let burst: Vec<_> = (0..40).map(|step| ends[from].player.wrap(1452 - 37 * step)).collect();
        for datagram in &burst {
            ends[from].socket.send(datagram).unwrap();
        }
        burst.iter().for_each(|datagram| ends[to].assert_hears(datagram));
    }
}

pub(super) fn pair(service: &mut Service, shard: u8, via: [SocketAddr; 2]) -> [End; 2] {
    let (presence, _) = service.present_host(shard);
    End::meet(service.open_attempt_on(RELAYED, &presence, via))
}

#[test]
fn datagrams_are_relayed_whole_and_in_order_even_from_a_single_buffer() {
    on_each_setup(|config| {
        for receive_buffers in [1, 1024] {
            let mut service = Service::start(&Config { receive_buffers, ..config.clone() });
            let via = [service.address(); 2];
            (0..3).for_each(|shard| assert_play(&mut pair(&mut service, shard, via)));
            for (name, total) in [
                ("relayed_datagrams_total", 240),
                ("relayed_bytes_total", 175_320),
                ("routes", 3),
                ("datagrams_sent_total", 258),
                ("hand_overs_total", 0),
            ] {
                service.await_total(name, None, total);
            }
        }
    });
}

#[test]
fn an_ipv6_client_plays_with_an_ipv4_host() {
    if let Err(error) = UdpSocket::bind("[::1]:0") {
        return skip(&format!("there is no IPv6 loopback: {error}"));
    }
    on_each_setup(|config| {
        for (listen, v4) in
            [(["127.0.0.1:0", "[::1]:0"], "127.0.0.1"), (["0.0.0.0:0", "[::]:0"], "127.0.0.2")]
        {
            let listen = listen.map(|text| text.parse().unwrap()).into();
            let advertise = [v4, "::1"].map(|text| text.parse().unwrap()).into();
            let mut service = Service::start(&Config { listen, advertise, ..config.clone() });
            let via = service.welcome.addresses.clone().try_into().unwrap();
            assert_play(&mut pair(&mut service, 1, via));
        }
    });
}

#[test]
fn play_resumes_after_a_move_and_at_another_mediator() {
    on_each_setup(|config| {
        let mut service = Service::start(&config);
        let via = [service.address(); 2];
        let mut ends = pair(&mut service, 2, via);
        ends[1].rebind(service.address());
        assert_play(&mut ends);
        let successor = Service::start(&config);
        drop(service);
        ends.iter_mut().for_each(|end| end.rebind(successor.address()));
        assert_play(&mut ends);
    });
}

#[test]
fn relaying_to_a_closed_port_disturbs_nobody() {
    on_each_setup(|config| {
        let mut service = Service::start(&config);
        let via = [service.address(); 2];
        let ([mut host, client], mut others) = (pair(&mut service, 0, via), pair(&mut service, 0, via));
        drop(client);
        for _ in 0..5 {
            host.socket.send(&host.player.wrap(100)).unwrap();
            assert_play(&mut others);
        }
        assert_eq!(service.api.metric("drops_total", Some("send_failed")), [0]);
        assert_eq!(service.mediator.failed(), None);
    });
}

#[test]
fn a_mis_steered_datagram_is_still_relayed() {
    on_each_setup(|config| {
        let mut service = Service::start(&config);
        let via = [service.address(); 2];
        let [mut host, client] = pair(&mut service, 1, via);
        let datagram = host.player.wrap(100);
        setsockopt(&host.socket, UdpGsoSegment, &(datagram.len() as i32)).unwrap();
        host.socket.send(&[vec![0; datagram.len()], datagram.clone()].concat()).unwrap();
        client.assert_hears(&datagram);
    });
}

#[test]
fn introductions_complete_during_a_relay_flood() {
    on_each_setup(|config| {
        let mut service = Service::start(&config);
        let via = [service.address(); 2];
        let [mut host, _client] = pair(&mut service, 0, via);
        // Copies cost the sender nothing and the worker a whole tag check each, so the queue soon overflows.
        let burst = host.player.wrap(980).repeat(60);
        setsockopt(&host.socket, UdpGsoSegment, &1000).unwrap();
        let flood = || assert_eq!(host.socket.send(&burst).unwrap(), burst.len());
        let (done, deadline) = (AtomicBool::new(false), now() + PATIENCE);
        (0..300).for_each(|_| flood());
        thread::scope(|scope| {
            let going = || !done.load(SeqCst) && now() < deadline;
            scope.spawn(move || (0..100_000).take_while(|_| going()).for_each(|_| flood()));
            // No request is repeated, so a single one lost would fail the join.
            (0..3).for_each(|_| service.join(0, via));
            done.store(true, SeqCst);
        });
        assert_ne!(service.api.metric("drops_total", Some("replay")), [0]);
    });
}

#[test]
fn observers_are_listed_steered_and_only_observe() {
    on_each_setup(|config| {
        let observe = ["0.0.0.0:0", "127.0.0.2:0"].map(|text| text.parse().unwrap()).into();
        let mut service =
            Service::start(&Config { observe, advertise: vec![[127, 0, 0, 1].into()], ..config });
        let [wildcard, own] = service.mediator.local_observers().try_into().unwrap();
        assert_eq!(service.welcome.observers, [([127, 0, 0, 1], wildcard.port()).into(), own]);
        for (shard, observer) in (1..).zip(service.welcome.observers.clone()) {
            let mut peer = Peer::new(service.present_host(shard).1.holder, observer);
            peer.send();
            peer.holder.request.purpose = Purpose::Observe;
            peer.send();
            let notice = peer.hear();
            assert_eq!(notice.sequence, peer.holder.request.sequence);
            assert!(
                matches!(notice.body, NoticeBody::Challenge { observed, .. } if observed == peer.address())
            );
        }
        service.await_total("drops_total", Some("observer_only"), 2);
        service.await_total("hand_overs_total", None, 0);
    });
}
