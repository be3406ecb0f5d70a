//! The rules about addresses that the mediator and the SDK must agree on.

use std::net::{IpAddr, SocketAddr};

/// Turns an IPv4-mapped address into IPv4, and drops IPv6 flow labels and scopes.
pub fn canonical(address: SocketAddr) -> SocketAddr {
    SocketAddr::new(address.ip().to_canonical(), address.port())
}

/// Whether a peer may offer `address` as a local candidate: private unicast (RFC 1918 or RFC 4193) only.
pub fn is_local_candidate(address: SocketAddr) -> bool {
    let private = match address.ip().to_canonical() {
        IpAddr::V4(ip) => ip.is_private(),
        IpAddr::V6(ip) => ip.is_unique_local(),
    };
    private && address.port() != 0
}

/// Whether two observed addresses share an IPv4 address or an IPv6 /64: a hint, not proof, of one LAN.
pub fn same_site(a: IpAddr, b: IpAddr) -> bool {
    match (a.to_canonical(), b.to_canonical()) {
        (IpAddr::V4(a), IpAddr::V4(b)) => a == b,
        (IpAddr::V6(a), IpAddr::V6(b)) => a.octets()[..8] == b.octets()[..8],
        _ => false,
    }
}
