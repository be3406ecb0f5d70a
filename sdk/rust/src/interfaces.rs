//! Finding a socket's own addresses.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

/// The addresses of a socket bound to `bound`, the likeliest to be on the player's own LAN first.
pub(crate) fn local_addresses(bound: SocketAddr, mediator: &[SocketAddr]) -> Vec<SocketAddr> {
    if !bound.ip().is_unspecified() {
        return vec![bound];
    }
    let routed: Vec<IpAddr> = mediator.iter().filter_map(|address| source_towards(*address)).collect();
    // A service on loopback serves this machine only, so no other interface is of use.
    let elsewhere = mediator.iter().any(|address| !address.ip().is_loopback());
    let interfaces = if elsewhere { if_addrs::get_if_addrs().unwrap_or_default() } else { Vec::new() };
    let usable =
        interfaces.into_iter().filter(|interface| !interface.is_loopback() && !interface.is_link_local());
    let mut others: Vec<_> = usable.map(|interface| (is_virtual(&interface), interface.ip())).collect();
    others.retain(|(_, ip)| !routed.contains(ip));
    others.sort_by_key(|(is_virtual, ip)| (*is_virtual, ip.is_ipv6()));
    let all = routed.into_iter().chain(others.into_iter().map(|(_, ip)| ip));
    all.filter(|ip| ip.is_ipv4() || bound.is_ipv6()).map(|ip| SocketAddr::new(ip, bound.port())).collect()
}

/// Asks the routing table. Connecting a UDP socket sends nothing.
fn source_towards(destination: SocketAddr) -> Option<IpAddr> {
    let any = if destination.is_ipv4() {
        IpAddr::from(Ipv4Addr::UNSPECIFIED)
    } else {
        Ipv6Addr::UNSPECIFIED.into()
    };
    let socket = UdpSocket::bind((any, 0)).ok()?;
    socket.connect(destination).ok()?;
    Some(socket.local_addr().ok()?.ip())
}

/// Only orders the candidates, for when there are more than can be offered.
fn is_virtual(interface: &if_addrs::Interface) -> bool {
    const PREFIXES: [&str; 12] =
        ["br-", "docker", "lxc", "tailscale", "tap", "tun", "utun", "veth", "virbr", "vmnet", "wg", "zt"];
    let name = interface.name.to_ascii_lowercase();
    interface.is_p2p() || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
