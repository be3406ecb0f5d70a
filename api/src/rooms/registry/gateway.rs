//! The gateway's rooms, as it has reported them, and which of them matchmaking asks.

use muster_shared::{
    Subject, TenantId,
    http::RoomTerms,
    room::{RoomId, RoomInfo},
};
use tokio::sync::futures::Notified;

use super::{Registry, shelf::Room};
use crate::rooms::wish::fits;

pub(in crate::rooms) enum Choice<'a> {
    Ask(Asking<'a>),
    /// Every seat that fits is being asked for, and some of those requests may fail.
    Wait(Notified<'a>),
    /// Nothing fits.
    Open,
}

/// Counts against a room's free seats for as long as it lives.
pub(in crate::rooms) struct Asking<'a> {
    registry: &'a Registry,
    tenant: TenantId,
    pub(in crate::rooms) room: RoomId,
}

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        self.registry.of(self.tenant, |estate| estate.shelf.count_asked(self.room, -1));
        self.registry.answered.notify_waiters();
    }
}

impl Registry {
    pub(crate) fn gateway_has(&self, tenant: TenantId, room: RoomInfo) {
        self.of(tenant, |estate| estate.shelf.put(room, None));
    }

    pub(crate) fn gateway_dropped(&self, tenant: TenantId, room: RoomId) {
        self.of(tenant, |estate| estate.shelf.remove(room));
    }

    /// The gateway tells of all its rooms again when it is back.
    pub(crate) fn gateway_lost(&self) {
        self.tenants.lock().values_mut().for_each(|estate| estate.shelf.remove_gateways());
    }

    /// The fullest room that fits, but for those that have been `tried`.
    pub(in crate::rooms) fn choose(
        &self,
        tenant: TenantId,
        subject: Subject,
        terms: &RoomTerms,
        tried: &[RoomId],
    ) -> Choice<'_> {
        self.of(tenant, |estate| {
            let is_candidate = |room: &&Room| fits(terms, &room.info.label) && !tried.contains(&room.info.id);
            let mut is_contested = false;
            let chosen = estate.latest_room(subject, terms, false).filter(is_candidate).or_else(|| {
                let candidates = estate.shelf.vacant(false).filter(is_candidate);
                candidates.inspect(|_| is_contested = true).find(|room| room.asked < room.info.free)
            });
            match chosen.map(|room| room.info.id) {
                Some(room) => {
                    estate.shelf.count_asked(room, 1);
                    Choice::Ask(Asking { registry: self, tenant, room })
                }
                None if is_contested => Choice::Wait(self.answered.notified()),
                None => Choice::Open,
            }
        })
    }
}
