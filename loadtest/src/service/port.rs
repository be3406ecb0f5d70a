//! Loopback ports that stay a server's own while it is stopped.

use std::{
    net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket},
    ops::Range,
    os::{
        linux::net::SocketAddrExt,
        unix::net::{self, UnixDatagram},
    },
};

use anyhow::{Context, Result};

/// Below the ports that the kernel hands out, any of which a stranger's connection could take meanwhile.
const RANGE: Range<u16> = 12_000..32_000;
const TRIES: usize = 200;

/// A port that is free for TCP and UDP, and that no other fixture in any process takes until this is dropped.
pub(super) struct Port {
    pub(super) number: u16,
    _claim: UnixDatagram,
}

impl Port {
    pub(super) fn reserve() -> Result<Self> {
        (0..TRIES).find_map(|_| Self::claim(rand::random_range(RANGE))).context("no loopback port is free")
    }

    fn claim(number: u16) -> Option<Self> {
        let name = net::SocketAddr::from_abstract_name(format!("muster-load-port-{number}")).ok()?;
        let port = Self { number, _claim: UnixDatagram::bind_addr(&name).ok()? };
        (TcpListener::bind(port.address()).is_ok() && UdpSocket::bind(port.address()).is_ok()).then_some(port)
    }

    pub(super) fn address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.number).into()
    }
}
