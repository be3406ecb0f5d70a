//! The path of a relayed datagram. It touches one route's hot state, and copies nothing.

use muster_shared::{Timestamp, limits::PROBED_DATAGRAM_BYTES, wire::RelayHeader};

use super::{Relay, route::End};
use crate::engine::{DropReason, Link};

impl Relay {
    /// Where the payload of a datagram of `length` bytes goes.
    #[inline]
    pub(in crate::engine) fn forward(
        &mut self,
        header: &RelayHeader<'_>,
        length: usize,
        from: &Link,
        now: Timestamp,
    ) -> Result<Link, DropReason> {
        if length > PROBED_DATAGRAM_BYTES {
            return Err(DropReason::Oversized);
        }
        let role = End::of(header.route).role;
        let hot = self.table.forwarding(header.route).ok_or(DropReason::UnknownRoute)?;
        hot.admit(role, header, from.peer, now)?;
        let (peer, local) = hot
            .place(role.other())
            .filter(|_| hot.listens(role.other(), now))
            .ok_or(DropReason::PeerUnbound)?;
        let (bytes, allowance) = ((length - RelayHeader::BYTES) as u32, self.tenants.allowance(hot.tenant));
        hot.charge(role, bytes, || allowance.charge(bytes, now))?;
        Ok(Link { peer, local: self.locals.key(local) })
    }
}
