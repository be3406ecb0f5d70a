//! Whether a direct path should exist. It reasons from what the NATs really do, and shares no code with the
//! SDK, which can only observe them.

use muster_sdk::node::Mode;
use muster_shared::{RelayPolicy, http::Traversal};

use super::{Allocation, Filtering, Site, Tenant};

/// A stack of NATs maps as its least predictable one does, and filters as its strictest.
#[derive(Clone, Copy)]
struct Stack {
    allocation: Allocation,
    filtering: Filtering,
}

impl Stack {
    fn of(site: &Site) -> Self {
        Self {
            allocation: site.nats.iter().map(|nat| nat.allocation).max().unwrap_or(Allocation::Stable),
            filtering: site.nats.iter().map(|nat| nat.filtering).max().unwrap_or(Filtering::Open),
        }
    }

    /// Whether the other side can name a port that this side sends to it from.
    fn is_known(self, methods: Traversal) -> bool {
        self.allocation == Allocation::Stable
            || (self.allocation == Allocation::Sequential && methods.port_prediction)
    }

    /// Whether a probe from `other` can get in. Its answer then always finds the way back.
    fn lets_in(self, other: Self, mode: Mode, methods: Traversal) -> bool {
        let searchable =
            methods.many_sockets && mode == Mode::Managed && other.allocation == Allocation::Stable;
        match self.filtering {
            Filtering::Open => true,
            Filtering::Address => self.is_known(methods) || searchable,
            Filtering::AddressAndPort => (self.is_known(methods) && other.is_known(methods)) || searchable,
        }
    }
}

/// Whether players at two different sites should end up on a direct path.
pub fn expects_direct(a: &Site, b: &Site, mode: Mode, tenant: Tenant) -> bool {
    let (first, second, methods) = (Stack::of(a), Stack::of(b), tenant.traversal);
    let by_v4 = first.lets_in(second, mode, methods) || second.lets_in(first, mode, methods);
    let by_v6 = a.families.has_v6() && b.families.has_v6();
    let has_udp = !a.udp_blocked && !b.udp_blocked;
    has_udp
        && tenant.relay != RelayPolicy::Always
        && (by_v6 || (a.families.has_v4() && b.families.has_v4() && by_v4))
}
