//! Datagrams reach the right worker, and answers come from the right address.

use std::net::{SocketAddr, UdpSocket};

use muster_shared::wire::NoticeBody;
use nix::sys::socket::{setsockopt, sockopt::UdpGsoSegment};

use super::{service::Peer, *};
use crate::grants::Holder;

#[test]
fn steering_spreads_sessions_and_hands_nothing_over() {
    on_each_setup(|config| {
        let (mut service, workers) = (Service::start(&config), config.workers.unwrap());
        for shard in [0, 1, 2, 253, 254, 255] {
            service.join(shard, [service.address(); 2]);
        }
        assert_eq!(service.api.metric("introductions_total", None), [6]);
        assert_eq!(service.api.metric("hand_overs_total", None), vec![0; workers]);
        assert_eq!(service.api.metric("datagrams_received_total", None), vec![36 / workers as u64; workers]);
        service.await_total("datagrams_sent_total", None, 36);
    });
}

#[test]
fn peers_of_different_families_meet() {
    if let Err(error) = UdpSocket::bind("[::1]:0") {
        return skip(&format!("there is no IPv6 loopback: {error}"));
    }
    on_each_setup(|config| {
        for listen in [["127.0.0.1:0", "[::1]:0"], ["0.0.0.0:0", "[::]:0"]] {
            let listen = listen.map(|text| text.parse().unwrap()).into();
            let advertise = ["::1", "127.0.0.1"].map(|text| text.parse().unwrap()).into();
            let mut service = Service::start(&Config { listen, advertise, ..config.clone() });
            let via = service.welcome.addresses.clone().try_into().unwrap();
            (0..3).for_each(|shard| service.join(shard, via));
            assert!(service.api.metric("hand_overs_total", None).iter().all(|&count| count == 0));
        }
    });
}

#[test]
fn a_wildcard_answers_from_the_address_reached() {
    on_each_setup(|config| {
        let (listen, advertise) = (vec!["0.0.0.0:0".parse().unwrap()], vec![[127, 0, 0, 2].into()]);
        let mut service = Service::start(&Config { listen, advertise, ..config });
        let port = service.mediator.local_addresses()[0].port();
        assert_eq!(service.welcome.addresses, [SocketAddr::from(([127, 0, 0, 2], port))]);
        service.join(1, [3, 4].map(|last| ([127, 0, 0, last], port).into()));
    });
}

#[test]
fn an_offloaded_batch_that_mixes_shards_is_handed_over() {
    on_each_setup(|config| {
        let mut service = Service::start(&config);
        let mut holders = [0, 1, 2].map(|shard| Holder::of_presence(&service.grant_presence(shard)));
        let batch = holders.each_mut().map(Holder::seal);
        let socket = Peer::new(holders[0].clone(), service.address()).socket;
        setsockopt(&socket, UdpGsoSegment, &(batch[0].len() as i32)).unwrap();
        socket.send(&batch.concat()).unwrap();

        let mut answered = [(); 3].map(|()| {
            let mut buffer = [0; 2048];
            let length = socket.recv(&mut buffer).unwrap();
            holders.iter().position(|holder| holder.open(&buffer[..length]).is_some()).unwrap()
        });
        answered.sort_unstable();
        assert_eq!(answered, [0, 1, 2]);
        assert_eq!(service.api.metric("hand_overs_total", None)[0], config.workers.unwrap() as u64 - 1);
    });
}

#[test]
fn junk_is_counted_and_gets_no_reply() {
    on_each_setup(|config| {
        let mut service = Service::start(&config);
        let (_, mut host) = service.present_host(0);
        for length in [0, 3, 200, 1473, 9000] {
            host.socket.send(&vec![0; length]).unwrap();
        }
        host.send();
        host.assert_present();
        assert_eq!(service.api.metric("drops_total", Some("malformed")), [3]);
        assert_eq!(service.api.metric("drops_total", Some("oversized")), [2]);
    });
}

#[test]
fn a_burst_is_answered_in_order() {
    on_each_setup(|config| {
        let mut service = Service::start(&config);
        let (_, mut host) = service.present_host(1);
        let first = host.holder.request.sequence + 1;
        (0..100).for_each(|_| host.send());
        assert!((0..100).map(|_| host.hear().sequence).eq(first..first + 100));
    });
}

#[test]
fn every_worker_recovers_from_a_burst_on_a_tiny_ring() {
    on_each_setup(|config| {
        for receive_buffers in [1, 3] {
            let mut service = Service::start(&Config { receive_buffers, ..config.clone() });
            let hosts = [0, 1, 2].map(|shard| service.present_host(shard).1);
            // Each call takes a buffer, which the worker gives back only after reading all of its segments.
            let flood = Peer::new(hosts[0].holder.clone(), service.address()).socket;
            setsockopt(&flood, UdpGsoSegment, &8).unwrap();
            for (round, shard) in (1..=9).zip([0, 1, 2].into_iter().cycle()) {
                (0..16).for_each(|_| assert_eq!(flood.send(&[shard; 8 * 64]).unwrap(), 8 * 64));
                service.await_total("drops_total", Some("malformed"), round * 16 * 64);
            }
            for mut host in hosts {
                host.send();
                host.assert_present();
            }
        }
    });
}

#[test]
fn a_peer_that_vanishes_disturbs_nobody() {
    on_each_setup(|config| {
        let mut service = Service::start(&config);
        let (presence, _) = service.present_host(0);
        let [mut host, mut client] = service.open_attempt(&presence, [service.address(); 2]);
        host.prove();
        drop(host);
        client.prove();
        assert!(matches!(client.hear().body, NoticeBody::Introduction(_)));
        service.join(0, [service.address(); 2]);
        assert_eq!(service.mediator.failed(), None);
    });
}
