//! Listings and joins.

pub(crate) mod bans;
pub(crate) mod codes;
pub(crate) mod events;
pub(crate) mod filters;
mod happenings;
pub(crate) mod hosting;
pub(crate) mod joins;
pub(crate) mod listings;
pub(crate) mod migration;
mod probes;
pub(crate) mod races;
mod regions;
mod relay;
mod restarts;
pub(crate) mod seats;
mod steps;
