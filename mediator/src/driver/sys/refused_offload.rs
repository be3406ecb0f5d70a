//! Both drivers on a socket whose offloaded sends the kernel refuses.

use std::{net::UdpSocket, os::fd::AsRawFd, sync::Arc, time::Duration};

use muster_shared::wire::RelayHeader;
use nix::sys::socket::{setsockopt, sockopt};

use super::{Mmsg, Uring};
use crate::driver::{Driver, Group, Lane, SendQueue, Socket, Waker};

const PATIENCE: Duration = Duration::from_secs(20);

/// `UDP_SEGMENT` fails with `EINVAL` on a socket that sends no checksums.
fn omit_checksums(socket: &Socket, omit: bool) {
    let (file, value) = (socket.outlet().as_raw_fd(), libc::c_int::from(omit));
    // SAFETY: the pointer and the length are those of `value`.
    let result =
        unsafe { libc::setsockopt(file, libc::SOL_SOCKET, libc::SO_NO_CHECK, (&raw const value).cast(), 4) };
    assert_eq!(result, 0);
}

/// It hears an offloaded send as one.
fn peer(socket: &Socket) -> UdpSocket {
    let peer = UdpSocket::bind("127.0.0.1:0").unwrap();
    peer.connect(("127.0.0.1", socket.address().port())).unwrap();
    peer.set_read_timeout(Some(PATIENCE)).unwrap();
    setsockopt(&peer, sockopt::UdpGroSegment, &true).unwrap();
    peer
}

/// Has the driver send `payloads` back in one batch, and checks how they arrive.
fn assert_echo(driver: &mut impl Driver, peer: &UdpSocket, payloads: &[&str], heard: &[&str]) {
    let size = RelayHeader::BYTES + payloads[0].len();
    setsockopt(peer, sockopt::UdpGsoSegment, &(size as i32)).unwrap();
    let batch: String = payloads.iter().map(|payload| "h".repeat(RelayHeader::BYTES) + payload).collect();
    peer.send(batch.as_bytes()).unwrap();
    assert_eq!(driver.receive(Some(PATIENCE)).unwrap(), 1);
    while let Some(received) = driver.next_datagram(Lane::Relay) {
        let (link, _) = received.unwrap();
        driver.forward(link);
    }
    assert_eq!(driver.send(&SendQueue::new()).unwrap(), 0);
    for expected in heard {
        let mut buffer = [0; 256];
        let length = peer.recv(&mut buffer).unwrap();
        assert_eq!(&buffer[..length], expected.as_bytes());
    }
}

fn assert_falls_back(mut driver: impl Driver, socket: &Socket) {
    let refused = peer(socket);
    assert_echo(&mut driver, &refused, &["aa", "bb", "c"], &["aabbc"]);
    omit_checksums(socket, true);
    // One more than a run holds, so the last must not overtake those that are sent again.
    let numbers: Vec<_> = (10..75).map(|number| number.to_string()).collect();
    let numbers: Vec<_> = numbers.iter().map(String::as_str).collect();
    assert_echo(&mut driver, &refused, &numbers, &numbers);
    omit_checksums(socket, false);
    assert_echo(&mut driver, &refused, &["aa", "bb"], &["aa", "bb"]);
}

#[test]
fn a_refused_run_is_sent_again_singly_and_in_order() {
    let waker = Arc::new(Waker::new().unwrap());
    for ip in [[127, 0, 0, 1], [0; 4]] {
        let bind = || {
            Arc::<[Socket]>::from_iter(Group::bind((ip, 0).into(), 1, &[Lane::Relay]).unwrap().sockets(0, 1))
        };
        let sockets = bind();
        assert_falls_back(Mmsg::new(sockets.clone(), waker.clone(), 4), &sockets[0]);
        let sockets = bind();
        match Uring::new(sockets.clone(), &waker, 4) {
            Ok(driver) => assert_falls_back(driver, &sockets[0]),
            Err(error) if std::env::var_os("CI").is_none() => eprintln!("NOT TESTED: io_uring: {error}"),
            Err(error) => panic!("io_uring is not usable: {error}"),
        }
    }
}
