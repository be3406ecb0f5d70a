//! Sending several datagrams in one trip through Linux's network stack.

use std::{
    io::IoSlice,
    net::SocketAddr,
    os::fd::AsRawFd,
    sync::atomic::{AtomicU16, Ordering::Relaxed},
};

use nix::{
    errno::Errno,
    sys::socket::{ControlMessage, MsgFlags, SockaddrStorage, getsockopt, sendmsg, sockopt},
};

use crate::Transmit;

/// After a refusal, this many runs go singly. Then offload is tried again, for one path may have caused it.
const PAUSE: u16 = 256;

pub(super) struct Offload {
    /// A kernel without `UDP_SEGMENT` would pass over it, and send a run as one datagram.
    is_known: bool,
    pause: AtomicU16,
}

impl Offload {
    pub(super) fn new(socket: &socket2::Socket) -> Self {
        Self { is_known: getsockopt(socket, sockopt::UdpGsoSegment).is_ok(), pause: AtomicU16::new(0) }
    }

    /// Sends a run as one. If this returns `false`, none of it has left.
    pub(super) fn send(&self, socket: &socket2::Socket, to: SocketAddr, run: &[Transmit]) -> bool {
        if !self.is_known || self.pause.load(Relaxed) > 0 {
            self.pause.store(self.pause.load(Relaxed).saturating_sub(1), Relaxed);
            return false;
        }
        let parts: Vec<_> = run.iter().map(|transmit| IoSlice::new(&transmit.bytes)).collect();
        let (size, to) = (run[0].bytes.len() as u16, SockaddrStorage::from(to));
        let control = [ControlMessage::UdpGsoSegments(&size)];
        let result = sendmsg(socket.as_raw_fd(), &parts, &control, MsgFlags::empty(), Some(&to));
        if matches!(result, Err(Errno::EIO | Errno::EINVAL | Errno::EMSGSIZE)) {
            self.pause.store(PAUSE, Relaxed);
        }
        result.is_ok()
    }
}

#[cfg(test)]
mod tests {
    use std::{net::UdpSocket, time::Duration};

    use nix::sys::socket::setsockopt;

    use super::*;
    use crate::{managed::Socket, node::SocketId};

    #[test]
    fn a_run_leaves_as_one_and_a_refused_one_singly_until_the_pause_ends() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
        let socket = Socket::bind(None, runtime.handle()).unwrap();
        // It hears an offloaded send as one.
        let peer = UdpSocket::bind("127.0.0.1:0").unwrap();
        peer.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
        setsockopt(&peer, sockopt::UdpGroSegment, &true).unwrap();
        let to = peer.local_addr().unwrap();
        let assert_arrives = |count: u8, joined: usize| {
            let transmit = |byte| Transmit { socket: SocketId::MAIN, to, ttl: None, bytes: vec![byte] };
            socket.send_run(&(0..count).map(transmit).collect::<Vec<_>>());
            for expected in (0..count).collect::<Vec<_>>().chunks(joined) {
                let mut buffer = [0; 256];
                let length = peer.recv(&mut buffer).unwrap();
                assert_eq!(&buffer[..length], expected);
            }
        };
        assert_arrives(3, 3);
        // The kernel refuses more than 128 segments.
        assert_arrives(130, 1);
        (0..PAUSE).for_each(|_| assert_arrives(2, 1));
        assert_arrives(3, 3);
    }
}
