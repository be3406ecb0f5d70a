//! Addresses and networks, as settings list them.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    str::FromStr,
};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use serde::{Deserialize, Serialize};

/// The bits before the IPv4 address in `::ffff:a.b.c.d`.
const MAPPED_PREFIX: u8 = 96;

/// One address, such as `10.0.0.7`, or a network, such as `10.0.0.0/8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct AddressRange(IpNet);

impl AddressRange {
    /// This machine, in both families.
    pub const LOOPBACK: [Self; 2] = [
        Self(IpNet::V4(Ipv4Net::new_assert(Ipv4Addr::new(127, 0, 0, 0), 8))),
        Self(IpNet::V6(Ipv6Net::new_assert(Ipv6Addr::LOCALHOST, 128))),
    ];

    /// Whether `address`, in its canonical form, is in one of `ranges`.
    pub fn any_holds(ranges: &[Self], address: IpAddr) -> bool {
        ranges.iter().any(|range| range.0.contains(&address))
    }

    pub(crate) fn is_everything(&self) -> bool {
        self.0.prefix_len() == 0
    }
}

impl FromStr for AddressRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let trimmed = text.trim();
        let parsed = trimmed.parse().or_else(|_| trimmed.parse::<IpAddr>().map(IpNet::from));
        let range: IpNet = parsed.map_err(|_| {
            format!("{text:?} is no IP address or network; write one like \"10.0.0.7\" or \"10.0.0.0/8\"")
        })?;
        // Callers' addresses are compared in their canonical form.
        Ok(Self(match (range.addr().to_canonical(), range) {
            (IpAddr::V4(mapped), IpNet::V6(_)) if range.prefix_len() >= MAPPED_PREFIX => {
                Ipv4Net::new_assert(mapped, range.prefix_len() - MAPPED_PREFIX).into()
            }
            _ => range,
        }))
    }
}

impl TryFrom<String> for AddressRange {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<AddressRange> for String {
    fn from(range: AddressRange) -> Self {
        range.to_string()
    }
}

impl fmt::Display for AddressRange {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// What limits count as one address: a subscriber has a whole IPv6 /64 to choose from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Subscriber(IpAddr);

impl From<IpAddr> for Subscriber {
    fn from(address: IpAddr) -> Self {
        Self(match address {
            IpAddr::V4(_) => address,
            IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
        })
    }
}
