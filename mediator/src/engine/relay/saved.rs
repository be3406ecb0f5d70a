//! The relay's part of an engine's state.

use muster_shared::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Relay,
    cuts::SavedCuts,
    herald::{Herald, Orders},
    route::{Hot, SavedHot},
    table::Cold,
    tenants::SavedTenant,
};
use crate::engine::{Settings, StateError, owner};

/// Free slots below a route cost memory and time, so one that lies far out is displaced instead.
const SLOTS_PER_ROUTE: usize = 4;
const FEWEST_SLOTS: usize = 1024;

#[derive(Serialize, Deserialize)]
pub(in crate::engine) struct SavedRelay {
    tenants: Vec<SavedTenant>,
    /// Every engine hears of every cut, so only one saves them.
    cuts: Option<SavedCuts>,
    routes: Vec<SavedRoute>,
    /// And how many rounds of telling them are left.
    orders: (Orders, u8),
}

#[derive(Serialize, Deserialize)]
pub(in crate::engine) struct SavedRoute {
    /// Its place among the saved tenants.
    tenant: u16,
    hot: SavedHot,
    cold: Cold,
    is_untold: bool,
}

impl Relay {
    pub(in crate::engine) fn save(&self, with_cuts: bool, mut routes: Vec<SavedRoute>) -> SavedRelay {
        let save = |(hot, cold, is_untold): (&Hot, &Cold, bool)| SavedRoute {
            tenant: hot.tenant,
            hot: hot.save(&self.locals),
            cold: cold.clone(),
            is_untold,
        };
        routes.reserve(self.table.slots());
        routes.extend(self.table.routes().map(save));
        SavedRelay {
            tenants: self.tenants.save(),
            cuts: with_cuts.then(|| self.cuts.save()),
            routes,
            orders: self.herald.save(),
        }
    }

    pub(in crate::engine) fn warm(&mut self, routes: usize) {
        self.table.warm(routes);
        self.cuts.warm();
    }

    /// Returns how many routes it took.
    pub(in crate::engine) fn restore(
        &mut self,
        parts: &[&SavedRelay],
        &Settings { worker, workers, .. }: &Settings,
        now: Timestamp,
    ) -> Result<usize, StateError> {
        let mut routes = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            let (follows, counts) = (worker % parts.len() == index, index % workers == worker);
            let numbers = part.tenants.iter().map(|saved| self.tenants.restore(saved, follows, counts, now));
            let numbers: Vec<_> = numbers.collect::<Option<_>>().ok_or(StateError::NoRoom("tenants"))?;
            for route in part.routes.iter().filter(|route| owner(route.cold.shard(), workers) == worker) {
                routes.push((route, *numbers.get(usize::from(route.tenant)).ok_or(StateError::Malformed)?));
            }
        }
        let cuts = parts.first().and_then(|part| part.cuts.as_ref()).ok_or(StateError::Malformed)?;
        self.cuts.restore(cuts, &mut self.tenants, now)?;
        let busiest = parts.iter().map(|part| part.orders).max_by_key(|(_, rounds)| *rounds);
        self.herald = Herald::restore(busiest.unwrap_or_default());
        self.restore_routes(routes, now).map(|()| self.table.in_use())
    }

    fn restore_routes(
        &mut self,
        mut routes: Vec<(&SavedRoute, u16)>,
        now: Timestamp,
    ) -> Result<(), StateError> {
        let reach = FEWEST_SLOTS.max(routes.len() * SLOTS_PER_ROUTE);
        routes.sort_by_key(|(route, _)| route.cold.number());
        // The first of each number goes first, so that no displaced route takes a slot from its owner.
        let (owners, rest): (Vec<_>, Vec<_>) = routes
            .chunk_by(|(a, _), (b, _)| a.cold.number() == b.cold.number())
            .map(|same| same.split_at(1))
            .unzip();
        for &(route, tenant) in owners.into_iter().chain(rest).flatten() {
            if self.table.is_full() {
                return Err(StateError::NoRoom("routes"));
            }
            let hot = route.hot.restore(route.cold.shard(), tenant, &mut self.locals);
            let hot = hot.ok_or(StateError::NoRoom("local addresses"))?;
            let slot = self.table.restore((hot, route.cold.clone(), route.is_untold), reach, now)?;
            self.tenants.get_mut(tenant).routes += 1;
            // A sweep may have been under way.
            self.conform(slot);
        }
        Ok(())
    }
}
