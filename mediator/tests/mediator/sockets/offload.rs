//! Offloaded batches, into the relay and out of it.

use std::net::UdpSocket;

use muster_shared::wire::{NoticeBody, RelayHeader};
use nix::sys::socket::{setsockopt, sockopt};

use super::{
    relaying::{End, RELAYED, pair},
    service::PATIENCE,
    *,
};
use crate::grants::Holder;

/// Sends datagrams of one size, but for a shorter last one, in one call.
pub(super) fn send_batch(from: &End, datagrams: &[Vec<u8>]) {
    setsockopt(&from.socket, sockopt::UdpGsoSegment, &(datagrams[0].len() as i32)).unwrap();
    from.socket.send(&datagrams.concat()).unwrap();
    setsockopt(&from.socket, sockopt::UdpGsoSegment, &0).unwrap();
}

pub(super) fn wrap_all(from: &mut End, sizes: &[usize]) -> Vec<Vec<u8>> {
    sizes.iter().map(|&bytes| from.player.wrap(bytes)).collect()
}

fn start(config: &Config) -> (Service, [End; 2]) {
    let mut service = Service::start(config);
    let via = [service.address(); 2];
    let ends = pair(&mut service, 1, via);
    (service, ends)
}

/// The client takes an offloaded send as one, which shows that it was one.
fn assert_hears_joined(client: &End, datagrams: &[Vec<u8>]) {
    let payloads: Vec<_> = datagrams.iter().map(|datagram| &datagram[RelayHeader::BYTES..]).collect();
    let mut buffer = vec![0; 1 << 16];
    let length = client.socket.recv(&mut buffer).unwrap();
    assert_eq!(buffer[..length], payloads.concat());
}

#[test]
fn batches_of_any_size_arrive_whole_and_in_order_even_through_one_buffer() {
    on_each_setup(|config| {
        for receive_buffers in [1, 256] {
            let (mut service, [mut host, client]) = start(&Config { receive_buffers, ..config.clone() });
            let sizes: [&[usize]; 5] = [&[1452; 44], &[100, 100, 99], &[100; 64], &[200], &[4; 3]];
            for round in [&sizes[..1], &sizes[1..]] {
                let batches: Vec<_> = round.iter().map(|sizes| wrap_all(&mut host, sizes)).collect();
                batches.iter().for_each(|batch| send_batch(&host, batch));
                batches.iter().flatten().for_each(|datagram| client.assert_hears(datagram));
            }
            service.await_total("datagrams_sent_total", None, 6 + 115);
        }
    });
}

#[test]
fn each_segment_is_checked_and_the_good_ones_leave_as_one() {
    on_each_setup(|config| {
        let wildcard = Config {
            listen: vec!["0.0.0.0:0".parse().unwrap()],
            advertise: vec![[127, 0, 0, 2].into()],
            ..config.clone()
        };
        for config in [config, wildcard] {
            let (mut service, [mut host, client]) = start(&config);
            setsockopt(&client.socket, sockopt::UdpGroSegment, &true).unwrap();
            let good = wrap_all(&mut host, &[100, 100, 60]);
            let mut forged = host.player.wrap(100);
            forged[50] ^= 1;
            let [a, b, c] = good.clone().try_into().unwrap();
            send_batch(&host, &[a.clone(), forged, b, vec![0; a.len()], a, c]);
            assert_hears_joined(&client, &good);
            for reason in ["bad_tag", "malformed", "replay"] {
                service.await_total("drops_total", Some(reason), 1);
            }
        }
    });
}

#[test]
fn oversized_segments_are_dropped_one_by_one() {
    on_each_setup(|config| {
        let (mut service, [mut host, client]) = start(&config);
        let batch = wrap_all(&mut host, &[1453, 1453, 100]);
        send_batch(&host, &batch);
        client.assert_hears(&batch[2]);
        service.await_total("drops_total", Some("oversized"), 2);
    });
}

/// Pairs whose hosts share one socket.
fn behind_one_socket<const N: usize>(service: &mut Service, shards: [u8; N]) -> [[End; 2]; N] {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.connect(service.address()).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    shards.map(|shard| {
        let (presence, _) = service.present_host(shard);
        let mut peers = service.open_attempt_on(RELAYED, &presence, [service.address(); 2]);
        peers[0].socket = socket.try_clone().unwrap();
        End::meet(peers)
    })
}

#[test]
fn interleaved_datagrams_leave_as_one_send_per_peer() {
    on_each_setup(|config| {
        let mut service = Service::start(&config);
        let mut pairs = behind_one_socket(&mut service, [0, 0]);
        let batch: Vec<_> = (0..8).map(|index| pairs[index % 2][0].player.wrap(100)).collect();
        for [_, client] in &pairs {
            setsockopt(&client.socket, sockopt::UdpGroSegment, &true).unwrap();
        }
        send_batch(&pairs[0][0], &batch);
        for (first, [_, client]) in pairs.iter().enumerate() {
            assert_hears_joined(client, &batch[first..].iter().step_by(2).cloned().collect::<Vec<_>>());
        }
    });
}

#[test]
fn a_batch_that_mixes_shards_and_kinds_is_delivered() {
    on_each_setup(|config| {
        let workers = config.workers.unwrap().min(2);
        let mut service = Service::start(&Config { workers: Some(workers), ..config });
        let mut pairs = behind_one_socket(&mut service, [0, 1]);
        let mut reporter = Holder::of_presence(&service.grant_presence(3));
        let mut batch: Vec<_> = (0..8).map(|index| pairs[index % 2][0].player.wrap(1300)).collect();
        batch.push(reporter.seal());
        send_batch(&pairs[0][0], &batch);
        for (index, datagram) in batch[..8].iter().enumerate() {
            pairs[index % 2][1].assert_hears(datagram);
        }
        let mut buffer = [0; 2048];
        let length = pairs[0][0].socket.recv(&mut buffer).unwrap();
        assert!(matches!(reporter.open(&buffer[..length]).unwrap().body, NoticeBody::Challenge { .. }));
        service.await_total("hand_overs_total", None, 5 * (workers as u64 - 1));
    });
}
