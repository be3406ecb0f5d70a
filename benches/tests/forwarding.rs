//! The bare forwarders, on real loopback sockets.

use std::{
    io::IoSlice,
    net::{SocketAddr, UdpSocket},
    os::fd::AsRawFd,
    sync::mpsc,
    thread,
    time::Duration,
};

use muster_benches::Forwarder;
use nix::sys::socket::{ControlMessage, MsgFlags, SockaddrStorage, sendmsg};

const ALL: [Forwarder; 4] = [
    Forwarder::Uring { latency_budget: Duration::from_millis(1) },
    Forwarder::Uring { latency_budget: Duration::ZERO },
    Forwarder::Mmsg,
    Forwarder::TokioUring,
];

fn start(forwarder: Forwarder) -> SocketAddr {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || forwarder.serve(|address| sender.send(address).unwrap()).unwrap());
    receiver.recv().unwrap()
}

fn bind() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    socket
}

fn datagram(to: &UdpSocket, number: u16, bytes: usize) -> Vec<u8> {
    let mut datagram = [to.local_addr().unwrap().port(), number].map(u16::to_be_bytes).concat();
    datagram.resize(bytes, number as u8);
    datagram
}

fn receive(socket: &UdpSocket) -> Vec<u8> {
    let mut buffer = [0; 4096];
    let length = socket.recv(&mut buffer).unwrap();
    buffer[..length].to_vec()
}

/// tokio-uring's tasks race for datagrams, so it alone promises no order.
fn assert_arrive(forwarder: Forwarder, sent: &[(&UdpSocket, Vec<u8>)]) {
    let port = |peer: &UdpSocket| peer.local_addr().unwrap().port();
    let mut expected: Vec<_> = sent.iter().map(|(peer, datagram)| (port(peer), datagram.clone())).collect();
    let mut arrived: Vec<_> = sent.iter().map(|(peer, _)| (port(peer), receive(peer))).collect();
    if forwarder == Forwarder::TokioUring {
        expected.sort();
        arrived.sort();
    }
    assert!(arrived == expected, "{forwarder:?} delivered {arrived:?}");
}

#[test]
fn each_peer_gets_its_datagrams_whole_and_in_order() {
    for forwarder in ALL {
        let (address, sender, peers) = (start(forwarder), bind(), [bind(), bind()]);
        // Enough waves to use every receive buffer several times.
        for wave in 0..20 {
            let plan =
                (0..50).map(|index| (&peers[index / 7 % 2], wave * 50 + index as u16, 100 + index / 3 % 3));
            let sent: Vec<_> =
                plan.map(|(peer, number, bytes)| (peer, datagram(peer, number, bytes))).collect();
            for (_, datagram) in &sent {
                sender.send_to(datagram, address).unwrap();
            }
            assert_arrive(forwarder, &sent);
        }
    }
}

#[test]
fn an_offloaded_batch_is_split_among_its_peers() {
    for forwarder in ALL {
        let (address, sender, [first, second]) = (start(forwarder), bind(), [bind(), bind()]);
        let plan = [(&first, 100), (&first, 100), (&second, 100), (&first, 100), (&first, 40)];
        let sent: Vec<_> =
            plan.iter().zip(0..).map(|((to, bytes), number)| datagram(to, number, *bytes)).collect();
        let (batch, to) = (sent.concat(), SockaddrStorage::from(address));
        let control = [ControlMessage::UdpGsoSegments(&100)];
        sendmsg(sender.as_raw_fd(), &[IoSlice::new(&batch)], &control, MsgFlags::empty(), Some(&to)).unwrap();
        assert_arrive(forwarder, &plan.iter().map(|(peer, _)| *peer).zip(sent).collect::<Vec<_>>());
    }
}

#[test]
fn what_cannot_be_forwarded_is_dropped() {
    for forwarder in ALL {
        let (address, sender, peer) = (start(forwarder), bind(), bind());
        let (to_itself, good) = (address.port().to_be_bytes(), datagram(&peer, 2, 100));
        for datagram in [&[][..], &[7], &[0, 0, 1], &to_itself, &datagram(&peer, 1, 3000), &good] {
            sender.send_to(datagram, address).unwrap();
        }
        assert_eq!(receive(&peer), good, "{forwarder:?}");
    }
}
