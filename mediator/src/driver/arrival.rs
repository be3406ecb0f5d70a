//! What one receive brought: a datagram, or several of one sender that the kernel joined.

use std::ops::Range;

use muster_shared::limits::PROBED_DATAGRAM_BYTES;

use super::{Socket, encoding};
use crate::engine::{DropReason, Link};

/// The datagrams in one buffer that are yet to be read.
pub(super) struct Arrival {
    link: Result<Link, DropReason>,
    unread: Range<usize>,
    segment_bytes: usize,
}

impl Arrival {
    /// `payload` is where in its buffer the kernel wrote.
    #[inline]
    pub(super) fn new(
        socket: &Socket,
        name: &[u8],
        control: &[u8],
        flags: i32,
        payload: Range<usize>,
    ) -> Self {
        if flags & (libc::MSG_TRUNC | libc::MSG_CTRUNC) != 0 {
            return Self::dropped(DropReason::Oversized);
        }
        let notes = encoding::read_control(control);
        let mut local = Some(socket.address());
        if socket.is_wildcard() {
            local = notes.local_ip.map(|ip| (ip, socket.address().port()).into());
        }
        let link = encoding::read_name(name).zip(local).map(|(peer, local)| Link { peer, local });
        let segment_bytes = notes.segment_bytes.unwrap_or(payload.len());
        Self { link: link.ok_or(DropReason::BadSource), unread: payload, segment_bytes }
    }

    pub(super) const fn dropped(reason: DropReason) -> Self {
        Self { link: Err(reason), unread: 0..0, segment_bytes: 0 }
    }

    /// Where the next datagram lies. There is always a first, though it may be empty.
    #[inline]
    pub(super) fn advance(&mut self) -> Result<(Link, Range<usize>), DropReason> {
        let place = self.unread.start..self.unread.end.min(self.unread.start + self.segment_bytes);
        self.unread.start = place.end;
        if place.len() > PROBED_DATAGRAM_BYTES {
            return Err(DropReason::Oversized);
        }
        Ok((self.link?, place))
    }

    #[inline]
    pub(super) fn is_read(&self) -> bool {
        self.unread.is_empty()
    }
}
