//! The kinds of network that the matrix pairs up.

use std::fmt;

use clap::ValueEnum;
use serde::Serialize;

use super::Nat;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    None,
    FullCone,
    AddressRestricted,
    PortRestricted,
    OpenMasquerade,
    Sequential,
    Random,
    Double,
    Carrier,
    UdpBlocked,
}

impl Kind {
    pub(crate) fn all() -> impl Iterator<Item = Self> + Clone {
        Self::value_variants().iter().copied()
    }

    /// Its routers, the outermost first.
    pub(crate) const fn routers(self) -> &'static [Nat] {
        match self {
            Self::None => &[Nat::None],
            Self::FullCone => &[Nat::FullCone],
            Self::AddressRestricted => &[Nat::AddressRestricted],
            Self::PortRestricted => &[Nat::PortRestricted],
            Self::OpenMasquerade => &[Nat::OpenMasquerade],
            Self::Sequential => &[Nat::Sequential],
            Self::Random => &[Nat::Random],
            Self::Double => &[Nat::PortRestricted, Nat::PortRestricted],
            Self::Carrier => &[Nat::Random, Nat::PortRestricted],
            Self::UdpBlocked => &[Nat::UdpBlocked],
        }
    }

    /// The heading of its column.
    pub(crate) fn abbreviation(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::FullCone => "full",
            Self::AddressRestricted => "address",
            Self::PortRestricted => "port",
            Self::OpenMasquerade => "open",
            Self::Sequential => "seq",
            Self::Random => "random",
            Self::Double => "double",
            Self::Carrier => "carrier",
            Self::UdpBlocked => "blocked",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}
