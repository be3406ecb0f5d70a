//! A place that players sit in: its NATs, its provider's routers and its access link.

use std::{fmt, time::Duration};

use super::{Allocation, Behaviour, Filtering};

/// The kinds of network, as the NAT lab builds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NatKind {
    /// Plain routing.
    None,
    /// One port, open to anyone.
    FullCone,
    /// One port, open to the addresses that were sent to.
    AddressRestricted,
    /// One port, open to the endpoints that were sent to.
    PortRestricted,
    /// Port-restricted, but a datagram that comes too early makes it remap the port.
    OpenMasquerade,
    /// The next port for each destination.
    Sequential,
    /// A random port for each destination.
    Random,
    /// Port-restricted behind port-restricted.
    Double,
    /// Port-restricted behind random.
    Carrier,
    /// Port-restricted, with a firewall that drops all UDP.
    UdpBlocked,
}

impl NatKind {
    /// Every kind.
    pub const ALL: [Self; 10] = [
        Self::None,
        Self::FullCone,
        Self::AddressRestricted,
        Self::PortRestricted,
        Self::OpenMasquerade,
        Self::Sequential,
        Self::Random,
        Self::Double,
        Self::Carrier,
        Self::UdpBlocked,
    ];

    fn nats(self) -> Vec<Behaviour> {
        let strict = |allocation| Behaviour::new(allocation, Filtering::AddressAndPort);
        let home = strict(Allocation::Stable);
        match self {
            Self::None => vec![],
            Self::FullCone => vec![Behaviour { filtering: Filtering::Open, ..home }],
            Self::AddressRestricted => vec![Behaviour { filtering: Filtering::Address, ..home }],
            Self::PortRestricted | Self::UdpBlocked => vec![home],
            Self::OpenMasquerade => vec![Behaviour { tracks_strangers: true, ..home }],
            Self::Sequential => vec![strict(Allocation::Sequential)],
            Self::Random => vec![strict(Allocation::Random)],
            Self::Double => vec![home, home],
            Self::Carrier => vec![home, strict(Allocation::Random)],
        }
    }
}

impl fmt::Display for NatKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::None => "none",
            Self::FullCone => "full cone",
            Self::AddressRestricted => "address-restricted",
            Self::PortRestricted => "port-restricted",
            Self::OpenMasquerade => "open masquerade",
            Self::Sequential => "sequential symmetric",
            Self::Random => "random symmetric",
            Self::Double => "double",
            Self::Carrier => "carrier",
            Self::UdpBlocked => "UDP blocked",
        })
    }
}

/// The address families that a site has. IPv6 is neither translated nor filtered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Families {
    /// IPv4 only.
    V4,
    /// IPv6 only.
    V6,
    /// Both.
    Both,
}

impl Families {
    pub(in crate::sim) fn has_v4(self) -> bool {
        self != Self::V6
    }

    pub(in crate::sim) fn has_v6(self) -> bool {
        self != Self::V4
    }
}

/// What a site is made of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    /// The innermost first.
    pub nats: Vec<Behaviour>,
    /// The plain routers between the players and the first NAT.
    pub inner_hops: u8,
    /// The routers between the last NAT and the backbone.
    pub outer_hops: u8,
    /// Each way, on the access link.
    pub delay: Duration,
    /// The largest UDP payload that the access link carries.
    pub datagram_bytes: usize,
    /// Its address families.
    pub families: Families,
    /// Whether its access link drops all UDP.
    pub udp_blocked: bool,
}

impl From<NatKind> for Site {
    /// The lab's layout: the NAT, one router, and 10 ms each way.
    fn from(kind: NatKind) -> Self {
        Self {
            nats: kind.nats(),
            inner_hops: (kind == NatKind::None).into(),
            outer_hops: 1,
            delay: Duration::from_millis(10),
            datagram_bytes: 1472,
            families: Families::V4,
            udp_blocked: kind == NatKind::UdpBlocked,
        }
    }
}
