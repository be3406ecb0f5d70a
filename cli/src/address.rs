//! Addresses as people type them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};

/// Reads `IP:PORT`, `NAME:PORT` or a bare port on loopback.
pub(crate) fn parse(text: &str) -> Result<SocketAddr, String> {
    let text = text.trim();
    if let Ok(port) = text.parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let remedy = "write an address and a port, such as 127.0.0.1:7777 or [::1]:7777";
    let found = text.to_socket_addrs().map_err(|error| format!("{error}; {remedy}"))?;
    // `localhost` has both families, and most games listen on IPv4 alone.
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| format!("the name has no address; {remedy}"))
}

/// Where this machine reaches a socket that is bound to `address`, which may be a wildcard.
pub(crate) fn reachable(mut address: SocketAddr) -> SocketAddr {
    match address.ip() {
        IpAddr::V4(ip) if ip.is_unspecified() => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(ip) if ip.is_unspecified() => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    address
}

/// The URLs at which this machine reaches the API's public listener and its operator's.
pub(crate) fn urls(config: &muster_api::Config, public: SocketAddr, operator: SocketAddr) -> [String; 2] {
    [url(config.serves_tls(), public), url(config.operator_serves_tls(), operator)]
}

fn url(tls: bool, listener: SocketAddr) -> String {
    format!("{}://{}", if tls { "https" } else { "http" }, reachable(listener))
}

#[cfg(test)]
mod tests {
    use super::{parse, url};

    #[test]
    fn a_wildcard_listener_has_a_loopback_url() {
        let url_of = |text| url(false, parse(text).unwrap());
        assert_eq!(url_of("0.0.0.0:80"), "http://127.0.0.1:80");
        assert_eq!(url_of("[::]:80"), "http://[::1]:80");
        assert_eq!(url_of(" 192.0.2.1:80 "), "http://192.0.2.1:80");
    }

    #[test]
    fn a_bare_port_is_on_loopback_and_a_bare_address_is_refused() {
        assert_eq!(parse("7777").unwrap().to_string(), "127.0.0.1:7777");
        assert!(parse("127.0.0.1").unwrap_err().contains("and a port"));
    }
}
