//! Where a request comes from, and how.

use std::net::{IpAddr, Ipv6Addr};

use axum::{extract::FromRequestParts, http::request::Parts};

use crate::http::Refusal;

/// What keeps a request's credential from onlookers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transport {
    /// The listener's own TLS.
    Tls,
    /// Plain HTTP from a trusted proxy.
    Proxy,
    /// Plain HTTP from this machine.
    Loopback,
    /// Nothing: `insecure_http` let it in.
    Plain,
}

/// In every request's extensions.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrival {
    pub(crate) source: IpAddr,
    pub(crate) transport: Transport,
}

/// The caller's address, as far as it can be trusted. IPv4 is never mapped into IPv6.
#[derive(Clone, Copy)]
pub(crate) struct Source(pub(crate) IpAddr);

impl<S: Send + Sync> FromRequestParts<S> for Source {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        Ok(Self(parts.extensions.get::<Arrival>().expect("the edge records each arrival").source))
    }
}

/// What limits count as one address: a subscriber has a whole IPv6 /64 to choose from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Subscriber(IpAddr);

impl From<IpAddr> for Subscriber {
    fn from(address: IpAddr) -> Self {
        Self(match address {
            IpAddr::V4(_) => address,
            IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
        })
    }
}
