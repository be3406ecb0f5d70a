//! Which of the fleet's rooms a matchmaker asks.

use muster_shared::{
    Subject, TenantId, Timestamp,
    room::{RoomId, RoomInfo},
};
use tokio::sync::futures::Notified;

use super::{Atlas, chart::Entry};
use crate::fleet::NodeId;

pub(in crate::rooms::fleet) enum Choice<'a> {
    Ask(Asking<'a>),
    /// Every seat that fits is being asked for, and some of those requests may fail.
    Wait(Notified<'a>),
    /// Nothing fits.
    Open,
}

/// Counts against a room's free seats for as long as it lives.
pub(in crate::rooms::fleet) struct Asking<'a> {
    atlas: &'a Atlas,
    tenant: TenantId,
    pub(in crate::rooms::fleet) node: NodeId,
    pub(in crate::rooms::fleet) room: RoomId,
}

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        self.atlas.of(self.tenant, |chart| chart.count_asked(self.room, -1));
        self.atlas.answered.notify_waiters();
    }
}

impl Atlas {
    /// The player's own latest room if it `suits`, or else the fullest that does.
    pub(in crate::rooms::fleet) fn choose(
        &self,
        tenant: TenantId,
        subject: Subject,
        dedicated: bool,
        suits: impl Fn(&RoomInfo, NodeId) -> bool,
    ) -> Choice<'_> {
        self.of(tenant, |chart| {
            let is_candidate =
                |entry: &&Entry| entry.room.dedicated == dedicated && suits(&entry.room.info, entry.node);
            let mut is_contested = false;
            let latest = chart.latest.get(&subject).and_then(|&(room, _)| chart.get(room));
            let chosen = latest.filter(is_candidate).or_else(|| {
                let candidates = chart.vacant(dedicated).filter(is_candidate);
                candidates.inspect(|_| is_contested = true).find(|entry| entry.asked < entry.room.info.free)
            });
            match chosen.map(|entry| (entry.node, entry.room.info.id)) {
                Some((node, room)) => {
                    chart.count_asked(room, 1);
                    Choice::Ask(Asking { atlas: self, tenant, node, room })
                }
                None if is_contested => Choice::Wait(self.answered.notified()),
                None => Choice::Open,
            }
        })
    }

    pub(in crate::rooms::fleet) fn note_ticket(
        &self,
        tenant: TenantId,
        subject: Subject,
        room: RoomId,
        until: Timestamp,
    ) {
        self.of(tenant, |chart| chart.latest.insert(subject, (room, until)));
    }
}
