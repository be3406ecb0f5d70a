//! Where rooms live.

mod shelf;

use ahash::AHashMap;
use muster_shared::{
    TenantId,
    room::{RoomId, RoomInfo},
};
use parking_lot::Mutex;

use self::shelf::Shelf;

#[derive(Default)]
pub(crate) struct Registry(Mutex<AHashMap<TenantId, Shelf>>);

impl Registry {
    pub(crate) fn gateway_has(&self, tenant: TenantId, room: RoomInfo) {
        self.0.lock().entry(tenant).or_default().put(room, None);
    }

    pub(crate) fn gateway_dropped(&self, tenant: TenantId, room: RoomId) {
        self.0.lock().entry(tenant).or_default().remove(room);
    }

    pub(crate) fn gateway_lost(&self) {
        self.0.lock().values_mut().for_each(Shelf::remove_gateways);
    }
}
