//! The other mediators that a pair can move to.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

use crate::wire::canonical;

/// Up to two mediators, the preferred one first, each with at most one address a family.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standbys([[Option<SocketAddr>; 2]; Self::MOST]);

impl Standbys {
    /// How many mediators it holds.
    pub const MOST: usize = 2;

    /// Takes the first mediators that have an address, and of each the first address of each family.
    pub fn new<M: AsRef<[SocketAddr]>>(mediators: impl IntoIterator<Item = M>) -> Self {
        let mut standbys = Self::default();
        let usable = mediators.into_iter().filter(|addresses| !addresses.as_ref().is_empty());
        for (families, addresses) in standbys.0.iter_mut().zip(usable) {
            for address in addresses.as_ref().iter().copied().map(canonical) {
                families[usize::from(address.is_ipv6())].get_or_insert(address);
            }
        }
        standbys
    }

    /// Each mediator's addresses, IPv4 first.
    pub fn iter(&self) -> impl Iterator<Item = impl Iterator<Item = SocketAddr> + Clone> {
        let present = self.0.iter().filter(|families| families.iter().any(Option::is_some));
        present.map(|families| families.iter().flatten().copied())
    }

    /// Whether there is nowhere to move to.
    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }
}
