//! Addresses that cannot be right, judging by how far each can be reached from.

use std::net::{IpAddr, SocketAddr};

use super::finding::{Finding, Status};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Loopback,
    Private,
    Public,
}

impl Scope {
    fn of(address: SocketAddr) -> Self {
        match address.ip().to_canonical() {
            ip if ip.is_loopback() => Self::Loopback,
            IpAddr::V4(ip) if ip.is_private() || ip.is_link_local() => Self::Private,
            // Carriers' and overlay networks' shared space, 100.64.0.0/10.
            IpAddr::V4(ip) if matches!(ip.octets(), [100, 64..128, ..]) => Self::Private,
            IpAddr::V6(ip) if ip.is_unique_local() || ip.is_unicast_link_local() => Self::Private,
            _ => Self::Public,
        }
    }

    fn word(self) -> &'static str {
        match self {
            Self::Loopback => "loopback",
            Self::Private => "private",
            Self::Public => "public",
        }
    }
}

/// Warns if some who reach the API cannot reach the mediator's address.
pub(super) fn advertised(api: SocketAddr, mediator: SocketAddr) -> Option<Finding> {
    let (wide, narrow) = (Scope::of(api), Scope::of(mediator));
    (narrow < wide).then(|| {
        let text = format!(
            "the API is at a {} address, but the mediator advertises the {} address {mediator}; set \
             --advertise (mediator.advertise) to the address at which players reach it",
            wide.word(),
            narrow.word()
        );
        Finding::new("advertised", Status::Warning, text).with("address", mediator)
    })
}

/// How the mediator sees this machine, with a warning if no route could bring it that source.
pub(super) fn source(mediator: SocketAddr, observed: SocketAddr) -> Finding {
    let (there, here) = (Scope::of(mediator), Scope::of(observed));
    let mut text = format!("{mediator} sees this machine as {observed}");
    let rewritten = here < there || (there == Scope::Loopback && here != there);
    if rewritten {
        text += &format!(
            ", a {} address. Unless they share a network, a proxy is rewriting sources and only the relay can \
             work; pass UDP to the mediator unchanged (in Docker, use the host's network)",
            here.word()
        );
    }
    Finding::new("address", if rewritten { Status::Warning } else { Status::Info }, text)
        .with("observed", observed)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(ip: &str) -> SocketAddr {
        SocketAddr::new(ip.parse().unwrap(), 7701)
    }

    #[test]
    fn a_mediator_that_is_harder_to_reach_than_its_api_draws_a_warning() {
        let warns = |api, mediator| advertised(at(api), at(mediator)).is_some();
        for private in ["10.0.0.5", "100.64.0.1", "169.254.0.1", "fd00::1", "::ffff:192.168.0.1", "127.0.0.1"]
        {
            assert!(warns("203.0.113.1", private), "{private}");
            assert!(!warns(private, private) && !warns(private, "203.0.113.1"), "{private}");
        }
        assert!(warns("10.0.0.5", "::1"));
        assert!(!warns("203.0.113.1", "100.128.0.1"));
    }

    #[test]
    fn a_source_that_a_proxy_rewrote_draws_a_warning() {
        let warns = |mediator, observed| source(at(mediator), at(observed)).status == Status::Warning;
        assert!(warns("203.0.113.1", "172.17.0.1") && warns("10.0.0.5", "127.0.0.1"));
        assert!(warns("127.0.0.1", "172.17.0.1"));
        assert!(!warns("203.0.113.1", "198.51.100.7") && !warns("10.0.0.5", "10.0.0.6"));
        assert!(!warns("127.0.0.1", "127.0.0.1"));
    }
}
